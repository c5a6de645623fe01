// RSA (RFC 8017) with a modulus of 2048, 3072 or 4096 bits: the two primitives, and signatures.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "gbp/concepts.hpp"
#include "gbp/crypto/rsa/rsa.hpp"
#include "gbp/detail/device_span/record_layout.hpp"
#include "gbp/detail/os/secret_pages.hpp"
#include "gbp/ops/detail/facts.hpp"
#include "gbp/ops/detail/kat/rsa.hpp"
#include "gbp/ops/detail/rsa_encoding.hpp"
#include "gbp/ops/detail/rsa_keys.hpp"

namespace gbp::rsa {

// A number as long as the modulus, big-endian: a signature, or a primitive's input or output.
template <int Bits>
using Block = Bytes<std::size_t{Bits} / 8, struct BlockTag>;

template <class Key, int Bits>
struct KeyAndBlock {
  Key key;
  Block<Bits> block{};
};

template <int Bits>
struct KeyAndDigest {
  SigningKey<Bits> key;
  sha::Digest digest;
  Padding padding;
};

// A signature to verify, with its public key, digest and padding.
template <int Bits>
struct Claim {
  VerifyingKey<Bits> public_key;
  Block<Bits> signature{};
  sha::Digest digest;
  Padding padding;
};

}  // namespace gbp::rsa

namespace gbp::detail::pkcs1 {

// The device-span layout of a primitive. `Key` is its prepared key, which begins with the
// PublicKey.
template <int Bits, class Key>
constexpr RecordLayout layout_with(std::uint32_t draw = RecordLayout::none) {
  static_assert(offsetof(PrivateKey<Bits>, public_key) == 0);
  static_assert(offsetof(PrivateInput<Bits>, x) == 0 && offsetof(PublicInput<Bits>, x) == 0);
  return {.draw = draw,
          .key_bytes = round_up(sizeof(Key), Slice::alignment),
          .modulus = offsetof(PublicKey<Bits>, n) + offsetof(PreparedModulus<Bits>, value)};
}

// The facts of a primitive. The three sizes have consecutive wire ids, from `first_id`. Batches and
// arenas are small, because the items are large and share their keys.
template <int Bits>
constexpr Facts facts_for(unsigned first_id, std::uint32_t largest_batch, bool is_randomised) {
  return {.wire = {.id = first_id + unsigned{Bits / 1024 - 2}, .layout_version = 1},
          .families = Family::rsa,
          .cpu_cost = std::chrono::microseconds{std::array{300, 1000, 2200}[Bits / 1024 - 2]},
          .tuning = {.stock = 0,
                     .max_batch = largest_batch / 4,
                     .arena_bytes = 64U << 10,
                     .cpu_batch_per_core = 32},
          .is_randomised = is_randomised,
          .secrets = Secrets::whole_request};
}

// The members that Private and Sign share.
template <int Bits>
struct PrivateOperation {
  static constexpr std::string_view name =
      std::array{"rsa2048_private", "rsa3072_private", "rsa4096_private"}[Bits / 1024 - 2];
  static constexpr Dependency dependency = Dependency::full;
  static constexpr Arenas arenas = Arenas::input;
  // Batches are small, because each item needs tables of 8 to 16 KiB on the card.
  static constexpr std::uint32_t largest_batch = std::array{4096U, 2048U, 1024U}[Bits / 1024 - 2];
  static constexpr Facts facts = facts_for<Bits>(400, largest_batch, /*is_randomised=*/true);
  static constexpr Priority priority = Priority::confined;
  using Kernel = PrivateKernel<Bits>;
  using Response = rsa::Block<Bits>;
  using SelfTest = PrivateAnswer<Bits>;

  static Status unpack(const Power<Bits>& out, Unpacker /*unpacker*/, const auto& /*request*/,
                       Response& response) noexcept {
    response = reversed<Response>(out);
    return Status::ok;
  }

 protected:
  static Status pack_block(const rsa::SigningKey<Bits>& key, const rsa::Block<Bits>& block,
                           PrivateInput<Bits>& in, Packer& packer) noexcept {
    const auto& prepared = KeyAccess::prepared(key);
    if (prepared == nullptr) return Status::invalid_input;
    in.x = reversed<Natural<Bits>>(block);
    // Whether a request is valid is not secret.
    if (!is_below(in.x, prepared->public_key.n.value).declassify()) return Status::invalid_input;
    in.key = packer.shared_input(prepared);
    packer.draw(in.blinding);
    return Status::ok;
  }
};

// The members that Public and Verify share.
template <int Bits>
struct PublicOperation {
  static constexpr std::string_view name =
      std::array{"rsa2048_public", "rsa3072_public", "rsa4096_public"}[Bits / 1024 - 2];
  static constexpr Dependency dependency = Dependency::full;
  static constexpr Arenas arenas = Arenas::input;
  static constexpr std::uint32_t largest_batch = 4096;
  static constexpr Facts facts = facts_for<Bits>(410, largest_batch, /*is_randomised=*/false);
  static constexpr Priority priority = Priority::confined;  // a long e and PSS's hashes are slow
  using Kernel = PublicKernel<Bits>;
  using SelfTest = PublicAnswer<Bits>;

