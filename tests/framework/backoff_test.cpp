#include "gbp/detail/os/backoff.hpp"

#include <chrono>

#include "testing.hpp"

namespace gbp::test {
namespace {

// Fails `after` the present delay has ended, and returns the new delay in seconds.
long fail_again(detail::Backoff& backoff, std::chrono::seconds after) {
  const auto now = backoff.retry_at() + after;
  backoff.record_failure(now);
  return (backoff.retry_at() - now) / std::chrono::seconds{1};
}

TEST_CASE("a back-off doubles while failures recur, and starts again after a quiet time") {
  using std::chrono::seconds;
  const detail::Clock::time_point start{seconds{1000}};
  detail::Backoff backoff{seconds{1}, seconds{8}, seconds{3}};
  CHECK_FALSE(backoff.is_waiting(start));
  backoff.record_failure(start);
  CHECK(backoff.is_waiting(start));
  CHECK_FALSE(backoff.is_waiting(start + seconds{1}));

  backoff.record_failure(start + std::chrono::milliseconds{500});
  CHECK(backoff.retry_at() == start + seconds{1});
  CHECK(fail_again(backoff, seconds{2}) == 2);  // within its memory
  CHECK(fail_again(backoff, seconds{0}) == 4);
  CHECK(fail_again(backoff, seconds{0}) == 8);
  CHECK(fail_again(backoff, seconds{7}) == 8);  // within the length of the delay
  CHECK(fail_again(backoff, seconds{8}) == 1);
  CHECK(fail_again(backoff, seconds{3}) == 1);
}

}  // namespace
}  // namespace gbp::test
