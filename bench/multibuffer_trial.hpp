#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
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

}  // namespace gbp::bench
