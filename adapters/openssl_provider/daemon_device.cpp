#include "daemon_device.hpp"

#include "gbp/daemon.hpp"

namespace gbp::provider {
namespace {

class DaemonDevice final : public Device {
 public:
  explicit DaemonDevice(const Settings& settings)
      : daemon_{{.socket = settings.socket, .user = settings.daemon_user}} {}

  bool connect() noexcept { return daemon_.connect(); }

  Opened open(std::size_t operation, const ChannelOptions& options) override {
    return OpenByIndex<Daemon>::open(daemon_, operation, options);
  }
  [[nodiscard]] std::string name() override { return std::string{Daemon::name}; }
  [[nodiscard]] std::string_view last_error() const noexcept override {
    return daemon_.last_error();
  }
  [[nodiscard]] Place place() const noexcept override { return Place::daemon; }

 private:
  Daemon daemon_;
};

}  // namespace

std::unique_ptr<Device> find_daemon(const Settings& settings) {
  const bool is_named = settings.backend == BackendChoice::daemon;
  if (!is_named && settings.backend != BackendChoice::automatic) return nullptr;
  auto device = std::make_unique<DaemonDevice>(settings);
  const bool connected = settings.offload != OffloadChoice::never && device->connect();
  return is_named || connected ? std::move(device) : nullptr;
}

}  // namespace gbp::provider
