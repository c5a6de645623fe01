// The algorithms that the provider offers in place of the default provider's. kem_schemes.hpp has
// those that it offers on any OpenSSL.
#pragma once

#include <openssl/core_dispatch.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "config/settings.hpp"
#include "glue/dispatch_table.hpp"

namespace gbp::provider {

class Provider;

// Each makes gbp's table from the default provider's table for the same algorithm.
DispatchTable x25519_keymgmt_table(const DispatchTable& defaults);
DispatchTable x25519_exchange_table(const DispatchTable& defaults);
DispatchTable x25519_kem_table(const DispatchTable& defaults);
DispatchTable ed25519_keymgmt_table(const DispatchTable& defaults);
DispatchTable ed25519_signature_table(const DispatchTable& defaults);
DispatchTable ec_keymgmt_table(const DispatchTable& defaults);
DispatchTable ecdh_table(const DispatchTable& defaults);
DispatchTable ecdsa_table(const DispatchTable& defaults);
DispatchTable ec_kem_table(const DispatchTable& defaults);
template <std::size_t Hash>
DispatchTable ecdsa_with_hash_table(const DispatchTable& defaults);
DispatchTable rsa_keymgmt_table(const DispatchTable& defaults);
DispatchTable rsa_pss_keymgmt_table(const DispatchTable& defaults);
DispatchTable rsa_signature_table(const DispatchTable& defaults);
template <int Set>
DispatchTable mldsa_keymgmt_table(const DispatchTable& defaults);
template <int Set>
DispatchTable mldsa_signature_table(const DispatchTable& defaults);
DispatchTable tls13_kdf_table(const DispatchTable& defaults);

// Indexes `algorithms`.
enum class AlgorithmId : std::uint8_t {
  x25519_keymgmt,
  x25519_exchange,
  ed25519_keymgmt,
  ed25519_signature,
  ec_keymgmt,
  ecdh,
  ecdsa,
  rsa_keymgmt,
  rsa_pss_keymgmt,
  rsa_signature,
  mldsa44_keymgmt,
  mldsa65_keymgmt,
  mldsa87_keymgmt,
  mldsa44_signature,
  mldsa65_signature,
  mldsa87_signature,
  tls13_kdf,
  x25519_kem,
  ec_kem,
  ecdsa_with_hash,  // the first of nine
};

struct EncodedKeyType;

// Between gbp's key of one type, as OpenSSL holds it, and the default provider's key inside it.
struct KeyConversion {
  void* (*wrap)(Provider& provider, const EncodedKeyType& type, void* owned);  // null for null
  void* (*unwrap)(const void* handle);

