#include "machine.hpp"

#include <chrono>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <type_traits>

#include "gbp/any_backend.hpp"
#include "gbp/cards.hpp"
#include "relay.hpp"
#include "support/devices.hpp"
#include "support/host_kernels.hpp"

namespace gbp::daemon {
namespace {

// One of several back ends, behind one type, so that the relays are compiled once.
template <class... B>
class OneOf {
 public:
  template <class Chosen, class... Arguments>
  Chosen& make(const Arguments&... arguments) {
    auto made = std::make_shared<Chosen>(arguments...);
    owner_ = made;
    backend = AnyBackend<B...>{pointer<B>(made.get())...};
    return *made;
  }

  AnyBackend<B...> backend{static_cast<B*>(nullptr)...};

 private:
  template <class Wanted, class Chosen>
  static Wanted* pointer([[maybe_unused]] Chosen* chosen) {
    if constexpr (std::is_same_v<Wanted, Chosen>) return chosen;
    return nullptr;
  }

  std::shared_ptr<void> owner_;
};

using Backends = OneOf<
#ifdef GBP_WITH_CUDA
    Cards<CudaRuntime>,
#endif
#ifdef GBP_HIP_FROM_HERE
    Cards<detail::LoadedHip>,
#endif
#ifdef GBP_WITH_MULTIBUFFER
    Multibuffer,
#endif
    Host>;

template <Runtime R>
std::string start_cards(Backends& backends, const std::vector<int>& devices, const R& runtime) {
  auto& cards = backends.make<Cards<R>>(devices, runtime);
  if (const auto names = cards.start()) return std::string{R::name} + " (" + *names + ")";
  throw std::runtime_error{"no usable card: " + std::string{cards.last_error()}};
}

// Returns its description.
std::string start(Backends& backends, std::string_view name,
                  [[maybe_unused]] const std::vector<int>& devices) {
#ifdef GBP_WITH_CUDA
  if (name == Cuda::name) return start_cards(backends, devices, CudaRuntime{});
#endif
#ifdef GBP_HIP_FROM_HERE
  if (name == HipRuntime::name) return start_cards(backends, devices, support::hip_runtime());
#endif
#ifdef GBP_WITH_MULTIBUFFER
  if (name == Multibuffer::name) {
    backends.make<Multibuffer>();
    if (Multibuffer::is_available()) return std::string{name};
    throw std::runtime_error{"no usable device: " + std::string{Multibuffer::last_error()}};
  }
#endif
  if (name == Host::name) {
    backends.make<Host>();
    return std::string{name};
  }
  throw std::runtime_error{"this build has no " + std::string{name.empty() ? "GPU" : name} +
                           " back end"};
}

RelayOptions options_for(std::string_view backend) {
  // A short batch, as a client's share is twice that and the others may have to wait for it.
  if (backend == Host::name) return {.max_batch = 256};
  if (backend == "multibuffer")
    return {.max_batch = 1024, .streams = 2};  // so that requests gather
  // The deadline is what makes a card that hangs drop out. Clients keep a shorter one themselves.
  return {.deadline = std::chrono::seconds{5}};
}

}  // namespace

Machine start_machine(const std::string& backend, const std::vector<int>& devices) {
  const std::string_view name = backend == "auto" ? support::best_backend() : backend;
  const auto backends = std::make_shared<Backends>();
  return {start(*backends, name, devices), backends,
          wire::Catalogue::Apply<RelaysFor>::on(backends->backend, options_for(name))};
}

}  // namespace gbp::daemon
