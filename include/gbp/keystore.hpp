#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/base/ct.hpp"
#include "gbp/detail/os/clock.hpp"
#include "gbp/detail/os/locked_memory_budget.hpp"
#include "gbp/detail/os/prefetch.hpp"
#include "gbp/detail/os/secret_pages.hpp"
#include "gbp/once.hpp"

namespace gbp {

// A bounded stock of single-use secrets, which one thread at a time fills and any thread takes
// from.
//
// It is written by hand because Boost's queues leave a copy behind. Entries and indices alike live
// in wipe-on-fork memory, so a forked child finds the store empty. Where the kernel cannot promise
// that, the store has no capacity. The memory is also locked, as wiping would not reach a copy in
// swap, and the capacity is halved until the process may lock that much.
template <class T>
class Keystore {
 public:
  // Throws std::bad_alloc.
  explicit Keystore(std::uint32_t capacity) : capacity_{capacity} {
    for (const detail::LockedMemoryBudget budget;; capacity_ /= 2) {
      const std::size_t size = sizeof(Indices) + std::size_t{capacity_} * sizeof(Cell);
      if (capacity_ != 0 && !budget.has_room_for(size)) continue;
      pages_ = detail::SecretPages{size};
      if (!pages_.wiped_on_fork()) capacity_ = 0;
      if (capacity_ == 0 || pages_.lock()) return;
    }
  }
  Keystore(const Keystore&) = delete;
  Keystore& operator=(const Keystore&) = delete;
  ~Keystore() {
    while (take()) {
    }
  }

  // Filler only. Stores as many leading entries as fit and returns that count. Wipes all of them.
  std::size_t put(std::span<T> entries) noexcept { return put(entries, {}); }

  // Removes the oldest entry, or returns an empty Once.
  [[nodiscard]] Once<T> take() noexcept {
    return take_first([](detail::Timestamp /*made*/) { return true; });
  }

  // Exact only while no other thread is at work.
  [[nodiscard]] std::size_t size() const noexcept {
    const std::uint64_t head = taken().load(std::memory_order_acquire);
    const std::uint64_t count = filled().load(std::memory_order_acquire) - head;
    return count < capacity_ ? count : capacity_;
  }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

 protected:
  std::size_t put(std::span<T> entries, detail::Timestamp made) noexcept {
    std::uint64_t tail = filled().load(std::memory_order_relaxed);  // we are its only writer
    std::size_t stored = 0;
    for (; stored < entries.size() && capacity_ != 0; ++stored, ++tail) {
      Cell& next = cell(tail);
      // Pairs with release(): the last taker of this cell has finished wiping it.
      if (std::atomic_ref{next.occupied}.load(std::memory_order_acquire)) break;
      next.value = entries[stored];
      next.made = made;
      std::atomic_ref{next.occupied}.store(true, std::memory_order_relaxed);
    }
    filled().store(tail, std::memory_order_release);  // publishes all of them at once
    detail::ct::wipe(entries.data(), entries.size_bytes());
    return stored;
  }

  // Removes the oldest entry for which is_fresh(made) holds, and wipes those before it.
  [[nodiscard]] Once<T> take_first(auto is_fresh) noexcept {
    Cell* mine = claim();
    for (; mine != nullptr && !is_fresh(mine->made); mine = claim()) {
      detail::ct::wipe(mine->value);
      release(*mine);
    }
    Once<T> secret = mine != nullptr ? Once<T>{mine->value} : Once<T>{};
    if (mine != nullptr) release(*mine);
    return secret;
  }

 private:
  // Zeroed memory is a valid, empty state of both structs, which is what a forked child finds.
  struct Indices {
    alignas(detail::cache_line) std::uint64_t taken;
    alignas(detail::cache_line) std::uint64_t filled;
  };
  struct Cell {
    T value;
    detail::Timestamp made;
    bool occupied = false;  // tells an entry from wiped memory, as zero is a value like any other
  };
  static_assert(alignof(Cell) <= alignof(Indices));

  [[nodiscard]] Indices& indices() const noexcept {
    return *reinterpret_cast<Indices*>(pages_.data());
  }
  [[nodiscard]] auto taken() const noexcept { return std::atomic_ref{indices().taken}; }
  [[nodiscard]] auto filled() const noexcept { return std::atomic_ref{indices().filled}; }
  // Also prefetches a later cell, which another core wrote last.
  [[nodiscard]] Cell& cell(std::uint64_t position) const noexcept {
    Cell* const cells = reinterpret_cast<Cell*>(pages_.data() + sizeof(Indices));
    const std::uint64_t index = position % capacity_;
    if (const std::uint64_t soon = index + detail::prefetch_distance<Cell>; soon < capacity_) {
      detail::prefetch_for_writing(cells[soon]);
    }
    return cells[index];
  }

  // The oldest occupied cell, which is then this thread's alone; or null.
  [[nodiscard]] Cell* claim() noexcept {
    std::uint64_t head = taken().load(std::memory_order_acquire);
    while (head < filled().load(std::memory_order_acquire)) {
      if (!taken().compare_exchange_weak(head, head + 1, std::memory_order_acq_rel)) continue;
      Cell& mine = cell(head++);
      if (std::atomic_ref{mine.occupied}.load(std::memory_order_relaxed)) return &mine;
    }
    return nullptr;
  }

  static void release(Cell& wiped) noexcept {
    std::atomic_ref{wiped.occupied}.store(false, std::memory_order_release);
  }

  detail::SecretPages pages_;
  std::uint32_t capacity_;
};

}  // namespace gbp