  template <class Key>
  static constexpr KeyConversion of() noexcept {
    return {[](Provider& provider, const EncodedKeyType& /*type*/, void* owned) -> void* {
              return Key::wrap({provider, owned});
            },
            [](const void* handle) { return Key::from(handle)->default_key().get(); }};
  }
};
extern const KeyConversion x25519_conversion;
extern const KeyConversion ed25519_conversion;
extern const KeyConversion ec_conversion;
extern const KeyConversion rsa_conversion;
extern const KeyConversion mldsa44_conversion;
extern const KeyConversion mldsa65_conversion;
extern const KeyConversion mldsa87_conversion;
extern const KeyConversion mlkem_conversion;

// A type of key that gbp reads and writes itself. Otherwise a decoded key would be the default
// provider's, and OpenSSL would copy it to gbp. It does not renew such a copy when the key changes,
// can lose an RSA-PSS key's restrictions in it, and cannot compare the parameters of most types
// between providers.
struct EncodedKeyType {
  std::string_view name;
  DispatchTable default_keys;
  DispatchTable own_keys;
  const KeyConversion* conversion;
};

struct Algorithm {
  int operation;
  std::string_view name;
  DispatchTable (*make_table)(const DispatchTable& defaults);
  Family family;
  const KeyConversion* conversion = nullptr;  // for key management
};

inline constexpr std::array algorithms{
    Algorithm{OSSL_OP_KEYMGMT, "X25519", &x25519_keymgmt_table, Family::x25519, &x25519_conversion},
    Algorithm{OSSL_OP_KEYEXCH, "X25519", &x25519_exchange_table, Family::x25519},
    Algorithm{OSSL_OP_KEYMGMT, "ED25519", &ed25519_keymgmt_table, Family::ed25519,
              &ed25519_conversion},
    Algorithm{OSSL_OP_SIGNATURE, "ED25519", &ed25519_signature_table, Family::ed25519},
    Algorithm{OSSL_OP_KEYMGMT, "EC", &ec_keymgmt_table, Family::p256, &ec_conversion},
    Algorithm{OSSL_OP_KEYEXCH, "ECDH", &ecdh_table, Family::p256},
    Algorithm{OSSL_OP_SIGNATURE, "ECDSA", &ecdsa_table, Family::p256},
    Algorithm{OSSL_OP_KEYMGMT, "RSA", &rsa_keymgmt_table, Family::rsa, &rsa_conversion},
    Algorithm{OSSL_OP_KEYMGMT, "RSA-PSS", &rsa_pss_keymgmt_table, Family::rsa, &rsa_conversion},
    Algorithm{OSSL_OP_SIGNATURE, "RSA", &rsa_signature_table, Family::rsa},
    Algorithm{OSSL_OP_KEYMGMT, "ML-DSA-44", &mldsa_keymgmt_table<44>, Family::mldsa,
              &mldsa44_conversion},
    Algorithm{OSSL_OP_KEYMGMT, "ML-DSA-65", &mldsa_keymgmt_table<65>, Family::mldsa,
              &mldsa65_conversion},
    Algorithm{OSSL_OP_KEYMGMT, "ML-DSA-87", &mldsa_keymgmt_table<87>, Family::mldsa,
              &mldsa87_conversion},
    Algorithm{OSSL_OP_SIGNATURE, "ML-DSA-44", &mldsa_signature_table<44>, Family::mldsa},
    Algorithm{OSSL_OP_SIGNATURE, "ML-DSA-65", &mldsa_signature_table<65>, Family::mldsa},
    Algorithm{OSSL_OP_SIGNATURE, "ML-DSA-87", &mldsa_signature_table<87>, Family::mldsa},
    Algorithm{OSSL_OP_KDF, "TLS13-KDF", &tls13_kdf_table, Family::kdf},
    Algorithm{OSSL_OP_KEM, "X25519", &x25519_kem_table, Family::x25519},
    Algorithm{OSSL_OP_KEM, "EC", &ec_kem_table, Family::p256},
    Algorithm{OSSL_OP_SIGNATURE, "ECDSA-SHA1", &ecdsa_with_hash_table<0>, Family::p256},
    Algorithm{OSSL_OP_SIGNATURE, "ECDSA-SHA2-224", &ecdsa_with_hash_table<1>, Family::p256},
    Algorithm{OSSL_OP_SIGNATURE, "ECDSA-SHA2-256", &ecdsa_with_hash_table<2>, Family::p256},
    Algorithm{OSSL_OP_SIGNATURE, "ECDSA-SHA2-384", &ecdsa_with_hash_table<3>, Family::p256},
    Algorithm{OSSL_OP_SIGNATURE, "ECDSA-SHA2-512", &ecdsa_with_hash_table<4>, Family::p256},
    Algorithm{OSSL_OP_SIGNATURE, "ECDSA-SHA3-224", &ecdsa_with_hash_table<5>, Family::p256},
    Algorithm{OSSL_OP_SIGNATURE, "ECDSA-SHA3-256", &ecdsa_with_hash_table<6>, Family::p256},
    Algorithm{OSSL_OP_SIGNATURE, "ECDSA-SHA3-384", &ecdsa_with_hash_table<7>, Family::p256},
    Algorithm{OSSL_OP_SIGNATURE, "ECDSA-SHA3-512", &ecdsa_with_hash_table<8>, Family::p256},
};

}  // namespace gbp::provider
