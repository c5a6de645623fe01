// Runs operations on the back end that GBP_TEST_BACKEND names.
#pragma once

#include <algorithm>
#include <atomic>
#include <span>
#include <string>
#include <type_traits>

#include "operations.hpp"
#include "optional_backends.hpp"
#include "support/on_all_cores.hpp"
#include "testing.hpp"

namespace gbp::test {

class UnderTest : public NamedBackend<FakeRuntime> {
 public:
  UnderTest() : NamedBackend{true} {}

  template <class Op>
  using For = Dispatcher<Op, decltype(backend)>;

  std::mt19937 random{2718};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose

  template <class Op>
  Answers<Op> run(const std::vector<typename Op::Request>& requests, const Options& options = {}) {
    For<Op> dispatcher{backend, options};
    return run_all(dispatcher, requests);
  }

  // The answers in the throughput shape, which the latency shape must equal.
  template <class Op>
  Answers<Op> run_both(const std::vector<typename Op::Request>& requests) {
    auto narrow = run<Op>(requests, {.shape = Shape::throughput});
    const auto wide = run<Op>(requests, {.shape = Shape::latency});
    CHECK(wide.statuses == narrow.statuses);
    if constexpr (!std::is_empty_v<typename Op::Response>) {
      CHECK(std::ranges::equal(std::as_bytes(std::span{wide.responses}),
                               std::as_bytes(std::span{narrow.responses})));
    }
    return narrow;
  }

  // GBP_TEST_CASES sets it, as for a run under a slow checker.
  [[nodiscard]] std::size_t random_cases() const {
    return std::stoul(environment("GBP_TEST_CASES", on_card ? "1000000" : "200"));
  }

  template <class T>
  std::vector<T> random_records(std::size_t count) {
    std::vector<T> records(count);
    for (T& record : records) randomise(random, record);
    return records;
  }
};

// How many of the indices below `count` fail `agrees(library, index)`, judged on all cores.
template <class Agrees>
std::size_t disagreements(std::size_t count, Agrees agrees) {
  std::atomic<std::size_t> wrong{0};
  support::on_all_cores(count, [&](const support::Library& reference, std::size_t i) {
    wrong += agrees(reference, i) ? 0U : 1U;
  });
  return wrong;
}

inline constexpr std::array both_shapes{Shape::throughput, Shape::latency};

}  // namespace gbp::test
