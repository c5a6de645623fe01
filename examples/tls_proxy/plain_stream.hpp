#pragma once

#include <sys/epoll.h>

#include <cstdint>
#include <optional>
#include <span>

#include "socket.hpp"

namespace proxy {

// The connection to the HTTP server, as a stream for Pipe.
class PlainStream {
 public:
  // Reads and writes wait until it is connected, and fail if it is refused.
  void connect(const sockaddr_in& address) const {
    const auto* peer = reinterpret_cast<const sockaddr*>(&address);
    if (::connect(socket.get(), peer, sizeof address) < 0 && errno != EINPROGRESS) fail();
  }

  std::optional<std::size_t> read(std::span<char> buffer) {
    return outcome(::read(socket.get(), buffer.data(), buffer.size()), EPOLLIN);
  }

  std::optional<std::size_t> write(std::span<const char> bytes) {
    return outcome(::write(socket.get(), bytes.data(), bytes.size()), EPOLLOUT);
  }

  bool end_writing() const {
    if (::shutdown(socket.get(), SHUT_WR) < 0) fail();
    return true;
  }

  Descriptor socket = open_socket();
  std::uint32_t awaited = 0;

 private:
  [[noreturn]] static void fail() {
    throw Broken{"upstream: " + std::generic_category().message(errno)};
  }

  std::optional<std::size_t> outcome(ssize_t result, std::uint32_t event) {
    if (result >= 0) return static_cast<std::size_t>(result);
    if (errno != EAGAIN) fail();
    awaited |= event;
    return std::nullopt;
  }
};

}  // namespace proxy
