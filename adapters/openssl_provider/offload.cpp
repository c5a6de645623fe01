#include "offload.hpp"

#include <openssl/err.h>

#include <algorithm>
#include <new>
#include <utility>

#include "backends.hpp"
#include "exit_list.hpp"
#include "gbp/detail/log.hpp"
#include "gbp/dispatcher.hpp"
#include "gbp/ops/builtin.hpp"
#include "pause.hpp"

namespace gbp::provider {
namespace {

using Operations = detail::BuiltinOperations;

// A server's master process, or a short command, makes a few keys or signatures and should not open
// the card for them.
constexpr unsigned uses_before_stocking = 32;

template <class Op>
Options options_for(const Settings& settings) {
  Options options;
  // An idle process keeps the first worker's channels, so these sizes set what it pins.
  options.max_batch = 2048;
  options.streams = 6;
  options.workers = std::clamp(detail::usable_cores() / 2, 1U, 8U);  // the server needs the rest
  options.arena_bytes = 256U << 10;  // about 2,000 of the messages that a handshake signs
  if constexpr (Op::name.starts_with("rsa")) {  // its items are large, and share their keys
    options.max_batch = Op::largest_batch / 4;
    options.arena_bytes = 64U << 10;
  }
  // Each item pins 1 to 5 KiB.
  if (Op::name.find("mlkem") != std::string_view::npos) options.max_batch = 256;
  // Half of the stock must last through a refill, and nonces go several times as fast as keys.
  if (Op::dependency == Dependency::partial) options.stock = 32768;
  if (settings.backend == BackendChoice::host) options.stock = 64;
  if (!settings.precompute) options.stock = 0;
  options.cpu_after_fork = false;  // OpenSSL's own code is the faster CPU path
  return options;
}

template <class... Op>
struct Dispatchers : Dispatcher<Op, Backends>... {
  Dispatchers(Backends& backends, const Settings& settings)
      : Dispatcher<Op, Backends>{backends, options_for<Op>(settings)}... {}

  // Ends all work on the back end. Later operations find it failed.
  void close() { (Dispatcher<Op, Backends>::close(), ...); }
};

// Asking again would only add a pause to every request.
bool is_lasting(Status failure) noexcept {
  return failure == Status::no_device || failure == Status::unsupported ||
         failure == Status::forked || failure == Status::self_test_failed;
}

}  // namespace

struct Offload::Machinery {
  explicit Machinery(const Settings& settings)
      : backends{settings.backend, &ExitList::driver_may_have_started},
        dispatchers{backends, settings} {}

