// A case for each way that a test program can end. test_runner.py chooses among them.

#include <stdexcept>

#include "testing.hpp"

namespace gbp::test {
namespace {

TEST_CASE("passes" * doctest::test_suite("sample")) { CHECK(environment("", "yes") == "yes"); }
TEST_CASE("fails") { CHECK(environment("", "yes") == "no"); }
TEST_CASE("throws") { throw std::runtime_error{"on purpose"}; }
TEST_CASE("skips") { skip("on purpose"); }

}  // namespace
}  // namespace gbp::test
