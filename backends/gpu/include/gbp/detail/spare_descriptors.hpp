#pragma once

#include <poll.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstddef>
#include <span>

namespace gbp::detail {

// Whether the process could open `wanted` more descriptors, for up to 256. It opens none to find
// out. The kernel hands out the lowest free number, so it counts the free ones among the highest.
inline bool has_spare_descriptors(std::ptrdiff_t wanted) noexcept {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur > INT_MAX) return true;
  std::array<pollfd, 256> room{};
  const auto highest = std::span{room}.first(std::min<std::size_t>(room.size(), limit.rlim_cur));
  auto number = static_cast<int>(limit.rlim_cur);
  for (pollfd& one : highest) one.fd = --number;
  return ::poll(highest.data(), highest.size(), 0) < 0 ||
         std::ranges::count(highest, POLLNVAL, &pollfd::revents) >= wanted;
}

}  // namespace gbp::detail
