#pragma once

#include <atomic>
#include <chrono>

#include "gbp/detail/os/log.hpp"

namespace gbp::held {

// Logs at most one line in ten seconds, for a failure that may recur with every request. Any thread
// may use it.
class RateLimitedLog {
 public:
  void log(const auto&... parts) noexcept {
    const auto now = std::chrono::steady_clock::now();
    auto due = next_.load();
    if (now >= due && next_.compare_exchange_strong(due, now + std::chrono::seconds{10})) {
      detail::log_line(parts...);
    }
  }

 private:
  std::atomic<std::chrono::steady_clock::time_point> next_{};
};

}  // namespace gbp::held
