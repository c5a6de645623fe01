#pragma once

#include <atomic>
#include <functional>

#include "support/handles.hpp"

namespace gbp::support {

// One of OpenSSL's asynchronous jobs with its wait context. It stays on the thread that starts it.
class Job {
 public:
  // With a flag, which must outlive the job, it is woken by a callback that sets the flag. Without,
  // it is woken through a descriptor. The body runs on OpenSSL's small stack, and must not throw.
  explicit Job(std::function<void()> body, std::atomic<bool>* woken = nullptr);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() = default;

  // Starts or resumes the body. True if it paused, false if it returned.
  bool run();

  // Starts fetching what run() will touch, for a loop that knows which job is next.
  void prefetch() const noexcept;

  // The descriptor to wait for, or -1.
  [[nodiscard]] int descriptor() const;

 private:
  std::function<void()> body_;
  ASYNC_JOB* job_ = nullptr;
  const char* stack_ = nullptr;  // where the body's frames begin
  WaitContext wait_;
};

}  // namespace gbp::support
