// The algorithms that the provider offers in place of the default provider's. kem_schemes.hpp has
// those that it offers on any OpenSSL.
#pragma once

#include <openssl/core_dispatch.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "dispatch_table.hpp"
#include "settings.hpp"

namespace gbp::provider {

// Each makes gbp's table from the default provider's table for the same algorithm.
DispatchTable x25519_keymgmt_table(const DispatchTable& inner);
DispatchTable x25519_exchange_table(const DispatchTable& inner);
DispatchTable ed25519_keymgmt_table(const DispatchTable& inner);
DispatchTable ed25519_signature_table(const DispatchTable& inner);
DispatchTable ec_keymgmt_table(const DispatchTable& inner);
DispatchTable ecdh_table(const DispatchTable& inner);
DispatchTable ecdsa_table(const DispatchTable& inner);
DispatchTable rsa_keymgmt_table(const DispatchTable& inner);
DispatchTable rsa_pss_keymgmt_table(const DispatchTable& inner);
DispatchTable rsa_signature_table(const DispatchTable& inner);
template <int Set>
DispatchTable mldsa_keymgmt_table(const DispatchTable& inner);
template <int Set>
DispatchTable mldsa_signature_table(const DispatchTable& inner);
DispatchTable tls13_kdf_table(const DispatchTable& inner);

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
};

struct Algorithm {
  int operation;
  std::string_view name;
  DispatchTable (*make_table)(const DispatchTable& inner);
  Family family;
};

inline constexpr std::array algorithms{
    Algorithm{OSSL_OP_KEYMGMT, "X25519", &x25519_keymgmt_table, Family::x25519},
    Algorithm{OSSL_OP_KEYEXCH, "X25519", &x25519_exchange_table, Family::x25519},
    Algorithm{OSSL_OP_KEYMGMT, "ED25519", &ed25519_keymgmt_table, Family::ed25519},
    Algorithm{OSSL_OP_SIGNATURE, "ED25519", &ed25519_signature_table, Family::ed25519},
    Algorithm{OSSL_OP_KEYMGMT, "EC", &ec_keymgmt_table, Family::p256},
    Algorithm{OSSL_OP_KEYEXCH, "ECDH", &ecdh_table, Family::p256},
    Algorithm{OSSL_OP_SIGNATURE, "ECDSA", &ecdsa_table, Family::p256},
    Algorithm{OSSL_OP_KEYMGMT, "RSA", &rsa_keymgmt_table, Family::rsa},
    Algorithm{OSSL_OP_KEYMGMT, "RSA-PSS", &rsa_pss_keymgmt_table, Family::rsa},
    Algorithm{OSSL_OP_SIGNATURE, "RSA", &rsa_signature_table, Family::rsa},
    Algorithm{OSSL_OP_KEYMGMT, "ML-DSA-44", &mldsa_keymgmt_table<44>, Family::mldsa},
    Algorithm{OSSL_OP_KEYMGMT, "ML-DSA-65", &mldsa_keymgmt_table<65>, Family::mldsa},
    Algorithm{OSSL_OP_KEYMGMT, "ML-DSA-87", &mldsa_keymgmt_table<87>, Family::mldsa},
    Algorithm{OSSL_OP_SIGNATURE, "ML-DSA-44", &mldsa_signature_table<44>, Family::mldsa},
    Algorithm{OSSL_OP_SIGNATURE, "ML-DSA-65", &mldsa_signature_table<65>, Family::mldsa},
    Algorithm{OSSL_OP_SIGNATURE, "ML-DSA-87", &mldsa_signature_table<87>, Family::mldsa},
    Algorithm{OSSL_OP_KDF, "TLS13-KDF", &tls13_kdf_table, Family::kdf},
};

}  // namespace gbp::provider
