#include "service/backend_user.hpp"

#include <algorithm>
#include <utility>

#include "gbp/detail/os/log.hpp"

namespace gbp::daemon {

void BackendUser::landed(std::size_t count, std::chrono::nanoseconds took) noexcept {
  items += count;
  ++batches;
  nanoseconds += static_cast<std::uint64_t>(took.count());
}

void BackendUser::answered(Path /*path*/, std::size_t /*requests*/) noexcept { ++good_batches; }

void BackendUser::judged(Status now) noexcept {
  if (health.exchange(now) == Status::pending && now == Status::ok) return;
  detail::log_line(name, ": ", now == Status::ok ? "served again" : describe(now));
}

bool LostCardDetector::is_lost(std::span<BackendUser* const> users) {
  bool is_failing = false;
  std::uint64_t good_batches = 0;
  for (BackendUser* const user : users) {
    good_batches += user->good_batches;
    if (user->health == Status::device_error || user->health == Status::no_device) {
      is_failing = true;
      user->prepare();
    }
  }
  const bool has_worked_since = std::exchange(good_batches_, good_batches) != good_batches;
  if (!is_failing || has_worked_since || good_batches == 0) {
    failing_since_ = detail::never;
    return false;
  }
  failing_since_ = std::min(failing_since_, Clock::now());
  return Clock::now() - failing_since_ >= patience_;
}

}  // namespace gbp::daemon
