// Lane groups, stages and variable-length records, against plain loops.

#include <algorithm>
#include <numeric>
#include <set>
#include <vector>

#include "under_test.hpp"

namespace gbp::test {
namespace {

constexpr std::array<std::size_t, 6> batch_sizes{1, 3, 31, 32, 33, 1000};

TEST_CASE_FIXTURE(UnderTest, "a plain kernel, where a failed item's output is zeroed") {
  const auto answers = run<Square>({5, SquareKernel::poison, ~0U});
  CHECK(answers.responses == std::vector<u64>{26, 0, 0xfffffffe00000002});
  CHECK(answers.statuses == std::vector{Status::ok, Status::invalid_input, Status::ok});
}

TEST_CASE_FIXTURE(UnderTest, "lane groups") {
  for (const std::size_t count : batch_sizes) {
    auto requests = random_records<LanesKernel::In>(count);
    requests[count / 2] = {1, ~0U};  // sums to zero, and fails between its neighbours
    const auto answers = run<Online<LanesKernel>>(requests);
    for (std::size_t i = 0; i < count; ++i) {
      LanesKernel::Out expected{};
      if (i != count / 2) {
        std::partial_sum(requests[i].begin(), requests[i].end(), expected.running_sum.begin());
        std::ranges::reverse_copy(requests[i], expected.reversed.begin());
        for (u32 lane = 0; lane < 8; ++lane) expected.odd_lanes |= requests[i][lane] % 2 << lane;
      }
      const LanesKernel::Out& got = answers.responses[i];
      REQUIRE(answers.statuses[i] == (i == count / 2 ? Status::invalid_input : Status::ok));
      REQUIRE(got.running_sum == expected.running_sum);
      REQUIRE(got.reversed == expected.reversed);
      REQUIRE(got.total == expected.running_sum.back());
      REQUIRE(got.odd_lanes == expected.odd_lanes);
    }
  }
}

TEST_CASE_FIXTURE(UnderTest, "several stages, where a failed item skips the rest") {
  for (const std::size_t count : batch_sizes) {
    auto requests = random_records<u32>(count);
    for (std::size_t i = 1; i < count; i += 3) requests[i] = 0;
    const auto answers = run<Online<StagedKernel>>(requests);
    for (std::size_t i = 0; i < count; ++i) {
      u32 expected = 0;
      for (u32 rest = requests[i]; rest != 0; rest /= 256) {
        expected += (rest % 256) * (rest % 256) * (rest % 256);
      }
      REQUIRE(answers.statuses[i] == (requests[i] == 0 ? Status::invalid_input : Status::ok));
      REQUIRE(answers.responses[i] == expected);
    }
  }
}

TEST_CASE_FIXTURE(UnderTest, "parts side by side, which a failed item skips too") {
  for (const std::size_t count : batch_sizes) {
    auto requests = random_records<u32>(count);
    for (std::size_t i = 1; i < count; i += 3) requests[i] = 0;
    const auto answers = run<Online<PartsKernel>>(requests);
    for (std::size_t i = 0; i < count; ++i) {
      REQUIRE(answers.statuses[i] == (requests[i] == 0 ? Status::invalid_input : Status::ok));
      REQUIRE(answers.responses[i] == (requests[i] == 0 ? 0 : 8 * requests[i] + 10));
    }
  }
}

TEST_CASE_FIXTURE(UnderTest, "variable-length records, over several arenas' worth") {
  constexpr u32 arena = 2000;
  std::vector<Reverse::Request> requests;
  for (const u32 length : {0U, arena + 1, arena, 1U, arena + 1, 0U}) requests.emplace_back(length);
  for (u32 length = 0; length < 200; ++length) requests.emplace_back(length);
  for (auto& request : requests) {
    for (auto& byte : request) byte = static_cast<std::uint8_t>(random() % 8);
  }

  const auto check = [&](const Reverse::Request& request, Status status,
                         const Reverse::Response& got) {
    CAPTURE(request.size());
    if (request.size() > arena || request.size() == Reverse::unlucky_length) {
      CHECK(status == (request.size() > arena ? Status::too_large : Status::invalid_input));
      CHECK(got.bytes.empty());
    } else {
      CHECK(status == Status::ok);
      CHECK(got.bytes == Reverse::Request(request.rbegin(), request.rend()));
      CHECK(got.zeros == std::ranges::count(request, 0));
    }
  };

  For<Reverse> reverser{backend, {.max_batch = 64, .arena_bytes = arena}};
  const auto answers = run_all(reverser, requests);
  std::size_t ended = 0;
  {
    CompletionQueue queue;
    for (std::size_t i = 0; i < requests.size(); ++i) {
      check(requests[i], answers.statuses[i], answers.responses[i]);
      REQUIRE(reverser.submit(requests[i], queue, [&, i](auto result) {
        check(requests[i], result.status(), result ? *result : Reverse::Response{});
        ++ended;
      }));
    }
  }
  CHECK(ended == requests.size());
}

TEST_CASE_FIXTURE(UnderTest, "the hybrid strategy") {
  For<Stamp> stamps{backend, {.stock = 50}};
  std::set<TokenKernel::Out> tokens;
  for (u32 i = 0; i < 300; ++i) {
    const auto stamp = stamps.call(i);
    REQUIRE(stamp->request == i);
    tokens.insert(stamp->token);
  }
  CHECK(tokens.size() == 300);
}

}  // namespace
}  // namespace gbp::test
