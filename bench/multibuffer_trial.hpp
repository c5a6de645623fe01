#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "gbp/multibuffer.hpp"
#include "workload.hpp"

namespace gbp::bench {

// Operations a second, with a thread on every core that does nothing but call crypto_mb.
double bare_crypto_mb_rate(std::string_view operation);

// Dispatcher::run with default options, over about a third of a second's work.
template <class Op>
Counters beside_bare_crypto_mb(const Workload<Op>& work) {
  const double bare = bare_crypto_mb_rate(Op::name);
  const auto requests = std::span{work.requests}.first(
      std::min(work.requests.size(), static_cast<std::size_t>(bare / 3)));
  std::vector<typename Op::Response> responses(requests.size());
  std::vector<Status> statuses(requests.size());
  Multibuffer backend;
  Dispatcher<Op, Multibuffer> dispatcher{backend};
  const auto run = [&] {
    verify(dispatcher.run(requests, responses, statuses) == Status::ok, "an item failed");
  };
  run();  // opens the channels
  const double rate = static_cast<double>(requests.size()) / seconds_of(run);
  verify(work.are_right(0, responses), "wrong response");
  return {{"items_per_second", rate}, {"bare_per_second", bare}, {"share", rate / bare}};
}

// How many times as long a false signature takes as a true one. spoil(claim) makes one false.
template <class Op>
Counters cost_of_rejecting(const Workload<Op>& work, auto spoil) {
  std::vector claims(work.requests.begin(), work.requests.end());
  claims.resize(std::min<std::size_t>(claims.size(), 1U << 16));
  std::vector<typename Op::Response> responses(claims.size());
  std::vector<Status> statuses(claims.size());
  Multibuffer backend;
  Dispatcher<Op, Multibuffer> dispatcher{backend};
  const auto seconds_for = [&](Status expected) {
    const double seconds =
        seconds_of([&] { std::ignore = dispatcher.run(claims, responses, statuses); });
    verify(std::ranges::count(statuses, expected) == std::ssize(statuses), "a wrong verdict");
    return seconds;
  };
  seconds_for(Status::ok);  // opens the channels
  const double accepting = seconds_for(Status::ok);
  std::ranges::for_each(claims, spoil);
  return {{"times_accepting", seconds_for(Status::bad_signature) / accepting}};
}

}  // namespace gbp::bench
