// Ed25519 signatures (RFC 8032), without a context or a prehash.
#pragma once

#include <cstddef>
#include <new>
#include <string_view>

#include "gbp/buffer.hpp"
#include "gbp/concepts.hpp"
#include "gbp/crypto/ec/curve25519/ed25519.hpp"
#include "gbp/detail/batch/built_table.hpp"
#include "gbp/detail/device_span/record_layout.hpp"
#include "gbp/detail/os/wipe_stack.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "gbp/ops/detail/facts.hpp"
#include "gbp/ops/detail/kat/ed25519.hpp"

namespace gbp::ed25519 {

// The longest message that the back end hashes. A worker hashes a longer one and sends only the
// curve arithmetic, because a single GPU lane would take long enough to delay its whole batch. That
// worker serves no dispatcher meanwhile, for some milliseconds a mebibyte, so limit the length of
// what a peer may send. In a device-span call a longer message is `too_large`.
inline constexpr std::size_t longest_hashed_on_device = 4096;

// A private key, expanded once for any number of signatures. Every copy wipes itself.
//
// It derives its own public key, because signatures of one message under two public keys reveal the
// private one.
class SigningKey {
 public:
  // Holds no key: signing with it is `invalid_input`.
  SigningKey() = default;

  // Costs a scalar multiplication on this thread, and the first call also builds a table. Every
  // seed is a valid key, so the only failure is `no_resources`.
  static Result<SigningKey> prepare(const PrivateKey& seed) noexcept try {
    using namespace detail;
    const auto& table = built_table<eddsa::BaseTable>();
    Result<SigningKey> prepared = SigningKey{};
    with_stack_wipe<stack_depth>([&] {
      prepared->key_.value = eddsa::expand_key(LoopGroup<1>{}, table, to_limbs(seed));
      prepared->seed_.value = seed;
    });
    return prepared;
  } catch (const std::bad_alloc&) {
    return Status::no_resources;
  }

  [[nodiscard]] PublicKey public_key() const noexcept {
    return detail::to_bytes<PublicKey>(key_.value.public_key);
  }

 private:
  friend struct Sign;
  static constexpr std::size_t stack_depth = 6144;  // an asynchronous job has 32 KiB in all

  detail::Wiped<detail::eddsa::ExpandedKey> key_;
  detail::Wiped<PrivateKey> seed_;
};

struct KeyAndMessage {
  SigningKey key;
  Buffer message;
};

// A signature to verify, with its public key and message.
struct Claim {
  PublicKey public_key{};
  Signature signature{};
  Buffer message;
};

// The form that a Claim takes in a device-span call.
struct DeviceClaim {
  PublicKey public_key;
  Signature signature;
  Slice message;
};

// A fresh key pair.
struct Keygen {
  static constexpr std::string_view name = "ed25519_keygen";
  static constexpr detail::Facts facts{.wire = {.id = 300, .layout_version = 1},
                                       .families = detail::Family::ed25519,
                                       .cpu_cost = std::chrono::microseconds{35},
                                       .tuning = detail::small_records(4096),
                                       .is_randomised = true,
                                       .secrets = detail::Secrets::whole_request};
  static constexpr Dependency dependency = Dependency::zero;
  using Kernel = detail::eddsa::KeygenKernel;
  using Request = Nothing;
  using Response = KeyPair;
  using SelfTest = detail::eddsa::KeygenAnswer;
};
static_assert(Operation<Keygen>);

struct Sign {
  static constexpr std::string_view name = "ed25519_sign";
  static constexpr detail::Facts facts{.wire = {.id = 301, .layout_version = 1},
                                       .families = detail::Family::ed25519,
                                       .cpu_cost = std::chrono::microseconds{35},
                                       .tuning = detail::small_records(),
                                       .is_randomised = false,
                                       .secrets = detail::Secrets::whole_request};
  static constexpr Dependency dependency = Dependency::full;
  static constexpr Arenas arenas = Arenas::input;
  using Kernel = detail::eddsa::SignKernel;
  using Request = KeyAndMessage;
  using Response = Signature;
  using SelfTest = detail::eddsa::SignAnswer;
  using DeviceKey = SigningKey;
  using DeviceRequest = Slice;  // the message
  using DeviceResponse = Signature;
  static constexpr detail::RecordLayout gbp_record_layout{
      .messages = {{{offsetof(Kernel::In, message), 0, longest_hashed_on_device}}}};

  static Status pack(const Request& request, Kernel::In& in, Packer& packer) noexcept {
    using namespace detail;
    const eddsa::ExpandedKey& key = request.key.key_.value;
    if (ct::all_zero(key.public_key).declassify()) return Status::invalid_input;  // a public key
    const eddsa::Message message = request.message.bytes();
    if (message.size() <= longest_hashed_on_device) {
      in = {key, packer.input(message), false, request.key.seed_.value};
    } else {
      in = {{{}, eddsa::nonce_for(key.prefix, message), {}}, {}, true, {}};
    }
    return Status::ok;
  }

  static Status unpack(const Signature& out, Unpacker /*unpacker*/, const Request& request,
                       Signature& signature) noexcept {
    using namespace detail;
    const eddsa::Message message = request.message.bytes();
    if (message.size() <= longest_hashed_on_device) {
      signature = out;
    } else {
      const auto [commitment, nonce] = to_limbs(out);
      signature = to_bytes<Signature>(
          U512{commitment, eddsa::respond(request.key.key_.value, nonce, commitment, message)});
    }
    return Status::ok;
  }
};
static_assert(Operation<Sign>);

// Succeeds if the signature is valid. Otherwise the status is `bad_signature`, or `invalid_input`
// for a key that is not on the curve.
//
// It accepts what OpenSSL does. S must be below L and R in canonical form, but a key may be
// non-canonical or of small order, and the equation has no cofactor.
struct Verify {
  static constexpr std::string_view name = "ed25519_verify";
  static constexpr detail::Facts facts{.wire = {.id = 302, .layout_version = 1},
                                       .families = detail::Family::ed25519,
                                       .cpu_cost = std::chrono::microseconds{120},
                                       .tuning = detail::small_records(),
                                       .is_randomised = false,
                                       .secrets = detail::Secrets::whole_request};
  static constexpr Dependency dependency = Dependency::full;
  static constexpr Arenas arenas = Arenas::input;
  using Kernel = detail::eddsa::VerifyKernel;
  using Request = Claim;
  using Response = Nothing;
  using SelfTest = detail::eddsa::VerifyAnswer;
  using DeviceRequest = DeviceClaim;
  using DeviceResponse = Nothing;
  static constexpr detail::RecordLayout gbp_record_layout{
      .fields = {{{offsetof(Kernel::In, public_key), offsetof(DeviceClaim, public_key),
                   sizeof(PublicKey)},
                  {offsetof(Kernel::In, signature), offsetof(DeviceClaim, signature),
                   sizeof(Signature)}}},
      .messages = {{{offsetof(Kernel::In, message), offsetof(DeviceClaim, message),
                     longest_hashed_on_device}}}};

  static Status pack(const Claim& claim, Kernel::In& in, Packer& packer) noexcept {
    using namespace detail;
    const eddsa::Message message = claim.message.bytes();
    in = {claim.public_key, claim.signature, {}, message.size() > longest_hashed_on_device, {}};
    if (in.has_challenge) {
      in.challenge =
          eddsa::challenge_for(to_limbs(claim.signature).low, to_limbs(claim.public_key), message);
    } else {
      in.message = packer.input(message);
    }
    return Status::ok;
  }
};
static_assert(Operation<Verify>);

}  // namespace gbp::ed25519
