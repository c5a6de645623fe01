#pragma once

#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include "support/handles.hpp"

namespace gbp::support {

// Waits for paused jobs' descriptors. Failures are std::runtime_error.
class Poller {
 public:
  Poller() { require(number_ >= 0, "cannot make an epoll set"); }
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  ~Poller() { ::close(number_); }

  // The poller's own descriptor, which is readable while any that it watches is.
  [[nodiscard]] int descriptor() const noexcept { return number_; }

  void watch(int descriptor, void* owner) const {
    epoll_event wanted{EPOLLIN, {owner}};
    if (::epoll_ctl(number_, EPOLL_CTL_ADD, descriptor, &wanted) != 0) {
      require(false, "cannot watch a descriptor");
    }
  }

  // Calls resume(owner) for some that are readable. A negative time is no limit.
  template <class Owner>
  void dispatch(int milliseconds, auto resume) const {
    std::array<epoll_event, 64> events{};
    const int count =
        std::max(::epoll_wait(number_, events.data(), events.size(), milliseconds), 0);
    for (const epoll_event& event : std::span{events}.first(static_cast<std::size_t>(count))) {
      resume(*static_cast<Owner*>(event.data.ptr));
    }
  }

 private:
  const int number_ = ::epoll_create1(EPOLL_CLOEXEC);
};

}  // namespace gbp::support
