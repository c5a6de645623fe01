#include "registry/adapters.hpp"

namespace gbp::registry {
namespace {

class DaemonBackend final : public Adapter<Daemon> {
 public:
  explicit DaemonBackend(const BackendOptions& options)
      : Adapter{entry_of(BackendChoice::daemon).kind, options, options.daemon} {}

  bool start() override { return backend.connect(); }
};

// Takes the place of a back end that this build lacks.
class MissingBackend final : public DynamicBackend {
 public:
  explicit MissingBackend(std::string_view wanted)
      : DynamicBackend{BackendKind::none, {}},
        why_{"this build has no " + std::string{wanted} + " back end"} {}

  bool start() override { return false; }
  [[nodiscard]] std::string name() override { return "none"; }
  [[nodiscard]] std::string_view last_error() const noexcept override { return why_; }

 private:
  OpenedChannel open_channel(KernelId /*kernel*/, const ChannelOptions& /*options*/) override {
    return Status::no_device;
  }

  const std::string why_;
};

}  // namespace

std::unique_ptr<DynamicBackend> make_gpu_backend(const BackendOptions& options,
                                                 const TableRuntime& runtime,
                                                 std::string_view vendor) {
  return std::make_unique<GpuBackend<TableRuntime>>(options, runtime, vendor);
}

std::unique_ptr<DynamicBackend> make_host_backend(const BackendOptions& options) {
  return std::make_unique<Adapter<Host>>(entry_of(BackendChoice::host).kind, options);
}

std::unique_ptr<DynamicBackend> make_daemon_backend(const BackendOptions& options) {
  return std::make_unique<DaemonBackend>(options);
}

std::unique_ptr<DynamicBackend> make_missing_backend(BackendChoice choice) {
  const bool is_automatic = choice == BackendChoice::automatic;
  return std::make_unique<MissingBackend>(is_automatic ? "GPU" : entry_of(choice).name);
}

}  // namespace gbp::registry
