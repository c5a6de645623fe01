#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <string>

#include "devices/backend.hpp"
#include "offload/accounting.hpp"
#include "offload/operation_state.hpp"
#include "offload/route.hpp"
#include "process/last_thread_watch.hpp"

namespace gbp::provider {

// One back end, with the state of each operation that it serves. The primary back end's state owns
// the secondary's, so everything that has threads can be shut down, or leaked, as one object.
struct BackendState {
  // Chooses the back ends that the settings ask for. Starts no thread and opens no device.
  static std::unique_ptr<BackendState> make(const Settings& settings,
                                            const std::shared_ptr<Accounting>& accounting);

  BackendState(const Settings& settings, std::shared_ptr<Accounting> shared, Tier own_tier,
               std::unique_ptr<DynamicBackend> chosen);

  // Logs a fault, unless one with the same reason has been logged.
  void report(Status fault) const noexcept;

  // Ends all work, after which every request fails. Returns false if some work is stuck. This
  // object must then not be destroyed, because freeing memory on a card waits for all that runs.
  bool shut_down(std::chrono::steady_clock::time_point limit) noexcept;

  const std::shared_ptr<Accounting> accounting;
  const Tier tier;
  const bool has_fallback;
  const std::unique_ptr<DynamicBackend> backend;
  // By index into Operations. An entry is null if that operation is switched off or not served.
  std::array<std::unique_ptr<OperationState>, Operations::names.size()> operations;
  std::string why_not_daemon;
  std::unique_ptr<BackendState> secondary;
  detail::PerProcess<LastThreadWatch> last_thread_watch;
};

}  // namespace gbp::provider
