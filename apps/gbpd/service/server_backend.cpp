#include "service/server_backend.hpp"
#include "support/card_names.hpp"

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <stdexcept>
#include <type_traits>

#include "gbp/any_backend.hpp"
#include "gbp/cards.hpp"
#include "service/operation_service.hpp"
#include "support/devices.hpp"
#include "support/host_kernels.hpp"

namespace gbp::daemon {
namespace {

// One of several back ends, behind one type, so that the services are compiled once.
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

using Backends = support::BuiltBackends<OneOf>;

struct Started {
  std::string description;
  ServiceOptions options;
};

template <detail::Runtime R>
Started start_cards(Backends& backends, const std::vector<int>& devices, const R& runtime) {
  auto& cards = backends.make<Cards<Gpu<R>>>(devices, runtime);
  const auto names = support::start_and_name(cards);
  if (!names) throw std::runtime_error{"no usable card: " + std::string{cards.last_error()}};
  // The deadline is what makes a card that hangs drop out. Clients keep a shorter one themselves.
  return {*names, {.deadline = std::chrono::seconds{5}}};
}

template <class B>
Started start_on_cpu(Backends& backends) {
  backends.make<B>();
  // Few streams, so that requests gather. A share of four batches keeps a full one waiting.
  ServiceOptions options{.streams = 2, .batches_in_share = 4};
  const unsigned cores = detail::usable_cores();
  if constexpr (std::is_same_v<B, Host>) {
    options.max_batch = std::min(256U, 16 * cores);
    options.slow_batch = cores;
  } else {
    if (!B::is_available()) {
      throw std::runtime_error{"no usable device: " + std::string{B::last_error()}};
    }
    options.max_batch = std::min(1024U, 128 * cores);
    options.slow_batch = 8 * cores;  // each core computes eight items at once
  }
  return {std::string{B::name}, options};
}

}  // namespace

ServerBackend start_backend(const std::string& backend, const std::vector<int>& devices) {
  const auto backends = std::make_shared<Backends>();
  const std::optional<Started> started = support::with_backend(
      backend,
      [&](const auto& runtime) { return std::optional{start_cards(*backends, devices, runtime)}; },
      [&]<class B>(std::type_identity<B>) { return std::optional{start_on_cpu<B>(*backends)}; });
  if (!started) {
    throw std::runtime_error{"this build has no " + (backend == "auto" ? "GPU" : backend) +
                             " back end"};
  }
  return {started->description, backends,
          wire::Catalogue::Apply<ServicesFor>::on(backends->backend, started->options)};
}

}  // namespace gbp::daemon
