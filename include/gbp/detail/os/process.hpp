// Noticing a fork without a fork handler, which _Fork and clone skip.
//
// Nothing here takes a lock, function-local statics included: a child would inherit it held.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "gbp/detail/os/secret_pages.hpp"

namespace gbp::detail {

// The object in `place`, made by `make` if there is none, and never destroyed. When threads race,
// one object wins.
template <class T, class Make>
T& publish_once(std::atomic<T*>& place, Make make) {
  T* existing = place.load(std::memory_order_acquire);
  if (existing != nullptr) return *existing;
  std::unique_ptr<T> made = make();
  return place.compare_exchange_strong(existing, made.get(), std::memory_order_acq_rel)
             ? *made.release()
             : *existing;
}

// Gives each process a number that none of its ancestors has. The number lies in a page that the
// kernel zeroes in a forked child, so reading it needs no system call. Without such pages, the pid
// serves.
class ForkMarker {
 public:
  [[nodiscard]] std::uint64_t number() noexcept {
    if (!page_.wiped_on_fork()) return static_cast<std::uint64_t>(::getpid());
    const std::atomic_ref mark{*reinterpret_cast<std::uint64_t*>(page_.data())};
    std::uint64_t seen = mark.load(std::memory_order_acquire);
    if (seen != 0) return seen;
    const std::uint64_t fresh = ++highest_;  // inherited, so above every ancestor's number
    return mark.compare_exchange_strong(seen, fresh) ? fresh : seen;
  }

 private:
  SecretPages page_{sizeof(std::uint64_t)};
  std::atomic<std::uint64_t> highest_{0};
};

// Remembers which process made it, so that an object can tell that it was inherited through fork.
class ProcessTag {
 public:
  // Matches no process.
  ProcessTag() = default;

  static ProcessTag current() {
    static constinit std::atomic<ForkMarker*> marker{nullptr};
    return ProcessTag{publish_once(marker, [] { return std::make_unique<ForkMarker>(); })};
  }

  [[nodiscard]] bool is_current() const noexcept {
    return marker_ != nullptr && marker_->number() == number_;
  }

 private:
  explicit ProcessTag(ForkMarker& marker) noexcept : marker_{&marker}, number_{marker.number()} {}

  ForkMarker* marker_ = nullptr;  // each shared object may have its own, so the tag names it
  std::uint64_t number_ = 0;
};

// One T for each process, made on first use. A child never touches the T it inherited, not even to
// destroy it: that one's threads are gone and its locks may be held.
template <class T>
class PerProcess {
 public:
  constexpr PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    if (find() != nullptr) delete entry_.load();
  }

  // This process's T, or null.
  [[nodiscard]] T* find() const noexcept {
    Entry* entry = entry_.load();
    return entry != nullptr && entry->process.is_current() ? &entry->value : nullptr;
  }

  // When threads race, each constructs a T and all but one are destroyed unused.
  template <class... Args>
  T& get(Args&&... args) {
    Entry* seen = entry_.load();
    if (seen != nullptr && seen->process.is_current()) return seen->value;
    std::unique_ptr<Entry> made{
        new Entry{ProcessTag::current(), seen, T{std::forward<Args>(args)...}}};
    return entry_.compare_exchange_strong(seen, made.get()) ? made.release()->value : seen->value;
  }

 private:
  struct Entry {
    ProcessTag process;
    const Entry* inherited;  // keeps what was abandoned reachable, for leak checkers
    T value;
  };

  std::atomic<Entry*> entry_{nullptr};
};

// The one PerProcess<T> of its type. It is never destroyed, so exit handlers may use it.
template <class T>
PerProcess<T>& process_wide() {
  static constinit std::atomic<PerProcess<T>*> place{nullptr};
  return publish_once(place, [] { return std::make_unique<PerProcess<T>>(); });
}

}  // namespace gbp::detail
