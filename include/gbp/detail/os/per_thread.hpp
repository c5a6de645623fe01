#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>
#include <utility>

#include "gbp/detail/os/thread_leases.hpp"

namespace gbp::detail {

// A T for each thread that asks. That of a thread which has ended goes to the next new one.
template <class T>
class PerThread {
 public:
  PerThread() = default;
  PerThread(const PerThread&) = delete;
  PerThread& operator=(const PerThread&) = delete;
  ~PerThread() {
    for (const Entry& entry : entries_) entry.lease->owner = nullptr;
  }

  // The arguments make a new one. Throws std::bad_alloc.
  template <class... Args>
  T& get(const Args&... args) {
    if (void* held = ThreadLeases::find(this)) return *static_cast<T*>(held);
    const std::lock_guard lock{mutex_};
    auto vacant = std::ranges::find_if(entries_, [](const Entry& entry) {
      return !entry.lease->held.load(std::memory_order_acquire);
    });
    if (vacant == entries_.end()) {
      vacant = entries_.insert(vacant, {T{args...}, std::make_shared<Lease>(this, nullptr)});
      vacant->lease->resource = &vacant->value;
    }
    ThreadLeases::take(vacant->lease);
    return vacant->value;
  }

 private:
  struct Entry {
    T value;
    std::shared_ptr<Lease> lease;
  };

  std::mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace gbp::detail
