#pragma once

#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <new>
#include <system_error>
#include <utility>
#include <vector>

#include "gbp/detail/os/descriptor.hpp"
#include "gbp/detail/os/log.hpp"
#include "gbp/detail/os/process.hpp"
#include "gbp/detail/queue/completion.hpp"

namespace gbp::detail {

// The inside of a CompletionQueue: finished requests on their way to an event loop. A worker posts
// a whole list of them at once, so that it takes the lock once.
class CompletionQueueImpl {
 public:
  struct List {
    Completion* first = nullptr;
    Completion* last = nullptr;
    std::size_t count = 0;

    void append(const List& other) noexcept {
      (last == nullptr ? first : last->next) = other.first;
      last = other.last;
      count += other.count;
    }
    void append(Completion& request) noexcept {
      request.next = nullptr;
      append({&request, &request, 1});
    }
  };

  // Throws std::system_error and std::bad_alloc.
  CompletionQueueImpl() : event_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)} {
    if (!event_) throw std::system_error{errno, std::generic_category(), "gbp: eventfd"};
    memory_.reserve(usual_owners);
    spare_.reserve(usual_owners);
  }
  CompletionQueueImpl(const CompletionQueueImpl&) = delete;
  CompletionQueueImpl& operator=(const CompletionQueueImpl&) = delete;
  ~CompletionQueueImpl() {
    if (CallbackScope::within(this)) die("a CompletionQueue was destroyed from its own callback");
    while (expected_.load(std::memory_order_acquire) != 0 && process_.is_current()) {
      {
        std::unique_lock lock{mutex_};
        arrival_.wait(lock, [&] { return posted_.count != 0; });
      }
      drain();
    }
  }

  [[nodiscard]] int fd() const noexcept { return event_.get(); }

  // Counts a request that will be posted, so that the destructor can wait for it.
  void expect() noexcept { expected_.fetch_add(1, std::memory_order_relaxed); }

  // Requires a list of at least one. `memory` owns the requests, and is kept alive until they have
  // ended, as their dispatcher may be destroyed first.
  void post(const List& list, const std::shared_ptr<const void>& memory) noexcept {
    const std::lock_guard lock{mutex_};  // held throughout: the destructor may be waiting for this
    if (posted_.count == 0) {
      ::eventfd_write(event_.get(), 1);
      arrival_.notify_one();
    }
    posted_.append(list);
    if (std::ranges::find(memory_, memory) == memory_.end()) hold(memory);
  }

  std::size_t drain() noexcept {
    List list;
    Owners memory;
    {
      const std::lock_guard lock{mutex_};
      if (posted_.count == 0) return 0;
      eventfd_t ignored = 0;
      ::eventfd_read(event_.get(), &ignored);
      list = std::exchange(posted_, {});
      memory = std::exchange(memory_, std::move(spare_));
    }
    const CallbackScope inside{this};
    std::size_t ended = 0;
    // If a callback forks, the child stops here and leaves the other requests to the parent.
    for (Completion* request = list.first; request != nullptr && process_.is_current(); ++ended) {
      std::exchange(request, request->next)->end();
    }
    memory.clear();
    if (process_.is_current()) {
      const std::lock_guard lock{mutex_};
      spare_ = std::move(memory);
    }
    expected_.fetch_sub(ended, std::memory_order_release);
    return ended;
  }

 private:
  using Owners = std::vector<std::shared_ptr<const void>>;
  // hold() allocates only for more dispatchers than this, or if drains overlap.
  static constexpr std::size_t usual_owners = 64;

  // If the list of owners cannot grow, the requests must still end. So a reference to their memory
  // is leaked instead, and that memory is never freed.
  void hold(const std::shared_ptr<const void>& memory) noexcept try {
    memory_.push_back(memory);
  } catch (const std::bad_alloc&) {
    alignas(Owners::value_type) std::array<std::byte, sizeof memory> never_destroyed{};
    ::new (never_destroyed.data()) Owners::value_type{memory};
  }

  const ProcessTag process_ = ProcessTag::current();
  Descriptor event_;  // readable exactly while posted_ is not empty
  std::atomic<std::size_t> expected_{0};
  std::mutex mutex_;
  std::condition_variable arrival_;
  List posted_;
  Owners memory_;
  Owners spare_;  // empty; swapped with memory_, so that drain() need not allocate
};

}  // namespace gbp::detail
