// ML-DSA signatures (FIPS 204). `Set` is 44, 65 or 87.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "gbp/buffer.hpp"
#include "gbp/concepts.hpp"
#include "gbp/detail/device_span/record_layout.hpp"
#include "gbp/ops/detail/facts.hpp"
#include "gbp/ops/detail/kat/mldsa.hpp"
#include "gbp/ops/detail/messages.hpp"
#include "gbp/ops/detail/mldsa_keys.hpp"

namespace gbp::detail::fips204 {
struct MessageAccess;
}

namespace gbp::mldsa {

template <int Set>
using Signature = detail::fips204::Signature<detail::fips204::MlDsa<Set>>;
using Mu = detail::fips204::Mu;
using Randomness = detail::fips204::Randomness;

// The randomness of the standard's deterministic variant.
inline constexpr Randomness deterministic{};

// The longest message that the back end hashes. A worker hashes a longer one, because a single GPU
// lane would take long enough to delay its whole batch. Above 64 KiB a separate worker does so, and
// short requests do not wait for it. A message above `longest_message` is `too_large`: pass its mu
// instead.
inline constexpr std::size_t longest_hashed_on_device = 4096;

// The message that a signature covers. It owns a copy of its bytes, so making one may throw
// std::bad_alloc.
class Message {
 public:
  // The empty message, with no context.
  Message() = default;

  // From whatever a BytesView is made of. With a context of over 255 bytes, a request is
  // `invalid_input`.
  template <detail::HoldsBytes Source>
  // NOLINTNEXTLINE(google-explicit-constructor): a request is written in braces
  Message(const Source& bytes, BytesView context = {}) : bytes_{bytes}, context_{context} {}

  // Deleted, because a mu would be signed as an ordinary message of 64 bytes. Use `from_mu`.
  Message(const Mu& mu, BytesView context = {}) = delete;

  // The standard's M', to which nothing is added. HashML-DSA can be built on this.
  static Message encoded(BytesView bytes) { return {Form::encoded, bytes}; }

  // A message given as mu: the hash of the public key and M', which the caller has computed.
  static Message from_mu(const Mu& mu) { return {Form::mu, mu}; }

 private:
  friend struct detail::fips204::MessageAccess;
  using Form = detail::fips204::Form;

  Message(Form form, std::span<const std::uint8_t> bytes) : bytes_{bytes}, form_{form} {}

  Buffer bytes_;
  Buffer context_;
  Form form_ = Form::pure;
};

template <int Set>
struct KeyAndMessage {
  SigningKey<Set> key;
  Message message;
  // If this is empty, the signature is hedged with fresh randomness, as the standard prefers. It
  // behaves as a std::optional, and wipes itself.
  detail::WipedOptional<Randomness> randomness{};
};

// A signature to verify, with its public key and message.
template <int Set>
struct Claim {
  PublicKey<Set> public_key{};
  Signature<Set> signature{};
  Message message;
};

// In a device-span call, says how to read the bytes of a message: `pure`, `encoded` or `mu`, as for
// a Message. Only `pure` has a context.
using Form = detail::fips204::Form;

// A message in a device-span call. The slices refer to the call's input. A message above
// `longest_hashed_on_device` is `too_large`.
struct DeviceMessage {
  Slice message{};
  Slice context{};
  Form form = Form::pure;
};

// {public_key, signature, message, context, form}, with a message of up to `longest_message`.
template <int Set>
using DeviceClaim = detail::fips204::VerifyInput<detail::fips204::MlDsa<Set>>;

}  // namespace gbp::mldsa

namespace gbp::detail::fips204 {

template <class P, class Input = SignInput<P>, class Request = mldsa::DeviceMessage>
inline constexpr RecordLayout signing_layout{
    .fields = {{{offsetof(Input, form), offsetof(Request, form), sizeof(Form)}}},
    .messages = {{{offsetof(Input, message), offsetof(Request, message),
                   mldsa::longest_hashed_on_device},
                  {offsetof(Input, context), offsetof(Request, context), longest_context,
                   Status::invalid_input}}},
    .draw = offsetof(Input, draw),
    .key_bytes = sizeof(PreparedKey<P>)};

// Lets the kernel expand a public key once for all the items of a batch that have it. A key begins
// with the random seed of its matrix.
template <class P>
void guess_shared_key(VerifyInput<P>& in, Packer& packer) noexcept {
  in.same_key_distance =
      PackerAccess::distance_to_first_with(packer, load_word<std::uintptr_t>(in.public_key.data()));
}

// Gives the operations access to a Message's private parts.
struct MessageAccess {
  static MessageView view_of(const mldsa::Message& message) noexcept {
    return {message.form_, message.bytes_.bytes(), message.context_.bytes()};
  }

