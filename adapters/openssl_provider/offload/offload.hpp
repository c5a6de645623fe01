#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "async/event_loop.h"
#include "async/wake_event.hpp"
#include "config/settings.hpp"
#include "gbp/ops/detail/facts.hpp"
#include "gbp/result.hpp"
#include "glue/lazy.hpp"
#include "glue/random_generator.hpp"
#include "held/signing.hpp"
#include "offload/accounting.hpp"
#include "offload/route.hpp"

namespace gbp::provider {

struct BackendState;
class HeldKeys;
class Waiter;

// Whether a request was refused for its own contents, and not for a fault of the back end.
constexpr bool is_refusal(Status status) noexcept {
  return status == Status::invalid_input || status == Status::bad_signature;
}

// How an offloaded request ended. If it is empty, the caller must compute on the CPU. Otherwise it
// holds the response, a refusal for the caller to report, or a failure that is in OpenSSL's error
// queue already.
template <class Op>
using OffloadResult = std::optional<Result<typename Op::Response>>;

// The algorithms' one way to a back end. It chooses a request's route, submits the request, waits
// for it, and counts it. Any thread may use it.
class Offload {
 public:
  // Starts no thread and opens no device. `openssl` must outlive this object.
  Offload(const Settings& settings, const DefaultProvider& openssl);
  Offload(const Offload&) = delete;
  Offload& operator=(const Offload&) = delete;
  ~Offload();

  // Routes the request, waits for it, and wipes its secrets. This is inlined because the CPU
  // mispredicts every return after a job has paused.
  template <class Op>
  [[gnu::always_inline]] OffloadResult<Op> run(typename Op::Request&& request, Caller caller = {}) {
    const Route chosen = route<Op>(caller);
    if (chosen) return send<Op>(chosen, std::move(request));
    wipe<Op>(request);
    return fall_back<Op>(chosen);
  }

  // These do the same in steps, for a request that is costly to make. Call route() first. Then make
  // the request and send() it, or else call fall_back() if the route is false.
  template <class Op>
  Route route(Caller caller = {}) noexcept {
    return route(index_of<Op>(), caller);
  }
  template <class Op>
  OffloadResult<Op> send(Route route, typename Op::Request&& request);
  template <class Op>
  OffloadResult<Op> fall_back(Route route) {
    return record(index_of<Op>(), route) ? OffloadResult<Op>{} : OffloadResult<Op>{route.fault};
  }

  // Counts a request of a shape that gbp leaves to OpenSSL.
  template <class Op>
  OffloadResult<Op> decline() {
    return fall_back<Op>({Reason::unsupported});
  }

  // Has gbpd sign with a key that it holds. A job pauses if it can, and otherwise the thread
  // blocks. `longest` is the most bytes that the signature can have.
  held::Answer sign_held(held::Request& request, std::size_t longest, Caller caller);
  // Call this when a key reference has been loaded.
  void expect_held_keys();

  // An operation's index into Operations. Like send(), it is compiled in dispatchers.cpp, so that
  // an algorithm's file need not parse every operation.
  template <class Op>
  static std::size_t index_of() noexcept;

  [[nodiscard]] const Settings& settings() const noexcept { return settings_; }
  // Publishes what `gbp doctor PID` cannot see from outside. Call it once, before any request.
  void describe_set_up(const std::string& sources_of_settings);
  // The counters, in Prometheus's text format.
  [[nodiscard]] std::string statistics();
  // The name of the back end that serves this process, or "none".
  [[nodiscard]] std::string backend() const;
  // What a server's event loop needs to wake jobs without a descriptor for each.
  [[nodiscard]] const gbp_event_loop& event_loop() const noexcept { return event_loop_; }

 private:
  class Queries;
  using Time = std::chrono::steady_clock::time_point;

  // A forked child starts with a fresh one of these.
  struct ProcessState {
    const Time first_use = Time::clock::now();
    std::atomic<unsigned> uses{0};
    std::mutex warming_up{};
    std::atomic<bool> warmed_up{false};
    std::atomic<std::int64_t> microseconds_for_stock{0};  // See is_worth_a_card().
    std::atomic<bool> lacks_memory{false};  // It had none for threads when it warmed up.
    std::atomic<Time> start_asked_for{Time::max()};
    std::atomic<bool> shuts_down_at_exit{false};
    std::atomic<bool> exiting{false};
  };

  // A request that is not a plain record wipes itself.
  template <class Op>
  static void wipe(typename Op::Request& request) noexcept {
    if constexpr (std::is_trivially_copyable_v<typename Op::Request>) {
      detail::wipe_secrets<Op>(request);
    }
  }

  [[nodiscard]] Route route(std::size_t operation, Caller caller) noexcept;
  // Gets the answer in the way that the route says. Makes the route false if the job cannot pause.
  template <class Op>
  OffloadResult<Op> wait_for(Route& route, typename Op::Request& request);
  // Returns the waiter to pause with, for a Waiter::Held. Null means that the thread is to block,
  // unless the route has become false for lack of a descriptor.
  [[nodiscard]] Waiter* waiter_for(Route& route);
  // Says whether a request that ended with `status` has its answer, or why the CPU must compute.
  [[nodiscard]] Route route_after(std::size_t operation, Tier tier, Status status) const noexcept;
  // Counts a request's final route. Returns false, with an error raised, if the back end failed and
  // the settings forbid a fallback.
  [[nodiscard]] bool record(std::size_t operation, Route route);

  HeldKeys& held_keys();

  // See gbp_event_loop::poll.
  static std::int64_t poll(void* offload) noexcept;
  [[nodiscard]] WakeMode wake_mode() const noexcept;
  [[nodiscard]] bool is_worth_a_card(std::size_t operation);
  [[nodiscard]] bool is_warmed_up();
  void report_slow_start();
  void shut_down_at_exit();
  bool shut_down() noexcept;

  const Settings settings_;
  const RandomGenerator generator_;
  const DescriptorCapacity descriptor_capacity_;
  const std::shared_ptr<Accounting> accounting_;
  detail::PerProcess<ProcessState> process_;
  std::unique_ptr<BackendState> primary_;
  Lazy<std::unique_ptr<HeldKeys>> held_keys_;
  const gbp_event_loop event_loop_;
  std::vector<RouteFacts> facts_;  // By index into Operations.
};

}  // namespace gbp::provider
