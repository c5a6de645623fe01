// TLS13-KDF. libssl makes a context for each of the 19 steps of a handshake and uses it once, so
// that use is made lean. Any other goes to the default provider.

#include <openssl/kdf.h>

#include <new>
#include <stdexcept>
#include <utility>

#include "gbp/detail/wiped.hpp"
#include "guard.hpp"
#include "key_schedule.hpp"
#include "provider.hpp"

namespace gbp::provider {
namespace {

class Tls13Kdf {
 public:
  static Tls13Kdf* create(Provider& provider) { return new Tls13Kdf{provider}; }

  static Tls13Kdf* copy(Tls13Kdf& self) {
    Context inner{EVP_KDF_CTX_dup(self.inner())};
    return inner ? new Tls13Kdf{self.provider_, std::move(inner)} : nullptr;
  }

  static void reset(void* context) noexcept {
    auto& self = *static_cast<Tls13Kdf*>(context);
    self.inner_.reset();
    self.has_step_ = false;
    detail::ct::wipe(self.step_.value);
  }

  static int derive(Tls13Kdf& self, unsigned char* out, std::size_t size,
                    const OSSL_PARAM* parameters) {
    const bool fresh = !self.inner_ && !self.has_step_;
    if (!fresh || out == nullptr || !self.step_.value.read(parameters, size)) {
      return EVP_KDF_derive(self.inner(), out, size, parameters);
    }
    self.has_step_ = true;
    self.step_.value.derive({out, size});
    return 1;
  }

  static int set_params(Tls13Kdf& self, const OSSL_PARAM* parameters) {
    return EVP_KDF_CTX_set_params(self.inner(), parameters);
  }

  static int get_params(Tls13Kdf& self, OSSL_PARAM* parameters) {
    return EVP_KDF_CTX_get_params(self.inner(), parameters);
  }

  template <auto Entry>
  static const OSSL_PARAM* list_params(void* /*context*/, void* provider_context) noexcept {
    const Provider& provider = Provider::from(provider_context);
    return provider.inner(AlgorithmId::tls13_kdf)[Entry](nullptr, provider.inner_context());
  }

 private:
  using Context = support::Handle<EVP_KDF_CTX, EVP_KDF_CTX_free>;

  explicit Tls13Kdf(Provider& provider, Context inner = {}) noexcept
      : provider_{provider}, inner_{std::move(inner)} {}

  // The default provider's context, as it would be had it done everything so far.
  EVP_KDF_CTX* inner() {
    if (inner_) return inner_.get();
    Context made{EVP_KDF_CTX_new(provider_.default_kdf())};
    if (!made) throw std::bad_alloc{};
    if (has_step_ && EVP_KDF_CTX_set_params(made.get(), step_.value.parameters().data()) != 1) {
      throw std::runtime_error{"the default provider refuses a key derivation's parameters"};
    }
    inner_ = std::move(made);
    return inner_.get();
  }

  Provider& provider_;
  Context inner_;
  bool has_step_ = false;
  detail::Wiped<KeyScheduleStep> step_;
};

}  // namespace

DispatchTable tls13_kdf_table(const DispatchTable& inner) {
  DispatchTable table;
  set_guarded<&Tls13Kdf::create>(table, kdf::newctx);
  if (inner[kdf::dupctx] != nullptr) set_guarded<&Tls13Kdf::copy>(table, kdf::dupctx);
  table.set(kdf::freectx, &delete_erased<Tls13Kdf>);
  table.set(kdf::reset, &Tls13Kdf::reset);
  set_guarded<&Tls13Kdf::derive>(table, kdf::derive);
  set_guarded<&Tls13Kdf::set_params>(table, kdf::set_ctx_params);
  set_guarded<&Tls13Kdf::get_params>(table, kdf::get_ctx_params);
  table.set(kdf::settable_ctx_params, &Tls13Kdf::list_params<kdf::settable_ctx_params>);
  table.set(kdf::gettable_ctx_params, &Tls13Kdf::list_params<kdf::gettable_ctx_params>);
  return table;
}

}  // namespace gbp::provider
