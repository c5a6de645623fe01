#include "devices/device.hpp"
#include "support/devices.hpp"
#include "support/host_kernels.hpp"

namespace gbp::provider {
namespace {

// The host back end stands in for a card, in tests.
template <class B>
class CpuDevice final : public DeviceOn<B> {};

#ifdef GBP_WITH_MULTIBUFFER
template <>
class CpuDevice<Multibuffer> final : public DeviceOn<Multibuffer, DeviceKind::cpu> {
 public:
  [[nodiscard]] bool serves(std::size_t operation) const noexcept override {
    // crypto_mb is not reliably faster than OpenSSL at that size.
    return Operations::Apply<Served>::all[operation] &&
           operation != Operations::index_of<rsa::Private<3072>>();
  }

 private:
  template <class... Op>
  struct Served {
    static constexpr std::array all{Multibuffer::runs<detail::KernelOf<Op>>...};
  };
};
#endif

}  // namespace

std::unique_ptr<Device> make_device(const Settings& settings) {
  return support::with_backend(
      name_of(settings.backend),
      [&]<detail::Runtime R>(const R& runtime) -> std::unique_ptr<Device> {
        return std::make_unique<GpuDevice<R>>(settings.devices, runtime);
      },
      []<class B>(std::type_identity<B>) -> std::unique_ptr<Device> {
        return std::make_unique<CpuDevice<B>>();
      });
}

std::unique_ptr<Device> make_secondary([[maybe_unused]] const Settings& settings) {
#ifdef GBP_WITH_MULTIBUFFER
  if (settings.backend == BackendChoice::automatic && Multibuffer::is_available()) {
    return std::make_unique<CpuDevice<Multibuffer>>();
  }
#endif
  return nullptr;
}

}  // namespace gbp::provider
