#pragma once

#include <sys/resource.h>

namespace gbp::support {

// Raises the process's limit on open descriptors as far as it may.
inline void allow_many_descriptors() noexcept {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace gbp::support
