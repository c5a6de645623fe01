#include "single_use.hpp"

namespace gbp::test {
namespace {

TEST_CASE_TEMPLATE("nothing comes twice across threads", Op, SINGLE_USE) {
  FakeMachine machine;
  Source<Op, FakeGpu>{machine.gpu}.check_threads();
}

TEST_CASE_TEMPLATE("nothing comes twice across a failed batch", Op, SINGLE_USE) {
  FakeMachine machine;
  Source<Op, FakeGpu>{machine.gpu}.check_failed_batches(machine.card);
}

TEST_SUITE("fork") {
  TEST_CASE_TEMPLATE("nothing comes twice across fork, _Fork and a double fork", Op, SINGLE_USE) {
    FakeMachine machine;
    Source<Op, FakeGpu>{machine.gpu}.check_forks();
  }
}

}  // namespace
}  // namespace gbp::test
