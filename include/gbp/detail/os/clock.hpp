#pragma once

#include <chrono>

namespace gbp::detail {

using Clock = std::chrono::steady_clock;
// The two extremes, for functions that say when they are next due.
inline constexpr Clock::time_point never = Clock::time_point::max();
inline constexpr Clock::time_point at_once = Clock::time_point::min();

}  // namespace gbp::detail
