#pragma once

#include <sys/epoll.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <span>

#include "socket.hpp"

namespace proxy {

// Not a pointer, because an event may outlive the connection that asked for it.
using Token = std::uint64_t;

class Poller {
 public:
  // Reports `token` once. Otherwise epoll would keep reporting a socket that has hung up, and the
  // loop would spin for as long as that connection's job is paused.
  void arm(int fd, std::uint32_t events, Token token) {
    if (events == 0) return;
    epoll_event event{events | EPOLLONESHOT, {.u64 = token}};
    if (::epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, fd, &event) == 0) return;
    check(::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
  }

  std::span<const epoll_event> wait(std::chrono::milliseconds limit) {
    const int count = ::epoll_wait(epoll_.get(), ready_.data(), static_cast<int>(ready_.size()),
                                   static_cast<int>(limit.count()));
    if (count < 0 && errno == EINTR) return {};
    return {ready_.data(), static_cast<std::size_t>(check(count, "epoll_wait"))};
  }

 private:
  Descriptor epoll_{check(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1")};
  std::array<epoll_event, 256> ready_{};
};

}  // namespace proxy
