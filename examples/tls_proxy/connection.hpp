#pragma once

#include <chrono>
#include <iostream>
#include <utility>

#include "pipe.hpp"
#include "plain_stream.hpp"
#include "poller.hpp"
#include "tls_stream.hpp"

namespace proxy {

using Clock = std::chrono::steady_clock;

struct Settings {
  SSL_CTX* context;
  sockaddr_in upstream;
  std::chrono::seconds timeout;  // for a whole handshake, and then for each silence
};

// A client and its upstream. OpenSSL cannot cancel a paused job, so closing takes two steps:
// close() asks, and the owner goes on calling advance() until closed().
class Connection {
 public:
  Connection(const Settings& settings, const Descriptor& listener)
      : settings_{settings}, client_{settings.context, accept_from(listener)} {}

  // Does what it can without waiting, and has `poller` report `token` when there is more.
  void advance(Poller& poller, Token token) {
    try {
      if (!established_) handshake();
      if (established_) relay();
    } catch (const Broken& failure) {
      std::cerr << failure.what() << '\n';
      close();
    }
    if (client_.paused()) {
      // The socket is not watched meanwhile. If the client resets it, the resumed job finds out.
      for (const int fd : client_.job_descriptors()) poller.arm(fd, EPOLLIN, token);
    } else if (!closing_) {
      poller.arm(client_.socket.get(), std::exchange(client_.awaited, 0), token);
      poller.arm(upstream_.socket.get(), std::exchange(upstream_.awaited, 0), token);
    }
  }

  void close() { closing_ = true; }
  bool closed() const { return closing_ && !client_.paused(); }
  Clock::time_point deadline() const { return deadline_; }

 private:
  void handshake() {
    established_ = client_.handshake() && !closing_;
    if (established_) upstream_.connect(settings_.upstream);
  }

  void relay() {
    deadline_ = Clock::now() + settings_.timeout;
    responses_.pump(upstream_, client_);
    requests_.pump(client_, upstream_);
    if (requests_.closed() && responses_.closed()) close();
  }

  const Settings& settings_;
  PlainStream upstream_;  // first, so that without two descriptors a client stays in the backlog
  TlsStream client_;
  Pipe requests_;
  Pipe responses_;
  Clock::time_point deadline_ = Clock::now() + settings_.timeout;
  bool established_ = false;
  bool closing_ = false;
};

}  // namespace proxy
