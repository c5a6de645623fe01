#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "gbp/detail/prefetch.hpp"
#include "gbp/detail/process.hpp"
#include "gbp/detail/secret_pages.hpp"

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
    for (std::uint32_t index = 0; index < size(); ++index) std::destroy_at(&entry(index));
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
      auto& generation = entry(index).generation;
      const std::uint32_t idle = generation.load(std::memory_order_acquire);
      if (idle % 2 != 0) continue;
      generation.store(idle + 1, std::memory_order_relaxed);
      ++acquired_;
      detail::prefetch_for_writing(entry(cursor_));
      return Id{index, idle + 1};
    }
  }

  // The object, or null if the id is stale. Only the id's holder can rely on the answer lasting.
  [[nodiscard]] T* find(Id id) const noexcept {
    if (!plausible(id)) return nullptr;
    Entry& found = entry(id.index);
    return found.generation.load(std::memory_order_acquire) == id.generation ? &found.object
                                                                             : nullptr;
  }

  // False, and no effect, if the id is stale.
  bool release(Id id) noexcept {
    if (!plausible(id) || !entry(id.index).generation.compare_exchange_strong(
                              id.generation, id.generation + 1, std::memory_order_acq_rel)) {
      return false;
    }
    released_.fetch_add(1, std::memory_order_release);
    return true;
  }

  // How many objects exist, in use or not.
  [[nodiscard]] std::uint32_t size() const noexcept {
    return size_.load(std::memory_order_acquire);
  }

 private:
  struct Entry {
    T object{};
    std::atomic<std::uint32_t> generation{0};
  };

  [[nodiscard]] Entry& entry(std::uint32_t index) const noexcept {
    return reinterpret_cast<Entry*>(chunks_[index / chunk_size].data())[index % chunk_size];
  }

  [[nodiscard]] bool plausible(Id id) const noexcept {
    return id.generation % 2 == 1 && id.index < size();
  }

  // Growing at three quarters keeps the walk short.
  [[nodiscard]] bool crowded() const noexcept {
    return acquired_ - seen_released_ >= size() - size() / 4;
  }

  void grow() {
    const std::uint32_t first = size();
    const std::uint32_t count = std::min(chunk_size, cap_ - first);
    chunks_[first / chunk_size] = detail::SecretPages{count * sizeof(Entry)};
    std::uninitialized_value_construct_n(&entry(first), count);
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
