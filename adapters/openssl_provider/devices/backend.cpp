#include "devices/backend.hpp"

#include <string_view>

#include "process/exit_list.hpp"

namespace gbp::provider {

registry::BackendOptions backend_options(const Settings& settings) {
  return {.devices = settings.devices,
          .pinned_limit = settings.pinned_memory,
          .library_folder = "..",
          .daemon = {.socket = settings.socket, .user = settings.daemon_user},
          .on_first_open = &ExitList::driver_may_have_started};
}

std::unique_ptr<DynamicBackend> make_primary(const Settings& settings,
                                             std::string& why_not_daemon) {
  const bool is_named = settings.backend == BackendChoice::daemon;
  if (is_named || settings.backend == BackendChoice::automatic) {
    auto daemon =
        registry::make_backend(registry::BackendChoice::daemon, backend_options(settings));
    // Connect now, while a server still has its privileges and has not entered a chroot.
    const bool is_connected = settings.offload != OffloadChoice::never && daemon->start();
    if (is_named || is_connected) return daemon;
    why_not_daemon = daemon->last_error();
  }
  return make_in_process(settings);
}

std::string explain(const DynamicBackend& backend, Status failure) {
  if (backend.kind() == BackendKind::none) return std::string{backend.last_error()};
  std::string text{describe(failure)};
  if (failure == Status::no_pinned_memory && backend.has_reached_pinned_limit()) {
    return text + " (the setting pinned_memory allows no more)";
  }
  // Only these failures come from a driver. For any other, its last error is an earlier one.
  const bool from_driver = failure == Status::no_device || failure == Status::forked ||
                           failure == Status::no_pinned_memory || failure == Status::no_resources ||
                           failure == Status::device_error || backend.is_daemon();
  const std::string_view detail = from_driver ? backend.last_error() : "";
  return detail.empty() ? text : text.append(" (").append(detail).append(")");
}

}  // namespace gbp::provider
