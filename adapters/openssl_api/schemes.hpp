// For each kind of key that gbp has kernels for: its two operations, how OpenSSL's key becomes
// gbp's, and how a request becomes the operation's.
//
// Only what is plainly right is converted. Anything else is `unsupported`, and OpenSSL then judges
// it, so that a request ends in the same way on every route.
#pragma once

#include <openssl/core_names.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>

#include "errors.hpp"
#include "key_state.hpp"
#include "support/ecdsa_der.hpp"
#include "with_evp.hpp"

namespace gbp::openssl::detail {

// Reads one of the key's numbers, big-endian with zeros in front. False if it is absent or too
// long.
inline bool read_number(const EVP_PKEY* key, const char* name, std::span<std::uint8_t> into) {
  const PrivateErrors errors;
  BIGNUM* read = nullptr;
  EVP_PKEY_get_bn_param(key, name, &read);
  const support::Handle<BIGNUM, BN_clear_free> number{read};
  return number && BN_bn2binpad(read, into.data(), static_cast<int>(into.size())) >= 0;
}

// The same for a string of exactly that size.
template <class String>
Result<String> read_string(const EVP_PKEY* key, const char* name) {
  const PrivateErrors errors;
  Result<String> string = String{};
  std::size_t size = 0;
  if (EVP_PKEY_get_octet_string_param(key, name, string->data(), string->size(), &size) != 1 ||
      size != string->size()) {
    string = Status::unsupported;
  }
  return string;
}

// Requires a key that has a usual hash.
inline sha::Digest digest_of(const auto& request) {
  const auto& hash =
      request.parameters.hash ? request.parameters.hash : state_of(request.key)->usual_hash;
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): required above
  return digest_of(*hash, request.message.bytes());
}

template <class Curve>
struct Ecdsa {
  using Sign = nist::SignOnline<Curve>;
  using Verify = nist::Verify<Curve>;
  using SigningKey = nist::SigningKey<Curve>;
  using VerifyingKey = typename Curve::PublicKey;

  static Result<SigningKey> signing_key(const EVP_PKEY* key) {
    Wiped<typename Curve::PrivateKey> scalar;
    if (!read_number(key, OSSL_PKEY_PARAM_PRIV_KEY, scalar.value)) return Status::unsupported;
    return SigningKey::prepare(scalar.value);
  }

  static Result<VerifyingKey> verifying_key(const EVP_PKEY* key) {
    VerifyingKey point{};
    const std::span<std::uint8_t> both{point};
    if (!read_number(key, OSSL_PKEY_PARAM_EC_PUB_X, both.first(both.size() / 2)) ||
        !read_number(key, OSSL_PKEY_PARAM_EC_PUB_Y, both.last(both.size() / 2))) {
      return Status::unsupported;
    }
    return point;
  }

  static typename Sign::Request convert(const SigningKey& key, const KeyAndMessage& request) {
    return {key, digest_of(request)};
  }

  static Result<typename Verify::Request> convert(const VerifyingKey& key, const Claim& claim) {
    const auto with = [&](const auto& signature) -> Result<typename Verify::Request> {
      if (!signature) return Status::bad_signature;
      return typename Verify::Request{key, *signature, digest_of(claim)};
    };
    const BytesView given = claim.signature.bytes();
    return claim.parameters.encoding == Encoding::der
               ? with(support::der::decode<typename Curve::Signature>(given))
               : with(bytes_as<typename Curve::Signature>(given));
  }

  static Signature encode(const typename Curve::Signature& raw, Encoding encoding) {
    if (encoding != Encoding::der) return {raw.begin(), raw.end()};
    Signature der(support::der::longest<typename Curve::Signature>);
    der.resize(support::der::encode(raw, der.data()));
    return der;
  }
};

// The members of a scheme whose kernels hash the message, and whose keys are plain strings.
template <class SignOp, class VerifyOp, class Secret>
struct PureSignatures {
  using Sign = SignOp;
  using Verify = VerifyOp;
  using SigningKey = decltype(Sign::Request::key);
  using VerifyingKey = decltype(Verify::Request::public_key);

  static Result<SigningKey> signing_key(const EVP_PKEY* key) {
    const auto secret = read_string<Secret>(key, OSSL_PKEY_PARAM_PRIV_KEY);
    if (!secret) return secret.status();
    return SigningKey::prepare(*secret);
  }

  static Result<VerifyingKey> verifying_key(const EVP_PKEY* key) {
    return read_string<VerifyingKey>(key, OSSL_PKEY_PARAM_PUB_KEY);
  }

  static typename Sign::Request convert(const SigningKey& key, const KeyAndMessage& request) {
    return {key, request.message.bytes()};
  }

