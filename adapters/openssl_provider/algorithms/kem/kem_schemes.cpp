// Offers the KEMs. Unlike gbp's other algorithms they do not need the default provider's, so gbp
// adds them, and their TLS groups, to an OpenSSL that lacks them.

#include "algorithms/kem/kem_schemes.hpp"

#include <optional>

#include "context/provider.hpp"

namespace gbp::provider {
namespace {

// By index into kem_schemes.
using DefaultKems = std::array<std::optional<KemTables>, kem_schemes.size()>;

// These change which parts of a key the default provider keeps, and which it tests: see
// Terms::default_settings.
constexpr std::array mlkem_settings{"ml-kem.retain_seed", "ml-kem.prefer_seed",
                                    "ml-kem.import_pct_type"};

}  // namespace

void offer_kems(Provider& provider) {
  if (!provider.offload().settings().is_on(Family::mlkem)) return;
  auto& defaults = provider.add_state<DefaultKems>();
  for (std::size_t i = 0; i < kem_schemes.size(); ++i) {
    const KemScheme& scheme = kem_schemes.at(i);
    if (scheme.is_hybrid() && !scheme.curve->functions->exchange.is_bound()) continue;

    const OSSL_ALGORITHM* keys = provider.default_provider().find(OSSL_OP_KEYMGMT, scheme.name);
    const OSSL_ALGORITHM* kem = provider.default_provider().find(OSSL_OP_KEM, scheme.name);
    // An added scheme has no aliases, because for each new key libcrypto looks up every name of its
    // type under a global lock.
    const OSSL_ALGORITHM added{scheme.name, nullptr, nullptr, scheme.name};
    Terms terms{Family::mlkem};
    if (keys == nullptr || kem == nullptr) {
      keys = kem = &added;
      provider.offer(TlsGroup{scheme.group, scheme.name, scheme.group_id,
                              static_cast<unsigned>(scheme.security_bits())});
    } else {
      defaults.at(i) = {DispatchTable{keys->implementation}, DispatchTable{kem->implementation}};
      if (!scheme.is_hybrid()) terms = {Family::mlkem, &mlkem_conversion, mlkem_settings};
    }
    provider.offer(OSSL_OP_KEYMGMT, scheme.name, *keys, kem_keymgmt_table(i), terms);
    terms.conversion = nullptr;
    provider.offer(OSSL_OP_KEM, scheme.name, *kem, kem_table(scheme), terms);
  }
}

const KemTables* default_kem(const Provider& provider, const KemScheme& scheme) noexcept {
  const auto index = static_cast<std::size_t>(&scheme - kem_schemes.data());
  const std::optional<KemTables>& tables = provider.state<DefaultKems>()[index];
  return tables ? &*tables : nullptr;
}

}  // namespace gbp::provider
