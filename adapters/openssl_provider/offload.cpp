#include "offload.hpp"

#include <openssl/err.h>

#include "exit_list.hpp"
#include "gbp/detail/log.hpp"

namespace gbp::provider {
namespace {

// A server's master process, or a short command, makes a few keys and should not open the card for
// them.
constexpr unsigned keys_before_stocking = 32;

Options options_for(const Settings& settings) {
  Options options;
  options.max_batch = 4096;  // with every channel open, 19 MiB are pinned
  if (!settings.precompute) options.stock = 0;
  if (settings.precompute && settings.backend == BackendChoice::host) options.stock = 64;
  options.cpu_after_fork = false;  // OpenSSL's own code is the faster CPU path
  return options;
}

}  // namespace

Offload::Offload(const Settings& settings)
    : settings_{settings},
      backends_{settings.backend, &ExitList::driver_may_have_started},
      dispatchers_{backends_, options_for(settings)} {}

Offload::~Offload() { ExitList::remove(this); }

void Offload::close() { dispatchers_.close(); }

bool Offload::uses_backend(bool in_job, bool stocked) {
  if (settings_.backend == BackendChoice::none || settings_.offload == OffloadChoice::never) {
    return false;
  }
  if (in_job || settings_.offload == OffloadChoice::always) return true;
  if (!stocked) return false;
  auto& asked = process_.get().asked_outside_jobs;
  return asked.load(std::memory_order_relaxed) >= keys_before_stocking ||
         asked.fetch_add(1, std::memory_order_relaxed) >= keys_before_stocking;
}

// Asking again would only add a pause to every request.
bool Offload::is_lasting(Status failure) noexcept {
  return failure == Status::no_device || failure == Status::unsupported ||
         failure == Status::forked || failure == Status::self_test_failed;
}

// Says each cause once. Errors are raised here, after the last pause, because all of a thread's
// jobs share one error queue.
bool Offload::falls_back(Status failure) {
  const std::uint32_t cause = 1U << static_cast<unsigned>(failure);
  auto& reported = process_.get().reported;
  if (failure != Status::shut_down && (reported.load(std::memory_order_relaxed) & cause) == 0 &&
      (reported.fetch_or(cause) & cause) == 0) {
    detail::log_line(backends_.explain(failure),
                     settings_.fallback ? "; using the CPU" : "; failing, as fallback = no");
  }
  if (!settings_.fallback) {
    ERR_raise_data(ERR_LIB_PROV, ERR_R_OPERATION_FAIL, "gbp: %s",
                   backends_.explain(failure).c_str());
  }
  return settings_.fallback;
}

void Offload::arrange_close_at_exit() {
  auto& arranged = process_.get().closes_at_exit;
  if (!arranged.load(std::memory_order_relaxed) && !arranged.exchange(true)) {
    ExitList::add(this, [this] { close(); });
  }
}

}  // namespace gbp::provider