  static Result<typename Verify::Request> convert(const VerifyingKey& key, const Claim& claim) {
    const auto signature = bytes_as<typename Sign::Response>(claim.signature.bytes());
    if (!signature) return Status::bad_signature;
    return typename Verify::Request{key, *signature, claim.message.bytes()};
  }

  static Signature encode(const typename Sign::Response& made, Encoding /*encoding*/) {
    return {made.begin(), made.end()};
  }
};

using Ed25519 = PureSignatures<ed25519::Sign, ed25519::Verify, ed25519::PrivateKey>;
template <int Set>
using MlDsa = PureSignatures<mldsa::Sign<Set>, mldsa::Verify<Set>, mldsa::ExpandedKey<Set>>;

template <int Bits>
struct Rsa {
  using Sign = rsa::Sign<Bits>;
  using Verify = rsa::Verify<Bits>;
  using SigningKey = rsa::SigningKey<Bits>;
  using VerifyingKey = rsa::VerifyingKey<Bits>;

  static Result<SigningKey> signing_key(const EVP_PKEY* key) {
    constexpr std::array names{OSSL_PKEY_PARAM_RSA_FACTOR1, OSSL_PKEY_PARAM_RSA_FACTOR2,
                               OSSL_PKEY_PARAM_RSA_EXPONENT1, OSSL_PKEY_PARAM_RSA_EXPONENT2,
                               OSSL_PKEY_PARAM_RSA_COEFFICIENT1};
    PublicPart numbers;
    Wiped<std::array<std::array<std::uint8_t, std::size_t{Bits} / 16>, names.size()>> secrets;
    bool is_read = numbers.read(key);
    for (std::size_t i = 0; i < names.size(); ++i) {
      is_read = is_read && read_number(key, names.at(i), secrets.value.at(i));
    }
    if (!is_read) return Status::unsupported;
    const auto& [p, q, dp, dq, qinv] = secrets.value;
    return SigningKey::prepare({numbers.n, numbers.e, p, q, dp, dq, qinv});
  }

  static Result<VerifyingKey> verifying_key(const EVP_PKEY* key) {
    PublicPart numbers;
    if (!numbers.read(key)) return Status::unsupported;
    return VerifyingKey::prepare({numbers.n, numbers.e});
  }

  static typename Sign::Request convert(const SigningKey& key, const KeyAndMessage& request) {
    return {key, digest_of(request), padding_of(request.parameters)};
  }

  static Result<typename Verify::Request> convert(const VerifyingKey& key, const Claim& claim) {
    const auto signature = bytes_as<rsa::Block<Bits>>(claim.signature.bytes());
    if (!signature) return Status::bad_signature;
    return
        typename Verify::Request{key, *signature, digest_of(claim), padding_of(claim.parameters)};
  }

  static Signature encode(const rsa::Block<Bits>& made, Encoding /*encoding*/) {
    return {made.begin(), made.end()};
  }

 private:
  // A batch takes as long as its longest exponent needs, so a key with a long one is not read.
  struct PublicPart {
    rsa::Block<Bits> n{};
    std::array<std::uint8_t, 8> e{};

    bool read(const EVP_PKEY* key) {
      return read_number(key, OSSL_PKEY_PARAM_RSA_N, n) &&
             read_number(key, OSSL_PKEY_PARAM_RSA_E, e);
    }
  };

  static rsa::Padding padding_of(const Parameters& parameters) {
    return parameters.pss ? rsa::Padding{*parameters.pss} : rsa::Padding{rsa::Pkcs1{}};
  }
};

// By Scheme.
using Schemes = std::tuple<Ecdsa<nist::P256>, Ecdsa<nist::P384>, Ed25519, Rsa<2048>, Rsa<3072>,
                           Rsa<4096>, MlDsa<44>, MlDsa<65>, MlDsa<87>>;
static_assert(std::tuple_size_v<Schemes> == static_cast<std::size_t>(Scheme::none));

// The scheme whose kernels can take this request, or `none`. A long message takes far longer to
// hash than to sign, and would hold up its batch.
inline Scheme scheme_for(const auto& request) noexcept {
  const KeyState* const key = state_of(request.key);
  if (key == nullptr) return Scheme::none;
  const auto& [encoding, hash, pss] = request.parameters;
  const std::size_t longest =
      key->usual_hash ? longest_short_message : ed25519::longest_hashed_on_device;
  const bool is_usual = (encoding == Encoding::der || encoding == Encoding::raw) &&
                        (!hash || (key->usual_hash && sha::size_of(*hash) != 0)) &&
                        (!pss || key->rsa_size != 0) && request.message.bytes().size() <= longest;
  return is_usual ? key->scheme() : Scheme::none;
}

}  // namespace gbp::openssl::detail
