// How long one request takes while another operation keeps the back end busy.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <stop_token>
#include <thread>

#include "dispatch_trials.hpp"

namespace gbp::bench {

// Keeps so many requests in flight, by replacing each as it ends.
template <class Op>
class SteadyLoad {
 public:
  SteadyLoad(Machine& machine, const Workload<Op>& work, std::size_t in_flight)
      : dispatcher_{machine.backend,
                    {.max_in_flight = 2 * static_cast<std::uint32_t>(in_flight) + 1}},
        submitter_{[this, &work, in_flight](const std::stop_token& stop) {
          for (std::size_t sent = 0; !stop.stop_requested();) {
            for (; sent - ended_ < in_flight; ++sent) submit(work, sent % work.requests.size());
            std::this_thread::sleep_for(std::chrono::microseconds{20});
          }
        }} {}

  [[nodiscard]] bool is_well() const { return !failed_; }

  // Whether so many more requests end within the limit.
  [[nodiscard]] bool advances_by(std::size_t count, std::chrono::seconds limit) const {
    const std::size_t goal = ended_ + count;
    const auto deadline = std::chrono::steady_clock::now() + limit;
    while (ended_ < goal && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    return ended_ >= goal;
  }

 private:
  void submit(const Workload<Op>& work, std::size_t i) {
    const auto on_done = [this](const auto& result) {
      if (!result) failed_ = true;
      ++ended_;
    };
    while (dispatcher_.submit(work.requests[i], on_done).status() == Status::queue_full) {
      std::this_thread::yield();
    }
  }

  std::atomic<std::size_t> ended_{0};
  std::atomic<bool> failed_{false};
  Dispatcher<Op, Machine::Backend> dispatcher_;
  std::jthread submitter_;
};

template <class Quick, class Slow>
Series beside_trial(Machine& machine, const Workload<Quick>& quick, const Workload<Slow>& slow,
                    std::size_t in_flight) {
  const Series lone =
      latency_trial(machine, quick, 1, std::chrono::microseconds{200}, Calls::one_each);
  in_flight = std::min(in_flight, slow.requests.size());
  const auto load = std::make_shared<SteadyLoad<Slow>>(machine, slow, in_flight);
  if (in_flight != 0) std::this_thread::sleep_for(std::chrono::seconds{1});  // opens its channels
  verify(load->advances_by(2 * in_flight, std::chrono::seconds{60}), "the load stalled");
  const auto trial = [lone, load] {
    verify(load->is_well(), "the load failed");
    return lone.trial();
  };
  return {trial, lone.conclude};
}

}  // namespace gbp::bench
