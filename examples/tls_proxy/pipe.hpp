#pragma once

#include <openssl/ssl3.h>
#include <sys/epoll.h>

#include <array>
#include <span>

namespace proxy {

// One direction of a connection. It reads only when it is empty, so a slow receiver holds back the
// sender, and it passes on the end of the stream while the other direction goes on.
class Pipe {
 public:
  // A stream that cannot go on yet returns nothing or false, and adds what it needs to its
  // `awaited`. It reads zero bytes at its end, and throws Broken if it fails.
  //
  // Moves at most one buffer, so that a fast transfer cannot starve the other connections.
  void pump(auto& from, auto& to) {
    if (!ended_ && written_ == size_) {
      const auto count = from.read(buffer_);
      if (!count) return;
      size_ = *count;
      written_ = 0;
      ended_ = size_ == 0;
    }
    if (ended_) {
      closed_ = closed_ || to.end_writing();
      return;
    }
    while (written_ < size_) {
      const auto count = to.write(std::span{buffer_}.subspan(written_, size_ - written_));
      if (!count) return;
      written_ += *count;
    }
    from.awaited |= EPOLLIN;
  }

  bool closed() const { return closed_; }

 private:
  // A whole record, so that no plaintext stays inside OpenSSL, where epoll cannot see it.
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> buffer_{};
  std::size_t size_ = 0;
  std::size_t written_ = 0;
  bool ended_ = false;
  bool closed_ = false;
};

}  // namespace proxy