 protected:
  static Status pack_block(const rsa::VerifyingKey<Bits>& key, const rsa::Block<Bits>& block,
                           PublicInput<Bits>& in, Packer& packer, Status if_too_high) noexcept {
    const auto& prepared = KeyAccess::prepared(key);
    if (prepared == nullptr) return Status::invalid_input;
    in.x = reversed<Natural<Bits>>(block);
    if (!is_below_vartime(in.x, prepared->n.value)) return if_too_high;
    in.key = packer.shared_input(prepared);
    return Status::ok;
  }
};

}  // namespace gbp::detail::pkcs1

namespace gbp::rsa {

// block^d modulo n, with no padding. A block that is not below n is `invalid_input`. Every result
// is checked with e before it leaves the device, and one that fails is `wrong_result`.
template <int Bits>
struct Private : detail::pkcs1::PrivateOperation<Bits> {
  using Request = KeyAndBlock<SigningKey<Bits>, Bits>;
  using DeviceKey = SigningKey<Bits>;
  using DeviceRequest = Block<Bits>;
  using DeviceResponse = Block<Bits>;
  static constexpr auto gbp_record_layout =
      detail::pkcs1::layout_with<Bits, detail::pkcs1::PrivateKey<Bits>>(
          offsetof(detail::pkcs1::PrivateInput<Bits>, blinding));

  static Status pack(const Request& request, detail::pkcs1::PrivateInput<Bits>& in,
                     Packer& packer) noexcept {
    return Private::pack_block(request.key, request.block, in, packer);
  }
};

// block^e modulo n, with no padding. A block that is not below n is `invalid_input`. The block is
// taken to be public, so this is not for encryption.
template <int Bits>
struct Public : detail::pkcs1::PublicOperation<Bits> {
  using Request = KeyAndBlock<VerifyingKey<Bits>, Bits>;
  using Response = Block<Bits>;
  using DeviceKey = VerifyingKey<Bits>;
  using DeviceRequest = Block<Bits>;
  using DeviceResponse = Block<Bits>;
  static constexpr auto gbp_record_layout =
      detail::pkcs1::layout_with<Bits, detail::pkcs1::PublicKey<Bits>>();

  static Status pack(const Request& request, detail::pkcs1::PublicInput<Bits>& in,
                     Packer& packer) noexcept {
    return Public::pack_block(request.key, request.block, in, packer, Status::invalid_input);
  }

  static Status unpack(const detail::pkcs1::Power<Bits>& out, Unpacker /*unpacker*/,
                       const Request& /*request*/, Response& response) noexcept {
    response = detail::pkcs1::reversed<Response>(out);
    return Status::ok;
  }
};

// Pads the digest on a worker, and applies Private. A salt that does not fit is `invalid_input`.
template <int Bits>
struct Sign : detail::pkcs1::PrivateOperation<Bits> {
  using Request = KeyAndDigest<Bits>;

  static Status pack(const Request& request, detail::pkcs1::PrivateInput<Bits>& in,
                     Packer& packer) noexcept {
    Block<Bits> block{};
    if (!detail::pkcs1::encode(block, request.digest, request.padding, packer)) {
      return Status::invalid_input;
    }
    return Sign::pack_block(request.key, block, in, packer);
  }
};

// Succeeds if the signature is valid, and is otherwise `bad_signature`.
template <int Bits>
struct Verify : detail::pkcs1::PublicOperation<Bits> {
  using Request = Claim<Bits>;
  using Response = Nothing;

  static Status pack(const Request& claim, detail::pkcs1::PublicInput<Bits>& in,
                     Packer& packer) noexcept {
    if (!detail::pkcs1::has_valid_hashes(claim.digest, claim.padding)) return Status::invalid_input;
    return Verify::pack_block(claim.public_key, claim.signature, in, packer, Status::bad_signature);
  }

  static Status unpack(const detail::pkcs1::Power<Bits>& out, Unpacker /*unpacker*/,
                       const Request& claim, Nothing& /*verified*/) noexcept {
    auto block = detail::pkcs1::reversed<Block<Bits>>(out);
    return detail::pkcs1::is_encoding_of(block, claim.digest, claim.padding)
               ? Status::ok
               : Status::bad_signature;
  }
};

}  // namespace gbp::rsa
