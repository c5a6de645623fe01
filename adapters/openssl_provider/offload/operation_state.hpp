#pragma once

#include <chrono>
#include <cstddef>
#include <memory>

#include "async/poll_delay.hpp"
#include "gbp/options.hpp"
#include "gbp/statistics.hpp"

namespace gbp::provider {

struct BackendState;

// A dispatcher whose answers a paused job may have to collect itself, as it does with gbpd.
class Polled {
 public:
  // `cost` is about a request's time on the CPU.
  explicit Polled(std::chrono::nanoseconds cost) noexcept : poll_delay{cost} {}
  Polled(const Polled&) = delete;
  Polled& operator=(const Polled&) = delete;
  virtual ~Polled() = default;

  // See Dispatcher::advance.
  virtual std::chrono::steady_clock::time_point advance() noexcept = 0;

  PollDelay poll_delay;
};

// One operation on one back end: its dispatcher, its router, and the counters of its batches. This
// class has all that does not need the operation's type, and dispatchers.cpp derives the rest.
class OperationState : public Statistics::Feed, public Polled {
 public:
  // `operation` is an index into Operations. Returns null if it is never sent to that back end.
  static std::unique_ptr<OperationState> make(BackendState& state, std::size_t operation,
                                              const Options& options);

  // Each of these calls the Dispatcher's or the Router's member of the same name.
  [[nodiscard]] virtual Status health() const noexcept = 0;
  virtual Status prepare() = 0;
  virtual bool shut_down(std::chrono::steady_clock::time_point limit) noexcept = 0;
  virtual Reason choose() = 0;
  virtual Reason choose_instead() = 0;

  // Also logs a fault, because one that is found in the background has no request to report it.
  void judged(Status health) noexcept final;

  // Offload counts each request itself, once it knows whether the CPU had to take over.
  void answered(Path /*path*/, std::size_t /*requests*/) noexcept final {}

 protected:
  OperationState(BackendState& state, std::size_t operation);

 private:
  BackendState& state_;
};

}  // namespace gbp::provider
