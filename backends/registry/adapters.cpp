#include "registry/adapters.hpp"

namespace gbp::registry {
namespace {

class DaemonBackend final : public Adapter<Daemon> {
 public:
  using Adapter::Adapter;
  bool start() override { return backend.connect(); }
  [[nodiscard]] Daemon* daemon() noexcept override { return &backend; }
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

std::unique_ptr<DynamicBackend> make_adapter(BackendChoice choice, const BackendOptions& options,
                                             const std::optional<TableRuntime>& runtime) {
  const BackendEntry& entry = entry_of(choice);
  if (runtime) return std::make_unique<GpuBackend<TableRuntime>>(options, *runtime, entry.name);
  switch (choice) {
    case BackendChoice::daemon:
      return std::make_unique<DaemonBackend>(entry.kind, options, options.daemon);
    case BackendChoice::host: return std::make_unique<Adapter<Host>>(entry.kind, options);
    case BackendChoice::automatic: return std::make_unique<MissingBackend>("GPU");
    default: return std::make_unique<MissingBackend>(entry.name);
  }
}

}  // namespace gbp::registry
