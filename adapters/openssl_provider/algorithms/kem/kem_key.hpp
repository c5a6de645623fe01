// The key encapsulation mechanisms that the provider offers, ML-KEM and its hybrids, and their
// keys. Each is a type of key and a TLS group.
#pragma once

#include <openssl/obj_mac.h>

#include <array>
#include <cstddef>
#include <memory>
#include <optional>

#include "gbp/ops/mlkem.hpp"
#include "glue/dispatch_table.hpp"
#include "glue/parameters.hpp"
#include "keys/curve_functions.hpp"
#include "offload/offload.hpp"

namespace gbp::provider {

// A private key of any parameter set.
using MlKemSeed = Bytes<sizeof(mlkem::PrivateKey<768>), struct MlKemSeedTag>;

// The parameter by which a test gives an encapsulation its message. OpenSSL 3.0's headers lack it.
inline constexpr const char* message_parameter = "ikme";

// The classical part of a hybrid (draft-ietf-tls-ecdhe-mlkem).
struct HybridCurve {
  const CurveFunctions* functions;
  const char* group;
  std::size_t share_size;
  std::size_t secret_size;
  std::size_t private_size;  // Zero if OpenSSL has no encoding for the hybrid's private key.
  bool comes_first;          // The curve's part comes first in every key, share and secret.
};

inline constexpr HybridCurve with_x25519{&x25519_functions, SN_X25519, 32, 32, 32, false};
inline constexpr HybridCurve with_p256{&ec_functions, SN_X9_62_prime256v1, 65, 32, 0, true};
inline constexpr HybridCurve with_p384{&ec_functions, SN_secp384r1, 97, 48, 0, true};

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

  template <int Set>
  static constexpr KemScheme hybrid(const char* name, unsigned group_id, const HybridCurve& curve) {
    KemScheme both = of<Set>(name, name, group_id);
    both.curve = &curve;
    both.public_size += curve.share_size;
    both.private_size = curve.private_size == 0 ? 0 : both.private_size + curve.private_size;
    both.ciphertext_size += curve.share_size;
    both.secret_size += curve.secret_size;
    return both;
  }

  [[nodiscard]] constexpr bool is_hybrid() const noexcept { return curve != nullptr; }
  [[nodiscard]] constexpr int security_bits() const noexcept { return set / 4; }
};

inline constexpr std::array kem_schemes{
    KemScheme::of<512>("ML-KEM-512", "MLKEM512", 0x0200),
    KemScheme::of<768>("ML-KEM-768", "MLKEM768", 0x0201),
    KemScheme::of<1024>("ML-KEM-1024", "MLKEM1024", 0x0202),
    KemScheme::hybrid<768>("SecP256r1MLKEM768", 0x11EB, with_p256),
    KemScheme::hybrid<768>("X25519MLKEM768", 0x11EC, with_x25519),
    KemScheme::hybrid<1024>("SecP384r1MLKEM1024", 0x11ED, with_p384),
};

// The default provider's functions for a scheme.
struct KemTables {
  DispatchTable keymgmt;
  DispatchTable kem;
};

// `scheme` is one of kem_schemes. Returns null if this OpenSSL lacks it.
const KemTables* default_kem(const Provider& provider, const KemScheme& scheme) noexcept;

// gbp's key management for a scheme.
DispatchTable kem_keymgmt_table(std::size_t index);
extern const KeyConversion mlkem_conversion;

// A key that has passed its checks. It never changes, so threads may share it. Each span has the
// size that its scheme gives. When a member returns false, the reason is in OpenSSL's error queue.
class KemKey {
 public:
  KemKey() = default;
  KemKey(const KemKey&) = delete;
  KemKey& operator=(const KemKey&) = delete;
  virtual ~KemKey() = default;

  [[nodiscard]] virtual ByteView public_key() const noexcept = 0;
  [[nodiscard]] virtual bool is_private() const noexcept = 0;
  // The result is empty if the key has no seed.
  [[nodiscard]] virtual ByteView seed() const noexcept = 0;

  // Returns the same key as the default provider holds it, or null for a hybrid and before OpenSSL
  // 3.5.
  [[nodiscard]] virtual void* default_key() const { return nullptr; }

  // Uses fresh randomness if `message` is null, which it must be for a hybrid. May pause.
  [[nodiscard]] virtual bool encapsulate(const mlkem::Randomness* message, MutableBytes ciphertext,
                                         MutableBytes secret, Caller caller) const = 0;

  // The rest require is_private().
  virtual void write_private(MutableBytes expanded) const = 0;
  // Whether its public key is that of its private key.
  [[nodiscard]] virtual bool is_consistent() const = 0;
  // May pause.
  [[nodiscard]] virtual bool decapsulate(ByteView ciphertext, MutableBytes secret) const = 0;
};

using SharedKemKey = std::shared_ptr<const KemKey>;

// The encodings of one key. Each is empty or has the right size, and not all are empty.
struct KemEncodings {
  ByteView seed{};
  ByteView private_key{};
  ByteView public_key{};
};

// Each returns null on failure, with the reason in OpenSSL's error queue. Generating may pause.
SharedKemKey generate_mlkem(Provider& provider, int set, const MlKemSeed* seed = nullptr);
SharedKemKey import_mlkem(Provider& provider, int set, const KemEncodings& given);
SharedKemKey generate_hybrid(Provider& provider, const KemScheme& scheme);
SharedKemKey import_hybrid(Provider& provider, const KemScheme& scheme, const KemEncodings& given);

// OpenSSL's handle for a key. It is blank until it is given one, which happens at most once.
struct KemKeyHandle {
  Provider& provider;
  const KemScheme& scheme;
  SharedKemKey key{};
};

// Hands an OffloadResult's response to `take`, and returns whether it had one. Returns nothing if
// the caller must compute on the CPU.
template <class Response>
std::optional<bool> deliver(const std::optional<Result<Response>>& outcome, auto take) {
  if (!outcome) return std::nullopt;
  if (is_refusal(outcome->status())) return refuse(PROV_R_INVALID_KEY);
  if (!*outcome) return false;
  take(**outcome);
  return true;
}

}  // namespace gbp::provider
