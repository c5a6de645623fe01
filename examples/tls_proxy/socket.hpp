#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace proxy {

// Ends one connection, and not the program.
struct Broken : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Descriptor {
 public:
  explicit Descriptor(int fd) : fd_{fd} {}
  Descriptor(Descriptor&& other) noexcept : fd_{std::exchange(other.fd_, -1)} {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(Descriptor) = delete;
  ~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }

  int get() const { return fd_; }

 private:
  int fd_;
};

inline int check(int result, const std::string& what) {
  if (result < 0) throw std::system_error{errno, std::generic_category(), what};
  return result;
}

inline std::string to_string(const sockaddr_in& address) {
  std::array<char, INET_ADDRSTRLEN> host{};
  ::inet_ntop(AF_INET, &address.sin_addr, host.data(), host.size());
  return host.data() + (':' + std::to_string(ntohs(address.sin_port)));
}

inline sockaddr_in address_of(const Descriptor& socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  check(::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  return address;
}

inline void enable(const Descriptor& socket, int level, int option) {
  const int on = 1;
  check(::setsockopt(socket.get(), level, option, &on, sizeof on), "setsockopt");
}

inline Descriptor open_socket() {
  Descriptor socket{
      check(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket")};
  enable(socket, IPPROTO_TCP, TCP_NODELAY);  // a listener passes it on to its clients
  return socket;
}

inline Descriptor listen_on(const sockaddr_in& address) {
  const std::string what = "cannot listen on " + to_string(address);
  Descriptor socket = open_socket();
  enable(socket, SOL_SOCKET, SO_REUSEADDR);
  check(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), what);
  check(::listen(socket.get(), SOMAXCONN), what);
  return socket;
}

inline bool is_readable(const Descriptor& socket) {
  pollfd wanted{socket.get(), POLLIN, 0};
  return ::poll(&wanted, 1, 0) == 1;
}

inline Descriptor accept_from(const Descriptor& listener) {
  return Descriptor{
      check(::accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC), "accept")};
}

}  // namespace proxy