  // Packs a message that screen() has accepted. A long one is replaced by its mu, and only then is
  // key_hash() called.
  static Status pack(const mldsa::Message& message, auto key_hash, auto& in,
                     Packer& packer) noexcept {
    MessageView view = view_of(message);
    Mu mu{};
    if (view.bytes.size() > mldsa::longest_hashed_on_device) {
      make_mu(LoopGroup<1>{}, key_hash(), view, mu);
      view = {Form::mu, mu, {}};
    }
    in.form = view.form;
    in.message = packer.input(view.bytes);
    in.context = packer.input(view.context);
    return Status::ok;
  }
};

// The facts of an operation. The parameter sets have consecutive wire ids, from `first_id`, and a
// cost each. The costs are half of what OpenSSL 3.5.9 took on a Zen 3 core, which is a slow one.
template <int Set>
constexpr Facts facts_for(unsigned first_id, std::array<int, 3> microseconds, std::uint32_t stock,
                          bool is_randomised) {
  return {.wire = {.id = first_id + MlDsa<Set>::index, .layout_version = 1},
          .families = Family::mldsa,
          .cpu_cost = std::chrono::microseconds{microseconds[MlDsa<Set>::index]},
          .tuning = large_records(stock),
          .is_randomised = is_randomised,
          .secrets = Secrets::whole_request};
}

template <int Set, template <class> class K, template <class> class Test>
struct OperationBase {
  // Batches are small, because each item needs 25 to 70 KiB of scratch memory on the card.
  static constexpr std::uint32_t largest_batch = 512;
  using Kernel = K<MlDsa<Set>>;
  using Response = typename Kernel::Out;
  using SelfTest = Test<MlDsa<Set>>;
};

// The members that Sign and Verify share.
template <class R>
struct TakesMessages {
  static constexpr Dependency dependency = Dependency::full;
  static constexpr Arenas arenas = Arenas::input;
  static constexpr std::uint32_t long_arena_bytes = 1U << 20;  // for keys, as only mu is sent
  using Request = R;

  static Status screen(const Request& request) noexcept {
    return MessageAccess::view_of(request.message).check();
  }
  static bool is_long(const Request& request) noexcept {
    return MessageAccess::view_of(request.message).bytes.size() > longest_short_message;
  }
};

}  // namespace gbp::detail::fips204

namespace gbp::mldsa {

// A fresh KeyPair, from stock.
template <int Set>
struct Keygen : detail::fips204::OperationBase<Set, detail::fips204::KeygenKernel,
                                               detail::fips204::KeygenAnswer> {
  static constexpr std::string_view name = std::array{
      "mldsa44_keygen", "mldsa65_keygen", "mldsa87_keygen"}[detail::fips204::MlDsa<Set>::index];
  // The stock is small, because no handshake needs a fresh ML-DSA key.
  static constexpr auto facts = detail::fips204::facts_for<Set>(700, {75, 105, 155}, 512, true);
  static constexpr Dependency dependency = Dependency::zero;
  using Request = Nothing;
};

// Expands a PrivateKey to its ExpandedPair.
template <int Set>
struct KeygenFromSeed : detail::fips204::OperationBase<Set, detail::fips204::KeygenFromSeedKernel,
                                                       detail::fips204::KeygenFromSeedAnswer> {
  static constexpr std::string_view name = Keygen<Set>::name;
  static constexpr auto facts = detail::fips204::facts_for<Set>(710, {75, 105, 155}, 0, true);
  static constexpr Dependency dependency = Dependency::full;
  using Request = PrivateKey<Set>;
};

// Makes a Signature. `Options::arena_bytes` limits how many different keys a batch holds.
template <int Set>
struct Sign
    : detail::fips204::OperationBase<Set, detail::fips204::SignKernel, detail::fips204::SignAnswer>,
      detail::fips204::TakesMessages<KeyAndMessage<Set>> {
  static constexpr std::string_view name = std::array{
      "mldsa44_sign", "mldsa65_sign", "mldsa87_sign"}[detail::fips204::MlDsa<Set>::index];
  static constexpr auto facts = detail::fips204::facts_for<Set>(720, {350, 550, 650}, 0, true);
  static constexpr Priority priority = Priority::confined;  // some items need many attempts
  using DeviceKey = SigningKey<Set>;
  using DeviceRequest = DeviceMessage;
  using DeviceResponse = Signature<Set>;
  static constexpr auto gbp_record_layout =
      detail::fips204::signing_layout<detail::fips204::MlDsa<Set>>;

  static Status pack(const KeyAndMessage<Set>& request, typename Sign::Kernel::In& in,
                     Packer& packer) noexcept {
    using namespace detail::fips204;
    const auto& key = detail::KeyAccess::prepared(request.key);
    if (key == nullptr) return Status::invalid_input;
    in.key = packer.shared_input(key);
    in.is_drawn = !request.randomness;
    if (request.randomness) {
      std::ranges::copy(*request.randomness, in.draw.seed.begin());
    } else {
      packer.draw(in.draw);
    }
    return MessageAccess::pack(request.message, [&] { return key->hash; }, in, packer);
  }
};

// Succeeds if the signature is valid, and is otherwise `bad_signature`. Every public key is valid.
template <int Set>
struct Verify : detail::fips204::OperationBase<Set, detail::fips204::VerifyKernel,
                                               detail::fips204::VerifyAnswer>,
                detail::fips204::TakesMessages<Claim<Set>> {
  static constexpr std::string_view name = std::array{
      "mldsa44_verify", "mldsa65_verify", "mldsa87_verify"}[detail::fips204::MlDsa<Set>::index];
  static constexpr auto facts = detail::fips204::facts_for<Set>(730, {75, 105, 155}, 0, false);
  // The bus limits a whole-span call, and with smaller batches less is left for it at the end.
  static constexpr std::uint32_t largest_batch = 384;
  using DeviceRequest = DeviceClaim<Set>;
  using DeviceResponse = Nothing;

  static Status pack(const Claim<Set>& claim, typename Verify::Kernel::In& in,
                     Packer& packer) noexcept {
    using namespace detail::fips204;
    in.public_key = claim.public_key;
    in.signature = claim.signature;
    guess_shared_key(in, packer);
    const auto key_hash = [&] {
      KeyHash hash{};
      detail::fips202::hash<H>(detail::LoopGroup<1>{}, hash, claim.public_key);
      return hash;
    };
    return MessageAccess::pack(claim.message, key_hash, in, packer);
  }
};

}  // namespace gbp::mldsa
