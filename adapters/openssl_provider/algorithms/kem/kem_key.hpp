// gbp's keys for ML-KEM and its hybrids.
#pragma once

#include <memory>
#include <optional>

#include "algorithms/kem/kem_schemes.hpp"
#include "glue/parameters.hpp"
#include "offload/offload.hpp"

namespace gbp::provider {

class Provider;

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

// Hands an Outcome's response to `take`, and returns whether it had one. Returns nothing if the
// caller must compute on the CPU.
template <class Response>
std::optional<bool> deliver(const std::optional<Result<Response>>& outcome, auto take) {
  if (!outcome) return std::nullopt;
  if (is_refusal(outcome->status())) return refuse(PROV_R_INVALID_KEY);
  if (!*outcome) return false;
  take(**outcome);
  return true;
}

}  // namespace gbp::provider