  Backends backends;
  Operations::Apply<Dispatchers> dispatchers;
};

Offload::Offload(const Settings& settings)
    : settings_{settings},
      statistics_{Operations::names},
      machinery_{std::make_unique<Machinery>(settings)} {}

Offload::~Offload() { ExitList::remove(this); }

std::string Offload::backend() const { return machinery_->backends.description(); }

template <class Op>
Outcome<Op> Offload::run(typename Op::Request&& request) {
  const bool stocked = Op::dependency != Dependency::full && settings_.precompute;
  auto result = attempt<Op>(request, stocked);
  // Any other kind of request wipes itself.
  if constexpr (std::is_trivially_copyable_v<typename Op::Request>) wipe_secrets(request, Op{});
  if (result && (*result || is_refusal(result->status()))) {
    statistics_.count(Operations::index_of<Op>(), stocked ? Path::stock : Path::backend);
  } else if (!result || falls_back(result->status())) {
    result.reset();
    statistics_.count(Operations::index_of<Op>(), Path::cpu);
  }
  return result;
}

// Nothing if the settings keep this request from the back end. Inlined for Waiter::await's reason.
template <class Op>
[[gnu::always_inline]] inline Outcome<Op> Offload::attempt(typename Op::Request& request,
                                                           bool stocked) try {
  if (!takes_requests() && !(stocked && takes_from_stock())) return std::nullopt;
  Dispatcher<Op, Backends>& dispatcher = machinery_->dispatchers;
  if (const Status health = dispatcher.health(); is_lasting(health)) return health;
  arrange_close_at_exit();

  const bool always = settings_.offload == OffloadChoice::always;
  if constexpr (Op::dependency != Dependency::full) {
    if (stocked) {
      auto result = dispatcher.from_stock(request);
      if (result.status() != Status::out_of_stock) return result;
      if (!always) return std::nullopt;
    }
  }
  if (Waiter* waiter = Waiter::of(ASYNC_get_current_job())) {
    return waiter->await<Op>(dispatcher, std::move(request));
  }
  if (always) return dispatcher.call(std::move(request));
  return std::nullopt;
} catch (const std::bad_alloc&) {
  return Status::no_resources;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a type
#define GBP_OFFLOADS(Op) template Outcome<Op> Offload::run<Op>(Op::Request&&)
GBP_OFFLOADS(x25519::Keygen);
GBP_OFFLOADS(x25519::Derive);
GBP_OFFLOADS(ed25519::Keygen);
GBP_OFFLOADS(ed25519::Sign);
GBP_OFFLOADS(ed25519::Verify);
GBP_OFFLOADS(p256::Keygen);
GBP_OFFLOADS(p256::Sign);
GBP_OFFLOADS(p256::SignOnline);
GBP_OFFLOADS(p256::Verify);
GBP_OFFLOADS(p256::Derive);
GBP_OFFLOADS(rsa::Private<2048>);
GBP_OFFLOADS(rsa::Private<3072>);
GBP_OFFLOADS(rsa::Private<4096>);
GBP_OFFLOADS(mlkem::Keygen<512>);
GBP_OFFLOADS(mlkem::KeygenFromSeed<512>);
GBP_OFFLOADS(mlkem::Encaps<512>);
GBP_OFFLOADS(mlkem::Decaps<512>);
GBP_OFFLOADS(mlkem::DecapsExpanded<512>);
GBP_OFFLOADS(mlkem::Keygen<768>);
GBP_OFFLOADS(mlkem::KeygenFromSeed<768>);
GBP_OFFLOADS(mlkem::Encaps<768>);
GBP_OFFLOADS(mlkem::Decaps<768>);
GBP_OFFLOADS(mlkem::DecapsExpanded<768>);
GBP_OFFLOADS(mlkem::Keygen<1024>);
GBP_OFFLOADS(mlkem::KeygenFromSeed<1024>);
GBP_OFFLOADS(mlkem::Encaps<1024>);
GBP_OFFLOADS(mlkem::Decaps<1024>);
GBP_OFFLOADS(mlkem::DecapsExpanded<1024>);
GBP_OFFLOADS(x25519mlkem768::Encaps);
#undef GBP_OFFLOADS

template <class Op>
bool Offload::has_given_up() const noexcept {
  const Dispatcher<Op, Backends>& dispatcher = machinery_->dispatchers;
  return is_lasting(dispatcher.health());
}

template bool Offload::has_given_up<ed25519::Sign>() const noexcept;

bool Offload::is_off() const noexcept {
  return settings_.backend == BackendChoice::none || settings_.offload == OffloadChoice::never;
}

bool Offload::takes_requests() const noexcept {
  return !is_off() &&
         (settings_.offload == OffloadChoice::always || ASYNC_get_current_job() != nullptr);
}

// For a caller that cannot pause.
bool Offload::takes_from_stock() {
  if (is_off()) return false;
  auto& asked = process_.get().asked_outside_jobs;
  return asked.load(std::memory_order_relaxed) >= uses_before_stocking ||
         asked.fetch_add(1, std::memory_order_relaxed) >= uses_before_stocking;
}

void Offload::count_on_cpu(std::string_view operation) {
  const auto& names = Operations::names;
  const auto index = std::ranges::find(names, operation) - names.begin();
  statistics_.count(static_cast<std::size_t>(index), Path::cpu);
}

// Says each cause once. Errors are raised here, after the last pause, because all of a thread's
// jobs share one error queue.
bool Offload::falls_back(Status failure) {
  const std::uint32_t cause = 1U << static_cast<unsigned>(failure);
  auto& reported = process_.get().reported;
  if (failure != Status::shut_down && (reported.load(std::memory_order_relaxed) & cause) == 0 &&
      (reported.fetch_or(cause) & cause) == 0) {
    detail::log_line(machinery_->backends.explain(failure),
                     settings_.fallback ? "; using the CPU" : "; failing, as fallback = no");
  }
  if (!settings_.fallback) {
    ERR_raise_data(ERR_LIB_PROV, ERR_R_OPERATION_FAIL, "gbp: %s",
                   machinery_->backends.explain(failure).c_str());
  }
  return settings_.fallback;
}

void Offload::arrange_close_at_exit() {
  auto& arranged = process_.get().closes_at_exit;
  if (!arranged.load(std::memory_order_relaxed) && !arranged.exchange(true)) {
    ExitList::add(this, [this] { machinery_->dispatchers.close(); });
  }
}

}  // namespace gbp::provider
