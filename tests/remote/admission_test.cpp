#include "gateway/admission.hpp"

#include <string>

#include "testing.hpp"

namespace gbp::test {
namespace {

using remote::Admission;

TEST_CASE("the gateway admits what it can serve in time, and each client's guaranteed share") {
  Admission admission{{.for_all = 1000, .for_one = 800, .guaranteed = 10}};
  const std::string busy = "busy";
  const std::string other = "other";
  const auto admits = [&](const std::string& client, std::size_t count) {
    return static_cast<bool>(Admission::Permit{admission, client, count});
  };
  CHECK(admits(busy, 800));
  CHECK_FALSE(admits(busy, 801));

  admission.adapt(100, 800, 4);  // a backlog of 800 took four times too long
  CHECK_FALSE(admits(busy, 201));
  {
    const Admission::Permit all{admission, busy, 200};
    CHECK(static_cast<bool>(all));
    CHECK(admits(other, 10));
    CHECK_FALSE(admits(other, 11));
  }

  admission.adapt(100, 200, 0.5);
  CHECK(admits(busy, 300));
  CHECK_FALSE(admits(busy, 301));
  admission.adapt(5000, 200, 0.5);
  const Admission::Permit most{admission, busy, 800};
  CHECK(admits(other, 200));
  CHECK_FALSE(admits(other, 201));
}

}  // namespace
}  // namespace gbp::test
