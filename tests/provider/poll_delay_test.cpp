#include "async/poll_delay.hpp"

#include <chrono>
#include <utility>

#include "testing.hpp"

namespace gbp::test {
namespace {

TEST_CASE("late answers to a crowd do not lengthen the sleep of a lone request") {
  using std::chrono::milliseconds;
  provider::PollDelay delay{milliseconds{1}};
  auto oldest = delay.begin();
  for (int i = 0; i < 100; ++i) {
    const auto newest = delay.begin();
    delay.end(std::exchange(oldest, newest), false);
  }
  CHECK(delay.next_sleep(oldest, {}) > milliseconds{8});
  delay.end(oldest, true);
  CHECK(delay.next_sleep(delay.begin(), {}) < milliseconds{1});
}

}  // namespace
}  // namespace gbp::test
