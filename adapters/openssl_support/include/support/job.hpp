#pragma once

#include <atomic>
#include <functional>

#include "support/handles.hpp"

namespace gbp::support {

// One of OpenSSL's asynchronous jobs with its wait context. It stays on the thread that starts it.
class Job {
 public:
  enum class Wake : bool { by_descriptor, by_callback };

  // The body runs on OpenSSL's small stack, and must not throw.
  Job(Wake wake, std::function<void()> body);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() = default;

  // Starts or resumes the body. True if it paused, false if it returned.
  bool run();

  // Whether the callback has come since run() was last called.
  [[nodiscard]] bool woken() const noexcept { return woken_.load(std::memory_order_acquire); }

  // The descriptor to wait for, or -1.
  [[nodiscard]] int descriptor() const;

 private:
  std::function<void()> body_;
  std::atomic<bool> woken_{false};
  ASYNC_JOB* job_ = nullptr;
  WaitContext wait_;  // last, so that no callback can come once the rest is gone
};

}  // namespace gbp::support
