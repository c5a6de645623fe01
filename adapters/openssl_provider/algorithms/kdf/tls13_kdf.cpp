// TLS13-KDF. libssl makes a context for each of the 19 steps of a handshake, and uses it once. gbp
// does such a first use itself, without the default provider's look-ups and allocations, and
// forwards any other.

#include <new>
#include <optional>
#include <stdexcept>
#include <utility>

#include "algorithms/kdf/key_schedule.hpp"
#include "context/provider.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "glue/guard.hpp"
#include "keys/default_object.hpp"

namespace gbp::provider {
namespace {

constinit const Algorithm tls13_kdf{OSSL_OP_KDF, "TLS13-KDF"};

class Tls13Kdf {
 public:
  static Tls13Kdf* create(Provider& provider) { return new Tls13Kdf{provider}; }

  static Tls13Kdf* copy(Tls13Kdf& self) {
    return new Tls13Kdf{self.provider_, self.default_object()};
  }

  static void reset(void* context) noexcept {
    auto& self = *static_cast<Tls13Kdf*>(context);
    self.default_object_.reset();
    self.has_step_ = false;
    detail::ct::wipe(self.step_.value);
  }

  static int derive(Tls13Kdf& self, unsigned char* out, std::size_t size,
                    const OSSL_PARAM* parameters) {
    const bool fresh = !self.default_object_ && !self.has_step_;
    if (!fresh || out == nullptr || !self.step_.value.read(parameters, size)) {
      return self.default_object().forward(kdf::derive, out, size, parameters);
    }
    self.has_step_ = true;
    self.step_.value.derive({out, size});
    return 1;
  }

  static int set_params(Tls13Kdf& self, const OSSL_PARAM* parameters) {
    return self.default_object().forward(kdf::set_ctx_params, parameters);
  }

  static int get_params(Tls13Kdf& self, OSSL_PARAM* parameters) {
    return self.default_object().forward(kdf::get_ctx_params, parameters);
  }

  template <auto Entry>
  static const OSSL_PARAM* list_params(void* /*context*/, void* provider_context) noexcept {
    const Provider& provider = Provider::from(provider_context);
    return tls13_kdf.default_table()[Entry](nullptr, provider.listing_context());
  }

 private:
  using Context = DefaultObject<tls13_kdf, kdf::freectx, kdf::dupctx>;

  explicit Tls13Kdf(Provider& provider) noexcept : provider_{provider} {}
  Tls13Kdf(Provider& provider, const Context& context)
      : provider_{provider}, default_object_{context} {}

  // Returns the default provider's context, in the state it would have if it had done all so far.
  const Context& default_object() {
    if (default_object_) return *default_object_;
    Context made = Context::make(provider_, kdf::newctx);
    if (made.get() == nullptr) throw std::bad_alloc{};
    if (has_step_ && made.forward(kdf::set_ctx_params, step_.value.parameters().data()) != 1) {
      throw std::runtime_error{"the default provider refuses a key derivation's parameters"};
    }
    return default_object_.emplace(std::move(made));
  }

  Provider& provider_;
  std::optional<Context> default_object_;
  bool has_step_ = false;
  detail::Wiped<KeyScheduleStep> step_;
};

DispatchTable tls13_kdf_table(const DispatchTable& defaults) {
  DispatchTable table;
  set_guarded<&Tls13Kdf::create>(table, kdf::newctx);
  if (defaults[kdf::dupctx] != nullptr) set_guarded<&Tls13Kdf::copy>(table, kdf::dupctx);
  table.set(kdf::freectx, &delete_erased<Tls13Kdf>);
  table.set(kdf::reset, &Tls13Kdf::reset);
  set_guarded<&Tls13Kdf::derive>(table, kdf::derive);
  set_guarded<&Tls13Kdf::set_params>(table, kdf::set_ctx_params);
  set_guarded<&Tls13Kdf::get_params>(table, kdf::get_ctx_params);
  table.set(kdf::settable_ctx_params, &Tls13Kdf::list_params<kdf::settable_ctx_params>);
  table.set(kdf::gettable_ctx_params, &Tls13Kdf::list_params<kdf::gettable_ctx_params>);
  return table;
}

}  // namespace

void offer_tls13_kdf(Provider& provider) {
  provider.offer(tls13_kdf, &tls13_kdf_table, {Family::kdf});
}

}  // namespace gbp::provider
