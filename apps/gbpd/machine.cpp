#include "machine.hpp"

#include <chrono>
#include <stdexcept>
#include <utility>

#include "gbp/any_backend.hpp"
#include "relay.hpp"
#include "support/host_kernels.hpp"

#ifdef GBP_WITH_CUDA
#include "gbp/cards.hpp"
#include "gbp/cuda.hpp"
#endif

namespace gbp::daemon {
namespace {

#ifdef GBP_WITH_CUDA
struct Backends {
  Backends(bool on_host, const std::vector<int>& devices)
      : cards{devices}, chosen{on_host ? &host : nullptr, on_host ? nullptr : &cards} {}

  std::string start_cards() {
    if (const auto names = cards.start()) return "cuda (" + *names + ")";
    throw std::runtime_error{"no usable card: " + std::string{cards.last_error()}};
  }

  Host host;
  Cards<CudaRuntime> cards;
  AnyBackend<Host, Cards<CudaRuntime>> chosen;
};
#else
struct Backends {
  Backends(bool /*on_host*/, const std::vector<int>& /*devices*/) {}

  static std::string start_cards() { throw std::runtime_error{"this build has no GPU back end"}; }

  Host chosen;
};
#endif

// A short batch, as a client's share is twice that and the others may have to wait for it.
constexpr RelayOptions for_host{.max_batch = 256};
// The deadline is what makes a card that hangs drop out. Clients keep a shorter one themselves.
constexpr RelayOptions for_cards{.deadline = std::chrono::seconds{5}};

}  // namespace

Machine start_machine(const std::string& backend, const std::vector<int>& devices) {
  const bool on_host = backend == Host::name;
  const auto backends = std::make_shared<Backends>(on_host, devices);
  return {on_host ? backend : backends->start_cards(), backends,
          wire::Catalogue::Apply<RelaysFor>::on(backends->chosen, on_host ? for_host : for_cards)};
}

}  // namespace gbp::daemon
