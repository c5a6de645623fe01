// Decides where each operation runs, waits for it, and counts it.
#pragma once

#include <atomic>
#include <cstdint>
#include <new>
#include <optional>
#include <string>
#include <tuple>

#include "backends.hpp"
#include "gbp/dispatcher.hpp"
#include "gbp/ops/builtin.hpp"
#include "gbp/statistics.hpp"
#include "pause.hpp"
#include "settings.hpp"

namespace gbp::provider {

class Offload {
 public:
  // Starts no thread and opens no device.
  explicit Offload(const Settings& settings);
  Offload(const Offload&) = delete;
  Offload& operator=(const Offload&) = delete;
  ~Offload();

  // Nothing means: compute it on the CPU. Otherwise the response, or `invalid_input` for the caller
  // to report, or a failure that is in OpenSSL's error queue already.
  template <class Op>
  [[gnu::always_inline]] std::optional<Result<typename Op::Response>> run(
      const typename Op::Request& request) {
    const bool stocked = Op::dependency != Dependency::full && settings_.precompute;
    auto result = attempt<Op>(request, stocked);
    if (result && (*result || result->status() == Status::invalid_input)) {
      count<Op>(stocked ? Path::stock : Path::backend);
    } else if (!result || falls_back(result->status())) {
      result.reset();
      count<Op>(Path::cpu);
    }
    return result;
  }

  template <class Op>
  void count(Path path) {
    statistics_.count(Operations::index_of<Op>(), path);
  }

  [[nodiscard]] std::string statistics() { return Statistics::format(statistics_.totals()); }
  [[nodiscard]] std::string backend() { return backends_.description(); }

  // Ends all work on the back end. Later operations find it failed.
  void close();

 private:
  using Operations = detail::BuiltinOperations;

  template <class... Op>
  struct Dispatchers : Dispatcher<Op, Backends>... {
    Dispatchers(Backends& backends, const Options& options)
        : Dispatcher<Op, Backends>{backends, options}... {}
    void close() { (Dispatcher<Op, Backends>::close(), ...); }
  };

  // What a forked child starts afresh.
  struct ProcessState {
    std::atomic<unsigned> asked_outside_jobs{0};
    std::atomic<std::uint32_t> reported{0};  // a bit for each Status
    std::atomic<bool> closes_at_exit{false};
  };

  // Nothing if the settings keep this request from the back end.
  template <class Op>
  std::optional<Result<typename Op::Response>> attempt(const typename Op::Request& request,
                                                       bool stocked) try {
    ASYNC_JOB* const job = ASYNC_get_current_job();
    if (!uses_backend(job != nullptr, stocked)) return std::nullopt;
    Dispatcher<Op, Backends>& dispatcher = dispatchers_;
    if (const Status health = dispatcher.health(); is_lasting(health)) return health;
    arrange_close_at_exit();

    const bool always = settings_.offload == OffloadChoice::always;
    if constexpr (Op::dependency != Dependency::full) {
      if (stocked) {
        auto result = dispatcher.from_stock(request);
        if (result.status() != Status::out_of_stock) return result;
        if (!always) return std::nullopt;
      }
    }
    if (Waiter* waiter = Waiter::of(job)) return waiter->await(dispatcher, request);
    if (always) return dispatcher.call(request);
    return std::nullopt;
  } catch (const std::bad_alloc&) {
    return Status::no_resources;
  }

  [[nodiscard]] bool uses_backend(bool in_job, bool stocked);
  [[nodiscard]] static bool is_lasting(Status failure) noexcept;
  [[nodiscard]] bool falls_back(Status failure);
  void arrange_close_at_exit();

  const Settings settings_;
  Statistics statistics_{Operations::names};
  detail::PerProcess<ProcessState> process_;
  Backends backends_;
  Operations::Apply<Dispatchers> dispatchers_;
};

}  // namespace gbp::provider
