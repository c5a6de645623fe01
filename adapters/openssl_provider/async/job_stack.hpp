#pragma once

#include <openssl/async.h>

namespace gbp::provider {

// The stack of one of OpenSSL's asynchronous jobs, which is most of what an abandoned job leaks.
class JobStack {
 public:
  JobStack() = default;

  // That of the job which is running. It reads none of the job's memory, as every pause calls it.
  static JobStack current() noexcept {
    return {ASYNC_get_current_job(), __builtin_frame_address(0)};
  }

  // Wipes it, and returns its whole pages to the system. Requires that the job never runs again.
  void release() const noexcept;

 private:
  JobStack(const ASYNC_JOB* job, const void* frame) noexcept : job_{job}, frame_{frame} {}

  const ASYNC_JOB* job_ = nullptr;
  const void* frame_ = nullptr;  // somewhere on that stack
};

}  // namespace gbp::provider
