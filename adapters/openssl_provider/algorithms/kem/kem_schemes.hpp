// The key encapsulation mechanisms that the provider offers. Each is a type of key and a TLS group.
#pragma once

#include <openssl/obj_mac.h>

#include <array>
#include <cstddef>

#include "gbp/ops/mlkem.hpp"
#include "glue/dispatch_table.hpp"
#include "keys/curve_functions.hpp"

namespace gbp::provider {

// A private key of any parameter set.
using MlKemSeed = Bytes<sizeof(mlkem::PrivateKey<768>), struct MlKemSeedTag>;

// The parameter by which a test gives an encapsulation its message. OpenSSL 3.0's headers lack it.
inline constexpr const char* message_parameter = "ikme";

// The classical part of a hybrid (draft-ietf-tls-ecdhe-mlkem).
struct HybridCurve {
  static constexpr std::size_t secret_size = 32;

  const CurveFunctions* functions;
  const char* group;
  std::size_t share_size;
  std::size_t private_size;  // Zero if OpenSSL has no encoding for the hybrid's private key.
  bool comes_first;          // The curve's part comes first in every key, share and secret.
};

inline constexpr HybridCurve with_x25519{&x25519_functions, SN_X25519, 32, 32, false};
inline constexpr HybridCurve with_p256{&ec_functions, SN_X9_62_prime256v1, 65, 0, true};

struct KemScheme {
  const char* name;
  const char* group;
  unsigned group_id;
  int set;
  const HybridCurve* curve;  // Null for ML-KEM alone.
  std::size_t public_size;
  std::size_t private_size;  // The size of the expanded form, or zero if it has no encoding.
  std::size_t ciphertext_size;
  std::size_t secret_size;

  template <int Set>
  static constexpr KemScheme of(const char* name, const char* group, unsigned group_id) {
    return {.name = name,
            .group = group,
            .group_id = group_id,
            .set = Set,
            .curve = nullptr,
            .public_size = sizeof(mlkem::PublicKey<Set>),
            .private_size = sizeof(mlkem::ExpandedKey<Set>),
            .ciphertext_size = sizeof(mlkem::Ciphertext<Set>),
            .secret_size = sizeof(mlkem::SharedSecret)};
  }

  static constexpr KemScheme hybrid(const char* name, unsigned group_id, const HybridCurve& curve) {
    KemScheme both = of<768>(name, name, group_id);
    both.curve = &curve;
    both.public_size += curve.share_size;
    both.private_size = curve.private_size == 0 ? 0 : both.private_size + curve.private_size;
    both.ciphertext_size += curve.share_size;
    both.secret_size += HybridCurve::secret_size;
    return both;
  }

  [[nodiscard]] constexpr bool is_hybrid() const noexcept { return curve != nullptr; }
  [[nodiscard]] constexpr int security_bits() const noexcept { return set / 4; }
};

inline constexpr std::array kem_schemes{
    KemScheme::of<512>("ML-KEM-512", "MLKEM512", 0x0200),
    KemScheme::of<768>("ML-KEM-768", "MLKEM768", 0x0201),
    KemScheme::of<1024>("ML-KEM-1024", "MLKEM1024", 0x0202),
    KemScheme::hybrid("SecP256r1MLKEM768", 0x11EB, with_p256),
    KemScheme::hybrid("X25519MLKEM768", 0x11EC, with_x25519),
};

// Calls visitor.template operator()<Set>() for a scheme's `set`.
auto with_set(int set, auto visitor) {
  switch (set) {
    case 512: return visitor.template operator()<512>();
    case 768: return visitor.template operator()<768>();
    default: return visitor.template operator()<1024>();
  }
}

// The default provider's functions for a scheme.
struct KemTables {
  DispatchTable keymgmt;
  DispatchTable kem;
};

// `scheme` is one of kem_schemes. Returns null if this OpenSSL lacks it.
const KemTables* default_kem(const Provider& provider, const KemScheme& scheme) noexcept;

// gbp's functions for a scheme.
DispatchTable kem_keymgmt_table(std::size_t index);
DispatchTable kem_table(const KemScheme& scheme);
extern const KeyConversion mlkem_conversion;

}  // namespace gbp::provider
