#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "gbp/detail/os/prefetch.hpp"
#include "gbp/detail/os/process.hpp"
#include "gbp/detail/os/secret_pages.hpp"
#include "gbp/detail/queue/deferred_counter.hpp"

namespace gbp::detail {

// What a pool needs to know of its objects.
struct PooledType {
  std::size_t size;
  std::size_t alignment;
  void (*construct)(void* first, std::size_t count);
  void (*destroy)(void* object) noexcept;
};

template <class T>
inline constexpr PooledType pooled_type{
    sizeof(T), alignof(T),
    [](void* first, std::size_t count) {
      std::uninitialized_value_construct_n(static_cast<T*>(first), count);
    },
    [](void* object) noexcept { std::destroy_at(static_cast<T*>(object)); }};

// A Pool without its objects' type. gbp/pool.hpp has the rules.
//
// There is no free list, Boost's or other. Objects come back in about the order they left, so the
// owner walks round them and finds the next one free, at addresses that the prefetcher can follow.
class UntypedPool {
 public:
  struct Id {
    std::uint32_t index = 0;
    std::uint32_t generation = 0;  // odd while in use
    bool operator==(const Id&) const = default;
  };

  static constexpr std::uint32_t chunk_size = 256;

  UntypedPool(const PooledType& type, std::uint32_t cap)
      : type_{type},
        objects_offset_{round_up(sizeof(Generations), type.alignment)},
        cap_{cap},
        chunks_((cap + (chunk_size - 1ULL)) / chunk_size) {}
  UntypedPool(const UntypedPool&) = delete;
  UntypedPool& operator=(const UntypedPool&) = delete;
  ~UntypedPool() {
    if (process_.is_current()) destroy_all();
  }

  [[nodiscard]] std::optional<Id> acquire() {
    if (is_nearly_full()) {
      seen_released_ = released_.load(std::memory_order_acquire);  // pairs with release()
      if (is_nearly_full() && size() < cap_) grow();
      if (acquired_ - seen_released_ == size()) return std::nullopt;
    }
    for (;;) {
      const std::uint32_t index = cursor_;
      cursor_ = index + 1 == size() ? 0 : index + 1;
      const std::uint32_t idle = generation(index).load(std::memory_order_acquire);
      if (idle % 2 != 0) continue;
      generation(index).store(idle + 1, std::memory_order_relaxed);
      ++acquired_;
      if (const std::uint32_t soon = index + 4;
          soon < size() && generation(soon).load(std::memory_order_relaxed) % 2 == 0) {
        prefetch_for_writing(object(soon), type_.size);
      }
      return Id{index, idle + 1};
    }
  }

  // Owner only.
  [[nodiscard]] bool has_room() const noexcept {
    return acquired_ - released_.load(std::memory_order_acquire) < cap_;
  }

  [[nodiscard]] void* address_of(Id id) const noexcept {
    const bool live = id.generation % 2 == 1 && id.index < size() &&
                      generation(id.index).load(std::memory_order_acquire) == id.generation;
    return live ? object(id.index) : nullptr;
  }

  bool release(Id id) noexcept {
    DeferredCounter alone;
    return release(id, alone);
  }

  // The same for one of many releases. The object may count as in use until `released` is
  // destroyed.
  bool release(Id id, DeferredCounter& released) noexcept {
    if (address_of(id) == nullptr) return false;
    generation(id.index).store(id.generation + 1, std::memory_order_release);
    released.increment(released_);
    return true;
  }

  // Owner only. If no object is in use, destroys them all, returns their memory to the system, and
  // says true. Their addresses stay mapped, and generations start again, so no old id may be used.
  bool trim() noexcept {
    seen_released_ = released_.load(std::memory_order_acquire);
    if (acquired_ != seen_released_) return false;
    const std::uint32_t count = destroy_all();
    for (std::uint32_t first = 0; first < count; first += chunk_size) {
      chunks_[first / chunk_size].discard();
    }
    return true;
  }

  // Any thread. Calls visit(address) for each object that is in use, or just was.
  template <class Visit>
  void for_each_in_use(Visit visit) const {
    for (std::uint32_t index = 0, end = size(); index < end; ++index) {
      if (generation(index).load(std::memory_order_relaxed) % 2 != 0) visit(object(index));
    }
  }

  [[nodiscard]] std::uint32_t size() const noexcept {
    return size_.load(std::memory_order_acquire);
  }

 private:
  // A chunk begins with its objects' generations. They lie apart from the objects, so that
  // searching for a free one does not pull in the cache lines of objects that other threads are
  // using.
  using Generations = std::array<std::atomic<std::uint32_t>, chunk_size>;
  static_assert(sizeof(Generations) % cache_line == 0);

  [[nodiscard]] std::byte* chunk(std::uint32_t index) const noexcept {
    return chunks_[index / chunk_size].data();
  }
  [[nodiscard]] std::atomic<std::uint32_t>& generation(std::uint32_t index) const noexcept {
    return (*reinterpret_cast<Generations*>(chunk(index)))[index % chunk_size];
  }
  [[nodiscard]] void* object(std::uint32_t index) const noexcept {
    return chunk(index) + objects_offset_ + index % chunk_size * type_.size;
  }

  // The pool grows when it is three quarters full, which keeps the search for a free object short.
  [[nodiscard]] bool is_nearly_full() const noexcept {
    return acquired_ - seen_released_ >= size() - size() / 4;
  }

  // Returns how many objects there were.
  std::uint32_t destroy_all() noexcept {
    const std::uint32_t count = size_.exchange(0);
    for (std::uint32_t index = 0; index < count; ++index) type_.destroy(object(index));
    return count;
  }

  void grow() {
    const std::uint32_t first = size();
    const std::uint32_t count = std::min(chunk_size, cap_ - first);
    // New pages are zero, so every generation starts out even, which means free.
    SecretPages& pages = chunks_[first / chunk_size];
    if (pages.data() == nullptr) pages = SecretPages{objects_offset_ + chunk_size * type_.size};
    type_.construct(object(first), count);
    size_.store(first + count, std::memory_order_release);  // publishes the chunk
    cursor_ = first;
  }

  const ProcessTag process_ = ProcessTag::current();
  const PooledType type_;
  const std::size_t objects_offset_;
  const std::uint32_t cap_;
  std::vector<SecretPages> chunks_;
  std::atomic<std::uint32_t> size_{0};

  alignas(cache_line) std::uint32_t cursor_ = 0;  // this line is the owner's
  std::uint32_t acquired_ = 0;                    // the counts wrap together
  std::uint32_t seen_released_ = 0;

  alignas(cache_line) std::atomic<std::uint32_t> released_{0};
};

}  // namespace gbp::detail
