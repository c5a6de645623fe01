#pragma once

#include <iostream>
#include <unordered_map>

#include "connection.hpp"
#include "poller.hpp"

namespace proxy {

class Server {
 public:
  Server(const Settings& settings, const Descriptor& listener)
      : settings_{settings}, listener_{listener} {}

  // Serves on this thread until `stop` is readable, and then until no job is paused.
  void run(const Descriptor& stop) {
    poller_.arm(stop.get(), EPOLLIN, stop_token);
    while (!stopping_ || !connections_.empty()) {
      if (Clock::now() >= next_sweep_) sweep();
      for (const epoll_event& event : poller_.wait(sweep_interval)) handle(event.data.u64);
    }
  }

 private:
  static constexpr Token listener_token = 0;
  static constexpr Token stop_token = 1;
  static constexpr std::chrono::milliseconds sweep_interval{250};
  static constexpr int clients_in_a_round = 32;  // so that their requests share a batch

  void handle(Token token) {
    if (token == stop_token) {
      stopping_ = true;
      sweep();
    } else if (token == listener_token) {
      if (!stopping_) admit();
    } else {
      advance(token);
    }
  }

  void advance(Token token) {
    const auto found = connections_.find(token);
    if (found == connections_.end()) return;
    found->second.advance(poller_, token);
    if (found->second.closed()) connections_.erase(found);
  }

  void admit() {
    for (int admitted = 0; admitted < clients_in_a_round && is_readable(listener_); ++admitted) {
      try {
        connections_.try_emplace(++last_token_, settings_, listener_);
      } catch (const std::runtime_error& failure) {
        std::cerr << "cannot accept: " << failure.what() << '\n';
        return;  // trying again at once would spin, so the next sweep arms the listener
      }
      advance(last_token_);
    }
    poller_.arm(listener_.get(), EPOLLIN, listener_token);
  }

  void sweep() {
    const auto now = Clock::now();
    for (auto& [token, connection] : connections_) {
      if (stopping_ || now >= connection.deadline()) connection.close();
    }
    std::erase_if(connections_, [](const auto& entry) { return entry.second.closed(); });
    if (!stopping_) poller_.arm(listener_.get(), EPOLLIN, listener_token);
    next_sweep_ = now + sweep_interval;
  }

  const Settings& settings_;
  const Descriptor& listener_;
  Poller poller_;
  std::unordered_map<Token, Connection> connections_;
  Token last_token_ = stop_token;
  Clock::time_point next_sweep_;
  bool stopping_ = false;
};

}  // namespace proxy
