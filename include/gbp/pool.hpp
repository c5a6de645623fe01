#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "gbp/detail/prefetch.hpp"
#include "gbp/detail/process.hpp"
#include "gbp/detail/secret_pages.hpp"
#include "gbp/detail/tally.hpp"

namespace gbp {

// Reusable objects at fixed addresses, which one thread acquires and any thread releases. It grows
// in chunks up to a cap. An object is constructed with its chunk and lives until the pool ends, so
// its user resets it before release. Chunks are secret pages: a forked child may only destroy the
// pool.
//
// There is no free list, Boost's or other. Objects come back in about the order they left, so the
// owner walks round them and finds the next one free, at addresses that the prefetcher can follow.
template <class T>
class Pool {
 public:
  // The generation tells an object's present use from its earlier ones. It is odd while in use.
  struct Id {
    std::uint32_t index = 0;
    std::uint32_t generation = 0;
    bool operator==(const Id&) const = default;
  };

  static constexpr std::uint32_t chunk_size = 256;

  explicit Pool(std::uint32_t cap) : cap_{cap}, chunks_((cap + (chunk_size - 1ULL)) / chunk_size) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    if (!process_.is_current()) return;
    for (std::uint32_t index = 0; index < size(); ++index) std::destroy_at(&object(index));
  }

  // Owner only. Empty if `cap` objects are in use. Throws std::bad_alloc.
  [[nodiscard]] std::optional<Id> acquire() {
    if (crowded()) {
      seen_released_ = released_.load(std::memory_order_acquire);  // pairs with release()
      if (crowded() && size() < cap_) grow();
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
        detail::prefetch_for_writing(object(soon));
      }
      return Id{index, idle + 1};
    }
  }

  // The object, or null if the id is stale. Only the id's holder can rely on the answer lasting.
  [[nodiscard]] T* find(Id id) const noexcept {
    const bool live = id.generation % 2 == 1 && id.index < size() &&
                      generation(id.index).load(std::memory_order_acquire) == id.generation;
    return live ? &object(id.index) : nullptr;
  }

  // The id's holder only, on any thread. False, and no effect, if the id is stale.
  bool release(Id id) noexcept {
    detail::Tally alone;
    return release(id, alone);
  }

  // The same for one of many: the object may count as in use until the tally ends.
  bool release(Id id, detail::Tally& tally) noexcept {
    if (find(id) == nullptr) return false;
    generation(id.index).store(id.generation + 1, std::memory_order_release);
    tally.increment(released_);
    return true;
  }

  // How many objects exist, in use or not.
  [[nodiscard]] std::uint32_t size() const noexcept {
    return size_.load(std::memory_order_acquire);
  }

 private:
  // Generations lie apart from the objects, so that the walk disturbs none that is in use.
  struct Chunk {
    std::array<std::atomic<std::uint32_t>, chunk_size> generations;
    alignas(T) alignas(detail::cache_line) std::array<std::byte, chunk_size * sizeof(T)> objects;
  };

  [[nodiscard]] Chunk& chunk(std::uint32_t index) const noexcept {
    return *reinterpret_cast<Chunk*>(chunks_[index / chunk_size].data());
  }
  [[nodiscard]] std::atomic<std::uint32_t>& generation(std::uint32_t index) const noexcept {
    return chunk(index).generations[index % chunk_size];
  }
  [[nodiscard]] T& object(std::uint32_t index) const noexcept {
    return reinterpret_cast<T*>(chunk(index).objects.data())[index % chunk_size];
  }

  // Growing at three quarters keeps the walk short.
  [[nodiscard]] bool crowded() const noexcept {
    return acquired_ - seen_released_ >= size() - size() / 4;
  }

  void grow() {
    const std::uint32_t first = size();
    const std::uint32_t count = std::min(chunk_size, cap_ - first);
    chunks_[first / chunk_size] = detail::SecretPages{sizeof(Chunk)};  // all generations are zero
    std::uninitialized_value_construct_n(&object(first), count);
    size_.store(first + count, std::memory_order_release);  // publishes the chunk
    cursor_ = first;
  }

  const detail::ProcessTag process_ = detail::ProcessTag::current();
  const std::uint32_t cap_;
  std::vector<detail::SecretPages> chunks_;
  std::atomic<std::uint32_t> size_{0};

  alignas(detail::cache_line) std::uint32_t cursor_ = 0;  // this line is the owner's
  std::uint32_t acquired_ = 0;                            // the counts wrap together
  std::uint32_t seen_released_ = 0;

  alignas(detail::cache_line) std::atomic<std::uint32_t> released_{0};
};

}  // namespace gbp
