#include "device.hpp"
#include "support/host_kernels.hpp"

#ifdef GBP_WITH_CUDA
#include "gbp/cuda.hpp"
#endif

namespace gbp::provider {
namespace {

class HostDevice final : public Device {
 public:
  Opened open(std::size_t operation, const ChannelOptions& options) override {
    return OpenByIndex<Host>::open(host_, operation, options);
  }
  [[nodiscard]] std::string name() override { return std::string{Host::name}; }

 private:
  Host host_;
};

}  // namespace

std::unique_ptr<Device> make_device(const Settings& settings) {
  if (settings.backend == BackendChoice::host) return std::make_unique<HostDevice>();
#ifdef GBP_WITH_CUDA
  if (settings.backend == BackendChoice::automatic || settings.backend == BackendChoice::cuda) {
    return std::make_unique<GpuDevice<CudaRuntime>>(settings.devices);
  }
#endif
  return nullptr;
}

}  // namespace gbp::provider
