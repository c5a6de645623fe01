// Abseil's check of the order of locks must not be able to abort either end.

#include <absl/synchronization/mutex.h>

#include <stdexcept>

#include "common/tls.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

TEST_CASE("once an end has asked for its credentials, mutexes may be taken in both orders") {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kAbort);
  SUBCASE("gateway") { CHECK_THROWS_AS(remote::server_credentials({}), std::runtime_error); }
  SUBCASE("front end") { CHECK_THROWS_AS(remote::channel_credentials({}), std::runtime_error); }

  absl::Mutex one;
  absl::Mutex other;
  const auto take = [](absl::Mutex* first, absl::Mutex* second) {
    const absl::MutexLock outer{first};
    const absl::MutexLock inner{second};
  };
  take(&one, &other);
  take(&other, &one);
}

}  // namespace
}  // namespace gbp::test
