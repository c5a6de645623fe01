#include "devices/daemon_device.hpp"

#include "gbp/daemon.hpp"

namespace gbp::provider {

std::unique_ptr<Device> find_daemon(const Settings& settings) {
  const bool is_named = settings.backend == BackendChoice::daemon;
  if (!is_named && settings.backend != BackendChoice::automatic) return nullptr;
  auto device = std::make_unique<DeviceOn<Daemon, DeviceKind::daemon>>(
      DaemonOptions{.socket = settings.socket, .user = settings.daemon_user});
  const bool connected = settings.offload != OffloadChoice::never && device->backend.connect();
  return is_named || connected ? std::move(device) : nullptr;
}

}  // namespace gbp::provider
