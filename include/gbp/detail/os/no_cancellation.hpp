#pragma once

#include <pthread.h>

namespace gbp::detail {

// Puts off pthread_cancel for the calling thread while it lives. Many system calls act on a
// cancellation by unwinding the stack, which inside a noexcept function would end the process.
class NoCancellation {
 public:
  NoCancellation() noexcept { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;
  ~NoCancellation() { ::pthread_setcancelstate(before_, nullptr); }

 private:
  int before_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace gbp::detail
