// P-256: key generation, ECDH and ECDSA (FIPS 186-5, SP 800-56A).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "gbp/concepts.hpp"
#include "gbp/crypto/ec/nist/ecdsa.hpp"
#include "gbp/detail/device_span/record_layout.hpp"
#include "gbp/detail/os/wipe_stack.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "gbp/ops/detail/facts.hpp"
#include "gbp/ops/detail/kat/p256.hpp"

namespace gbp::p256 {

// What ECDSA signs of a hash of any length: its first 32 bytes, or all of a shorter one, with zeros
// in front.
inline Digest to_digest(std::span<const std::uint8_t> hash) noexcept {
  Digest digest{};
  const std::size_t size = std::min(hash.size(), digest.size());
  std::ranges::copy_backward(hash.first(size), digest.end());
  return digest;
}

// All of a public key's validation. Derive and Verify do this themselves.
inline bool is_valid(const PublicKey& key) noexcept {
  return detail::nistp256::decode(key).on_curve;
}

// A private key, checked and converted once for any number of signatures. Every copy wipes itself.
class SigningKey {
 public:
  // Holds no key: signing with it is `invalid_input`.
  SigningKey() = default;

  // `invalid_input` unless 0 < key < n.
  static Result<SigningKey> prepare(const PrivateKey& key) noexcept {
    using namespace detail::nistp256;
    Result<SigningKey> prepared = Status::invalid_input;
    detail::with_stack_wipe<stack_depth>([&] {
      const detail::U256 d = read_number(key);
      if (!is_proper_scalar(d).declassify()) return;  // every real key is in range
      prepared = SigningKey{};
      prepared->scalar_.value = d;
    });
    return prepared;
  }

 private:
  friend struct SignOnline;
  friend struct SignPrecomputedUnsafeIfCloned;
  static constexpr std::size_t stack_depth = 1024;  // of arithmetic modulo n, on the caller's stack

  detail::Wiped<detail::U256> scalar_;
};

struct KeyAndDigest {
  SigningKey key;
  Digest digest{};
};

// A fresh key pair, for ECDH or ECDSA.
struct Keygen {
  static constexpr std::string_view name = "p256_keygen";
  static constexpr detail::Facts facts{.wire = {.id = 200, .layout_version = 1},
                                       .families = detail::Family::p256,
                                       .cpu_cost = std::chrono::microseconds{20},
                                       .tuning = detail::small_records(4096),
                                       .is_randomised = true,
                                       .secrets = detail::Secrets::whole_request};
  static constexpr Dependency dependency = Dependency::zero;
  using Kernel = detail::nistp256::KeygenKernel;
  using Request = Nothing;
  using Response = KeyPair;
  using SelfTest = detail::nistp256::KeygenAnswer;
};
static_assert(Operation<Keygen>);

// The x-coordinate of my private key times their public key. A private key outside [1, n) or a
// point that is not on the curve is `invalid_input`.
struct Derive {
  static constexpr std::string_view name = "p256_ecdh";
  static constexpr detail::Facts facts{.wire = {.id = 201, .layout_version = 1},
                                       .families = detail::Family::p256,
                                       .cpu_cost = std::chrono::microseconds{55},
                                       .tuning = detail::small_records(),
                                       .is_randomised = false,
                                       .secrets = detail::Secrets::whole_request};
  static constexpr Dependency dependency = Dependency::full;
  using Kernel = detail::nistp256::DeriveKernel;
  using Request = Exchange;
  using Response = SharedSecret;
  using SelfTest = detail::nistp256::DeriveAnswer;
};
static_assert(Operation<Derive>);

// An ECDSA signature, all on the back end. Its nonce is made from fresh randomness, the key and the
// digest, so two signatures share one only if they are the same signature.
struct SignOnline {
  static constexpr std::string_view name = "p256_sign";
  static constexpr detail::Facts facts{.wire = {.id = 202, .layout_version = 1},
                                       .families = detail::Family::p256,
                                       .cpu_cost = std::chrono::microseconds{20},
                                       .tuning = detail::small_records(),
                                       .is_randomised = true,
                                       .secrets = detail::Secrets::whole_request};
  static constexpr Dependency dependency = Dependency::full;
  static constexpr Arenas arenas = Arenas::none;
  using Kernel = detail::nistp256::SignKernel;
  using Request = KeyAndDigest;
  using Response = Signature;
  using SelfTest = detail::nistp256::SignAnswer;
  using DeviceKey = SigningKey;
  using DeviceRequest = Digest;
  using DeviceResponse = Signature;
  static constexpr detail::RecordLayout gbp_record_layout{
      .fields = {{{offsetof(Kernel::In, digest), 0, sizeof(Digest)}}},
      .draw = offsetof(Kernel::In, draw)};

  static Status pack(const Request& request, Kernel::In& in, Packer& packer) noexcept {
    packer.draw(in.draw);
    in.key = request.key.scalar_.value;
    in.digest = request.digest;
    return Status::ok;
  }
};
static_assert(Operation<SignOnline>);

using Sign = SignOnline;

// An ECDSA signature from a precomputed nonce, finished on the caller's thread with no trip to the
// back end. Two copies of the process, such as a snapshot that is restored twice, use the same
// nonces, and anyone who sees a signature from each can compute the private key.
struct SignPrecomputedUnsafeIfCloned {
  static constexpr std::string_view name = SignOnline::name;
  // The stock is large, because nonces are used several times as fast as keys.
  static constexpr detail::Facts facts{.wire = {.id = 203, .layout_version = 1},
                                       .families = detail::Family::p256,
                                       .cpu_cost = std::chrono::microseconds{20},
                                       .tuning = detail::small_records(32768),
                                       .is_randomised = true,
                                       .secrets = detail::Secrets::whole_request};
  static constexpr Dependency dependency = Dependency::partial;
  using Kernel = detail::nistp256::NonceKernel;
  using Request = KeyAndDigest;
  using Response = Signature;
  using SelfTest = detail::nistp256::NonceAnswer;
  using OnDevice = SignOnline;  // as a nonce must never lie in a caller's memory

  // NOLINTNEXTLINE(performance-unnecessary-value-param): it uses the nonce up
  static Status finish(Once<Kernel::Out> nonce, const Request& request,
                       Signature& signature) noexcept {
    Status status = Status::pending;
    detail::with_stack_wipe<SigningKey::stack_depth>([&] {
      status = finish_signature(*nonce, request.key.scalar_.value, request.digest, signature);
    });
    return status;
  }
};
static_assert(Operation<SignPrecomputedUnsafeIfCloned>);

// Succeeds if the signature is valid. Otherwise the status is `bad_signature`, or `invalid_input`
// for a key that is not on the curve.
struct Verify {
  static constexpr std::string_view name = "p256_verify";
  static constexpr detail::Facts facts{.wire = {.id = 204, .layout_version = 1},
                                       .families = detail::Family::p256,
                                       .cpu_cost = std::chrono::microseconds{80},
                                       .tuning = detail::small_records(),
                                       .is_randomised = false,
                                       .secrets = detail::Secrets::whole_request};
  static constexpr Dependency dependency = Dependency::full;
  using Kernel = detail::nistp256::VerifyKernel;
  using Request = Claim;
  using Response = Nothing;
  using SelfTest = detail::nistp256::VerifyAnswer;
};
static_assert(Operation<Verify>);

}  // namespace gbp::p256
