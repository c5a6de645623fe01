// The ways of driving a dispatcher, for any operation.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "gbp/dispatcher.hpp"
#include "support/on_all_cores.hpp"
#include "workload.hpp"

namespace gbp::bench {

// A dispatcher, and room for its responses.
template <class Op>
struct Rig {
  Rig(Machine& machine, const Workload<Op>& workload, const Options& options = {})
      : work{workload},
        stock{options.stock},
        responses(workload.requests.size()),
        statuses(responses.size()),
        done(responses.size()),
        dispatcher{machine.backend, options} {}

  const Workload<Op>& work;
  const std::uint32_t stock;
  std::vector<typename Op::Response> responses;
  std::vector<Status> statuses;
  std::vector<std::atomic<bool>> done;
  std::atomic<bool> failed{false};
  Dispatcher<Op, Machine::Backend> dispatcher;

  // Submits requests one by one, retrying while the queue is full, and waits for them all. It
  // sleeps for `pause` between looks, or with none spins.
  void submit_each(std::size_t first, std::size_t count, std::chrono::microseconds pause = {}) {
    const auto give_way = [&] {
      if (pause.count() != 0) std::this_thread::sleep_for(pause);
    };
    for (std::size_t i = first; i < first + count; ++i) {
      const auto on_done = [this, i](const auto& result) {
        if (result) {
          responses[i] = *result;
        } else {
          failed = true;
        }
        done[i].store(true, std::memory_order_release);
      };
      Status status = Status::ok;
      while ((status = dispatcher.submit(work.requests[i], on_done).status()) ==
             Status::queue_full) {
        give_way();
      }
      if (status != Status::ok) done[i] = failed = true;
    }
    // From the back, so as not to spin on the cache line that the worker is writing.
    for (std::size_t i = first + count; i-- > first;) {
      auto& flag = done[i];
      while (!flag.load(std::memory_order_acquire)) give_way();
      flag.store(false, std::memory_order_relaxed);
    }
  }

  // The same for as many requests as the threads can share equally. Returns that count.
  std::size_t submit_from(std::size_t threads, std::chrono::microseconds pause) {
    const std::size_t share = responses.size() / threads;
    std::vector<std::jthread> submitters;
    submitters.reserve(threads);
    for (std::size_t i = 0; i < threads; ++i) {
      submitters.emplace_back([=, this] { submit_each(i * share, share, pause); });
    }
    return share * threads;
  }

  // The requests in one whole-span call.
  void run_together(std::size_t first, std::size_t count) {
    if (dispatcher.run(std::span{work.requests}.subspan(first, count),
                       std::span{responses}.subspan(first, count),
                       std::span{statuses}.first(count)) != Status::ok) {
      failed = true;
    }
  }

  void fill_stock() {
    if constexpr (Op::dependency != Dependency::full) {
      while (dispatcher.stock_level() != stock) {
        const Status health = dispatcher.health();
        verify(dispatcher.restock() == Status::ok &&
                   (health == Status::ok || health == Status::pending),
               "the refill failed");
        std::this_thread::yield();
      }
    }
  }

  void verify_and_clear(std::size_t first, std::size_t count) {
    const auto got = std::span{responses}.subspan(first, count);
    verify(!failed, "a request failed");
    verify(work.are_right(first, got), "wrong response");
    std::ranges::fill(got, typename Op::Response{});
  }
};

// A worker opens its channels when it is first needed, which takes milliseconds for each. The rows
// measure a dispatcher that is past that.
inline Trial warmed_up(const Machine& machine, Trial trial) {
  using std::chrono::steady_clock;
  const auto end = steady_clock::now() + std::chrono::milliseconds{machine.has_card ? 250 : 0};
  while (steady_clock::now() < end) trial();
  return trial;
}

// Dispatcher::run, from ordinary host memory and back.
template <class Op>
Trial bulk_trial(Machine& machine, const Workload<Op>& workload) {
  const auto rig = std::make_shared<Rig<Op>>(machine, workload);
  return warmed_up(machine, [rig, count = workload.requests.size()]() -> Measurement {
    const double seconds = seconds_of([&] { rig->run_together(0, count); });
    rig->verify_and_clear(0, count);
    return {static_cast<double>(count), seconds};
  });
}

// One submit and one callback for each item, from several threads. The time includes starting them,
// and making up for what they took from stock.
template <class Op>
Trial request_trial(Machine& machine, const Workload<Op>& workload, unsigned threads,
                    std::uint32_t stock) {
  const auto rig = std::make_shared<Rig<Op>>(machine, workload, Options{.stock = stock});
  return [rig, threads]() -> Measurement {
    std::size_t count = 0;
    rig->fill_stock();
    const double seconds = seconds_of([&] {
      count = rig->submit_from(threads, std::chrono::microseconds{20});
      rig->fill_stock();
    });
    rig->verify_and_clear(0, count);
    return {static_cast<double>(count), seconds};
  };
}

// What a hybrid operation costs its caller while there is stock.
template <class Op>
Trial finish_trial(Machine& machine, const Workload<Op>& workload) {
  // So much stock that no refill begins meanwhile.
  const std::size_t count = machine.has_card ? 4000 : 100;
  const auto rig = std::make_shared<Rig<Op>>(machine, workload,
                                             Options{.stock = machine.has_card ? 1U << 17 : 256});
  return [rig, count]() -> Measurement {
    rig->fill_stock();
    const double seconds = seconds_of([&] {
      for (std::size_t i = 0; i < count; ++i)
        rig->responses[i] = *rig->dispatcher.from_stock(rig->work.requests[i]);
    });
    rig->verify_and_clear(0, count);
    return {static_cast<double>(count), seconds};
  };
}

enum class Calls : std::uint8_t { one_each, one_for_all };

// From the first of `count` submits to the last callback, or the whole of one whole-span call, on a
// dispatcher whose workers have been asleep for `idle`.
//
// They would sleep on while OpenSSL judged a trial. So each trial has a slice of the responses, and
// such slices are judged at the end, or when all are taken.
template <class Op>
Series latency_trial(Machine& machine, const Workload<Op>& workload, std::size_t count,
                     std::chrono::microseconds idle, Calls calls) {
  const auto rig = std::make_shared<Rig<Op>>(machine, workload);
  count = std::min(count, rig->responses.size());
  const auto taken = std::make_shared<std::size_t>();
  const auto judge_slices = [rig, count, taken] {
    const std::size_t slices = std::exchange(*taken, 0);
    if (!rig->work.is_slow_to_judge) return;
    support::on_all_cores(slices, [&](const support::Library&, std::size_t slice) {
      rig->verify_and_clear(slice * count, count);
    });
  };
  const Trial trial = [=]() -> Measurement {
    if (*taken == rig->responses.size() / count) judge_slices();
    const std::size_t first = (*taken)++ * count;
    std::this_thread::sleep_for(idle);
    const double seconds = seconds_of([&] {
      if (calls == Calls::one_each) return rig->submit_each(first, count);
      rig->run_together(first, count);
    });
    if (!rig->work.is_slow_to_judge) rig->verify_and_clear(first, count);
    return {static_cast<double>(count), seconds};
  };
  return {warmed_up(machine, trial), judge_slices};
}

}  // namespace gbp::bench
