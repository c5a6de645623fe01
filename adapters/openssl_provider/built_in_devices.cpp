#include "device.hpp"
#include "support/devices.hpp"
#include "support/host_kernels.hpp"

namespace gbp::provider {
namespace {

template <class B>
class CpuDevice;

template <>
class CpuDevice<Host> final : public Device {
 public:
  Opened open(std::size_t operation, const ChannelOptions& options) override {
    return OpenByIndex<Host>::open(host_, operation, options);
  }
  [[nodiscard]] std::string name() override { return std::string{Host::name}; }

 private:
  Host host_;
};

#ifdef GBP_WITH_MULTIBUFFER
template <>
class CpuDevice<Multibuffer> final : public Device {
 public:
  Opened open(std::size_t operation, const ChannelOptions& options) override {
    return OpenByIndex<Multibuffer>::open(backend_, operation, options);
  }
  [[nodiscard]] std::string name() override { return std::string{Multibuffer::name}; }
  [[nodiscard]] std::string_view last_error() const noexcept override {
    return Multibuffer::last_error();
  }
  [[nodiscard]] Place place() const noexcept override { return Place::cpu; }
  [[nodiscard]] bool serves(std::size_t operation) const noexcept override {
    // crypto_mb is no faster than OpenSSL at that size.
    return Operations::Apply<Served>::all[operation] &&
           operation != Operations::index_of<rsa::Private<3072>>();
  }

 private:
  template <class... Op>
  struct Served {
    static constexpr std::array all{Multibuffer::runs<detail::KernelOf<Op>>...};
  };

  Multibuffer backend_;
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

std::unique_ptr<Device> make_reserve([[maybe_unused]] const Settings& settings) {
#ifdef GBP_WITH_MULTIBUFFER
  if (settings.backend == BackendChoice::automatic && Multibuffer::is_available()) {
    return std::make_unique<CpuDevice<Multibuffer>>();
  }
#endif
  return nullptr;
}

}  // namespace gbp::provider
