// Decides where each operation runs, waits for it, and counts it.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "gbp/result.hpp"
#include "gbp/statistics.hpp"
#include "settings.hpp"

namespace gbp::provider {

// The request's own answer, and no fault of the back end.
constexpr bool is_refusal(Status status) noexcept {
  return status == Status::invalid_input || status == Status::bad_signature;
}

// Nothing means: compute it on the CPU. Otherwise the response, or a refusal for the caller to
// report, or a failure that is in OpenSSL's error queue already.
template <class Op>
using Outcome = std::optional<Result<typename Op::Response>>;

class Offload {
 public:
  // Starts no thread and opens no device.
  explicit Offload(const Settings& settings);
  Offload(const Offload&) = delete;
  Offload& operator=(const Offload&) = delete;
  ~Offload();

  // Wipes the request's secrets. The dispatchers are slow to compile, so offload.cpp instantiates
  // this.
  template <class Op>
  Outcome<Op> run(typename Op::Request&& request);

  // For a request of a shape that gbp leaves to OpenSSL.
  template <class Op>
  Outcome<Op> decline() {
    count_on_cpu(Op::name);
    return std::nullopt;
  }

  // Whether run(), called from here, might send an online request to the back end.
  [[nodiscard]] bool takes_requests() const noexcept;
  // Whether the back end has failed for good, so that run() would not look at the request.
  template <class Op>
  [[nodiscard]] bool has_given_up() const noexcept;
  [[nodiscard]] bool precomputes() const noexcept { return settings_.precompute; }

  [[nodiscard]] std::string statistics() { return Statistics::format(statistics_.totals()); }
  [[nodiscard]] std::string backend() const;

 private:
  struct Machinery;

  // What a forked child starts afresh.
  struct ProcessState {
    std::atomic<unsigned> asked_outside_jobs{0};
    std::atomic<std::uint32_t> reported{0};  // a bit for each Status
    std::atomic<bool> closes_at_exit{false};
  };

  template <class Op>
  Outcome<Op> attempt(typename Op::Request& request, bool stocked);

  [[nodiscard]] bool is_off() const noexcept;
  [[nodiscard]] bool takes_from_stock();
  [[nodiscard]] bool falls_back(Status failure);
  void count_on_cpu(std::string_view operation);
  void arrange_close_at_exit();

  const Settings settings_;
  Statistics statistics_;
  detail::PerProcess<ProcessState> process_;
  const std::unique_ptr<Machinery> machinery_;
};

}  // namespace gbp::provider
