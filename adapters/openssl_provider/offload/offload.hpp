// Decides where each operation runs, waits for it, and counts it.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "async/wake_event.hpp"
#include "config/settings.hpp"
#include "gbp/result.hpp"
#include "glue/random_generator.hpp"
#include "offload/accounting.hpp"

namespace gbp::provider {

// The request's own answer, and no fault of the back end.
constexpr bool is_refusal(Status status) noexcept {
  return status == Status::invalid_input || status == Status::bad_signature;
}

// Nothing means: compute it on the CPU. Otherwise the response, or a refusal for the caller to
// report, or a failure that is in OpenSSL's error queue already.
template <class Op>
using Outcome = std::optional<Result<typename Op::Response>>;

template <class Op>
struct OperationPath;

// Where a request is to go. True for the back end or the stock.
struct Route {
  Reason reason = Reason::none;
  Status fault = Status::ok;  // of the back end, if that is the reason
  bool counted = false;       // a Router has counted the request towards its thread's load
  bool must_pause = false;    // or else stay on the CPU, as blocking would hold up other jobs
  bool to_secondary = false;
  bool never_pauses = false;  // see Caller::may_hold_lock

  static Route after(Status status) noexcept;
  explicit operator bool() const noexcept { return reason == Reason::none; }
};

// What only the code that makes a request knows of it, and its route depends on.
struct Caller {
  // If it paused, another job on its thread could wait for that lock for ever.
  bool may_hold_lock = false;
  // Why the operation of which this is a part stays on the CPU. If a Router kept the whole there,
  // its parts do not pause for the same back end either, or they would count as load a second time.
  // They may still go to a secondary back end, or come from stock.
  Reason whole_stays = Reason::none;

  static Caller part_of(Route whole) noexcept;
};

class Offload {
 public:
  // Starts no thread and opens no device. `openssl` must outlive it.
  Offload(const Settings& settings, const DefaultProvider& openssl);
  Offload(const Offload&) = delete;
  Offload& operator=(const Offload&) = delete;
  ~Offload();

  // Routes the request, waits for it, and wipes its secrets. It is inlined because the CPU
  // mispredicts every return that follows a job's change of stack.
  template <class Op>
  [[gnu::always_inline]] Outcome<Op> run(typename Op::Request&& request, Caller caller = {}) {
    return send<Op>(route<Op>(caller), std::move(request));
  }

  // The same in steps, for a request that is costly to make. A route that is false goes to
  // fall_back(). The dispatchers are slow to compile, so offload.cpp has these for all of
  // Operations.
  template <class Op>
  Route route(Caller caller = {}) noexcept;
  template <class Op>
  Outcome<Op> send(Route route, typename Op::Request&& request);

  template <class Op>
  Outcome<Op> fall_back(Route route) {
    return record_fallback(index_of(Op::name), route) ? Outcome<Op>{} : Outcome<Op>{route.fault};
  }

  // For a request of a shape that gbp leaves to OpenSSL.
  template <class Op>
  Outcome<Op> decline() {
    return fall_back<Op>({Reason::unsupported});
  }

  [[nodiscard]] const Settings& settings() const noexcept { return settings_; }
  [[nodiscard]] std::string statistics();
  [[nodiscard]] std::string backend() const;

 private:
  struct Impl;
  using Time = std::chrono::steady_clock::time_point;

  // What a forked child starts afresh.
  struct ProcessState {
    const Time first_use = Time::clock::now();
    std::atomic<unsigned> uses{0};
    std::atomic<bool> warmed_up{false};
    std::atomic<bool> lacks_memory{false};  // for threads, when it had warmed up
    std::atomic<Time> start_asked_for{Time::max()};
    std::atomic<bool> closes_at_exit{false};
    std::atomic<bool> exiting{false};
  };

  static std::size_t index_of(std::string_view operation) noexcept;

  template <class Op>
  [[nodiscard]] bool is_stocked() const noexcept;
  template <class Op>
  [[nodiscard]] Reason why_unsuited() const noexcept;
  template <class Op>
  [[nodiscard]] Route route_on(OperationPath<Op>& path, bool is_secondary, Caller caller);
  template <class Op>
  Outcome<Op> fetch(Route& route, typename Op::Request& request);
  template <class Op>
  void account_for(Outcome<Op>& outcome, Route route, typename Op::Request& request);

  [[nodiscard]] WakeMode wake_mode() const noexcept;
  [[nodiscard]] bool is_warmed_up();
  [[nodiscard]] Route route_forced(Status health, ASYNC_JOB* job);
  [[nodiscard]] Route route_to_pause(ASYNC_JOB* job) const noexcept;
  [[nodiscard]] Route lack_descriptor();
  [[nodiscard]] bool record_fallback(std::size_t operation, Route route);
  void report_slow_start();
  void arrange_close_at_exit();
  bool shut_down() noexcept;

  const Settings settings_;
  const RandomGenerator generator_;
  const DescriptorCapacity descriptor_capacity_;
  const std::shared_ptr<Accounting> accounting_;
  detail::PerProcess<ProcessState> process_;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gbp::provider
