#pragma once

#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "gbp/dispatcher.hpp"
#include "harness.hpp"
#include "machine.hpp"
#include "support/library.hpp"

namespace gbp::bench {

// Distinct requests that all succeed, and how to judge their responses.
template <class Op>
struct Workload {
  using Responses = std::span<const typename Op::Response>;

  std::vector<typename Op::Request> requests;
  // Takes the responses to the requests from `first` on.
  std::function<bool(std::size_t first, Responses)> are_right = [](std::size_t, Responses) {
    return true;
  };
  bool is_slow_to_judge = false;  // `are_right` asks OpenSSL
};

template <class T>
std::vector<T> random_records(std::size_t count) {
  std::vector<T> records(count);
  verify(RAND_bytes(reinterpret_cast<unsigned char*>(records.data()),
                    static_cast<int>(count * sizeof(T))) == 1,
         "no randomness");
  return records;
}

using Message = std::array<std::uint8_t, 130>;  // what a TLS 1.3 server signs

// The back end's responses, for making further requests from.
template <class Op>
std::vector<typename Op::Response> responses_to(Machine& machine,
                                                const std::vector<typename Op::Request>& requests) {
  std::vector<typename Op::Response> responses(requests.size());
  std::vector<Status> statuses(requests.size());
  Dispatcher<Op, Machine::Backend> dispatcher{machine.backend};
  verify(dispatcher.run(requests, responses, statuses) == Status::ok, "the back end failed");
  return responses;
}

// Whether right(library, index) holds for up to 256 of the indices below `count`, spread evenly.
bool sample_holds(std::size_t count, auto right) {
  const support::Library reference;
  for (std::size_t i = 0; i < count; i += std::max(count / 256 + 1, std::size_t{61})) {
    if (!right(reference, i)) return false;
  }
  return true;
}

// OpenSSL judges a sample of the responses, with agrees(library, index, request, response).
template <class Op>
Workload<Op> judged_by_sample(std::vector<typename Op::Request> requests, auto agrees) {
  Workload<Op> work{std::move(requests)};
  work.are_right = [all = std::span{work.requests}, agrees](std::size_t first, auto responses) {
    return sample_holds(responses.size(), [&](const support::Library& reference, std::size_t i) {
      return agrees(reference, first + i, all[first + i], responses[i]);
    });
  };
  work.is_slow_to_judge = true;
  return work;
}

// For an operation without randomness: every response must be that of a first run, of which OpenSSL
// judges a sample.
template <class Op>
Workload<Op> judged_by_first_run(Machine& machine, std::vector<typename Op::Request> requests,
                                 auto agrees) {
  auto work = judged_by_sample<Op>(std::move(requests), agrees);
  auto expected = responses_to<Op>(machine, work.requests);
  verify(work.are_right(0, expected), "OpenSSL disagrees");
  work.are_right = [expected = std::move(expected)](std::size_t first, auto responses) {
    if constexpr (std::equality_comparable<typename Op::Response>) {  // these may have padding
      return std::ranges::equal(responses, std::span{expected}.subspan(first, responses.size()));
    } else {
      return std::memcmp(responses.data(), &expected[first], responses.size_bytes()) == 0;
    }
  };
  work.is_slow_to_judge = false;
  return work;
}

// For a verification, whose success is its whole answer. OpenSSL must accept a sample of the
// claims.
template <class Op>
Workload<Op> all_valid(Machine& machine, std::vector<typename Op::Request> claims, auto verifies) {
  verify(sample_holds(claims.size(), [&](const support::Library& reference,
                                         std::size_t i) { return verifies(reference, claims[i]); }),
         "OpenSSL disagrees");
  auto forged = claims.front();
  forged.signature[0] ^= 1;
  verify(Dispatcher<Op, Machine::Backend>{machine.backend}.call(forged).status() ==
             Status::bad_signature,
         "a false signature was not refused");
  return {std::move(claims)};
}

}  // namespace gbp::bench
