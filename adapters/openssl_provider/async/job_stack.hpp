#pragma once

#include <openssl/async.h>

namespace gbp::provider {

// The stack of one of OpenSSL's asynchronous jobs, which is most of what an abandoned job leaks.
class JobStack {
 public:
  JobStack() = default;

  // Returns the running job's stack. Every pause calls this, so it reads none of the job's memory.
  static JobStack current() noexcept {
    return {ASYNC_get_current_job(), __builtin_frame_address(0)};
  }

  // Wipes the stack, and returns its whole pages to the system. The job must never run again.
  void release() const noexcept;

 private:
  JobStack(const ASYNC_JOB* job, const void* frame) noexcept : job_{job}, frame_{frame} {}

  const ASYNC_JOB* job_ = nullptr;
  const void* frame_ = nullptr;  // An address within the stack.
};

}  // namespace gbp::provider
