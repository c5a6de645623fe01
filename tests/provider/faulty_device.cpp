// The provider's own objects and this file make a module whose card fails on demand. With
// backend = host the card is a fake one, and otherwise the real one.

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <thread>
#include <type_traits>

#include "devices/backend.hpp"
#include "fake_runtime.hpp"
#include "faults.hpp"
#include "registry/adapters.hpp"

namespace gbp::test {
namespace {

constinit std::atomic<Fault> fault{Fault::none};
constinit std::atomic<bool> offers_secondary{false};

struct Allocations {
  std::mutex mutex{};
  std::map<void*, std::size_t> sizes{};
};
Allocations& allocations() { return detail::process_wide<Allocations>().get(); }

void wait_out(Fault which) {
  while (fault == which) std::this_thread::sleep_for(std::chrono::milliseconds{1});
}

template <detail::Runtime R>
struct Faulty : R {
  Outcome start(int device, DeviceInfo& info) {
    if (fault == Fault::no_driver) return {Status::no_device, "the driver is gone"};
    if (fault == Fault::no_card) return {Status::no_device, "the card is gone"};
    if (fault == Fault::slow_start) std::this_thread::sleep_for(std::chrono::seconds{3});
    return R::start(device, info);
  }

  Outcome allocate(std::size_t size, void*& address) const {
    const Outcome outcome = R::allocate(size, address);
    const std::lock_guard lock{allocations().mutex};
    if (outcome) allocations().sizes[address] = size;
    return outcome;
  }

  void release(void* address) const {
    {
      const std::lock_guard lock{allocations().mutex};
      allocations().sizes.erase(address);
    }
    R::release(address);
  }

  Outcome pin(void* host, std::size_t size, void*& mapped) const {
    if (fault == Fault::no_pinned_memory) return {Status::no_resources, "none is left"};
    return R::pin(host, size, mapped);
  }

  // A batch that is lost or fails never stores its completion word.
  Outcome store(void* mapped, std::uint32_t value, Stream stream) const {
    if (fault == Fault::lost_batches || fault == Fault::failed_batches) return {};
    return R::store(mapped, value, stream);
  }

  Outcome reached(Stream stream) const {
    if (fault == Fault::lost_batches) return {Status::pending};
    const Outcome outcome = R::reached(stream);
    if (outcome && fault == Fault::failed_batches) return {Status::device_error, "it fell over"};
    return outcome;
  }

  Outcome synchronize(Stream stream) const {
    wait_out(Fault::lost_batches);
    return R::synchronize(stream);
  }

  // The batches that it spoils are run in place, where the host can reach them.
  template <class K>
  Outcome launch(const Batch& batch, Shape shape, const DeviceInfo& info, Stream stream) const {
    wait_out(Fault::blocked_driver);
    if (fault == Fault::wrong_arithmetic) spoil(batch.in, 1);
    if constexpr (std::is_same_v<K, detail::KernelOf<rsa::Private<2048>>>) {
      using Key = detail::pkcs1::PrivateKey<2048>;
      if (Fault armed = Fault::one_wrong_rsa_key;
          fault.compare_exchange_strong(armed, Fault::none)) {
        spoil(batch.input_arena, offsetof(Key, halves) + offsetof(Key::Half, exponent) + 1);
      }
    }
    return R::template launch<K>(batch, shape, info, stream);
  }

  static void spoil(const void* records, std::size_t offset) {
    static_cast<std::byte*>(const_cast<void*>(records))[offset] ^= std::byte{0x10};
  }
};

using registry::BackendOptions;
using registry::kernel_id;
using registry::KernelId;

// A base class, so that the card outlives the back end that uses it.
struct OwnsFakeCard {
  FakeCard card;
};

class FakeBackend final : OwnsFakeCard, public registry::GpuBackend<Faulty<QuickFakeRuntime>> {
 public:
  explicit FakeBackend(const BackendOptions& options) : GpuBackend{options, {{{&card}}}} {}

 protected:
  registry::OpenedChannel open_channel(KernelId kernel, const ChannelOptions& options) override {
    const bool is_hybrid = kernel == kernel_id<detail::KernelOf<x25519mlkem768::Encaps>>;
    if (is_hybrid && fault == Fault::no_hybrid) return Status::unsupported;
    return GpuBackend::open_channel(kernel, options);
  }
};

class SecondaryHost final : public registry::Adapter<Host> {
 public:
  explicit SecondaryHost(const BackendOptions& options)
      : Adapter{registry::BackendKind::cpu, options, HostOptions{.threads = 1}} {}

  [[nodiscard]] std::string name() override { return "secondary"; }
  [[nodiscard]] bool runs(KernelId kernel) const noexcept override {
    return detail::ShippedOperations::names.at(kernel).starts_with("x25519_");
  }
};

}  // namespace

GBP_EXPORT void gbp_test_offer_secondary(bool offered) { offers_secondary = offered; }

GBP_EXPORT void gbp_test_inject(Fault injected) { fault = injected; }

GBP_EXPORT std::size_t gbp_test_card_bytes() {
  const std::lock_guard lock{allocations().mutex};
  std::size_t bytes = 0;
  for (const auto& [address, size] : allocations().sizes) bytes += size;
  return bytes;
}

}  // namespace gbp::test

namespace gbp::provider {

std::unique_ptr<DynamicBackend> make_in_process(const Settings& settings) {
  using RealCard = test::Faulty<registry::TableRuntime>;
  const registry::BackendOptions options = backend_options(settings);
  const auto cuda = registry::gpu_runtime(registry::BackendChoice::cuda, options);
  if (cuda && settings.backend == BackendChoice::cuda) {
    return std::make_unique<registry::GpuBackend<RealCard>>(options, RealCard{*cuda}, "cuda");
  }
  return std::make_unique<test::FakeBackend>(options);
}

std::unique_ptr<DynamicBackend> make_secondary(const Settings& settings) {
  if (!test::offers_secondary) return nullptr;
  return std::make_unique<test::SecondaryHost>(backend_options(settings));
}

}  // namespace gbp::provider
