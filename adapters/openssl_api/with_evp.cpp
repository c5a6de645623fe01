#include "with_evp.hpp"

#include <openssl/ec.h>
#include <openssl/rsa.h>

#include <algorithm>
#include <array>
#include <climits>
#include <new>

#include "errors.hpp"
#include "held_route.hpp"
#include "key_state.hpp"

namespace gbp::openssl::detail {
namespace {

using Pair = support::Handle<ECDSA_SIG, ECDSA_SIG_free>;
using Number = support::Handle<BIGNUM, BN_free>;

Signature encode(const ECDSA_SIG* pair) {
  const int size = i2d_ECDSA_SIG(pair, nullptr);
  Signature der(static_cast<std::size_t>(std::max(size, 0)));
  std::uint8_t* end = der.data();
  if (size <= 0 || i2d_ECDSA_SIG(pair, &end) != size) throw std::bad_alloc{};
  return der;
}

bool set_pss(EVP_PKEY_CTX* operation, const rsa::Pss& pss, Part part) {
  int salt_size = RSA_PSS_SALTLEN_DIGEST;
  if (pss.salt_size == rsa::Pss::any_salt && part == Part::public_key) {
    salt_size = RSA_PSS_SALTLEN_AUTO;
  } else if (pss.salt_size) {
    salt_size =
        static_cast<int>(std::min<std::size_t>(*pss.salt_size, SHRT_MAX));  // none fits that
  }
  return EVP_PKEY_CTX_set_rsa_padding(operation, RSA_PKCS1_PSS_PADDING) == 1 &&
         EVP_PKEY_CTX_set_rsa_pss_saltlen(operation, salt_size) == 1 &&
         (!pss.mask_hash ||
          EVP_PKEY_CTX_set_rsa_mgf1_md_name(operation, name_of(*pss.mask_hash), nullptr) == 1);
}

// DSA and SM2 also have signatures of two numbers, but no use for a raw form.
bool has_encoding(const KeyState& key, Encoding encoding) {
  const auto is_a = [&](const char* type) { return EVP_PKEY_is_a(key.handle.get(), type) == 1; };
  return encoding == Encoding::der ||
         (encoding == Encoding::raw &&
          (key.scheme() != Scheme::none || !(is_a("DSA") || is_a("SM2"))));
}

// Null if the parameters do not suit the key.
support::DigestContext context_for(const KeyState* key, const Parameters& parameters) {
  if (key == nullptr || !has_encoding(*key, parameters.encoding)) return nullptr;
  if (parameters.pss && key->rsa_size == 0) return nullptr;
  support::DigestContext context{EVP_MD_CTX_new()};
  if (!context) throw std::bad_alloc{};

  const auto hash = parameters.hash ? parameters.hash : key->usual_hash;
  // Not every provider can copy a context.
  if (hash != key->usual_hash || parameters.pss ||
      EVP_MD_CTX_copy_ex(context.get(), key->usual_context()) != 1) {
    EVP_PKEY_CTX* operation = nullptr;
    if (!key->begin(context.get(), hash ? name_of(*hash) : nullptr, &operation) ||
        (parameters.pss && !set_pss(operation, *parameters.pss, key->part))) {
      return nullptr;
    }
  }
  EVP_MD_CTX_set_flags(context.get(), EVP_MD_CTX_FLAG_FINALISE);  // spares OpenSSL another copy
  return context;
}

bool is_raw_ecdsa(const KeyState& key, const Parameters& parameters) {
  return key.ecdsa_size != 0 && parameters.encoding == Encoding::raw;
}

}  // namespace

Status compute(const KeyAndMessage& request, Signature& signature) noexcept try {
  const PrivateErrors errors;
  const KeyState* const key = state_of(request.key);
  if (key == nullptr) return Status::invalid_input;
  if (key->reference) return sign_with_held_key(request, signature);
  const auto context = context_for(key, request.parameters);
  if (!context) return Status::invalid_input;

  const auto message = request.message.bytes();
  Signature made(static_cast<std::size_t>(EVP_PKEY_get_size(key->handle.get())));
  std::size_t size = made.size();
  if (EVP_DigestSign(context.get(), made.data(), &size, message.data(), message.size()) != 1) {
    return Status::invalid_input;
  }
  made.resize(size);
  if (is_raw_ecdsa(*key, request.parameters)) {
    Signature raw(2 * key->ecdsa_size);
    if (!to_raw(made, raw)) return Status::wrong_result;
    made = std::move(raw);
  }
  signature = std::move(made);
  return Status::ok;
} catch (const std::exception&) {
  return Status::no_resources;
}

Status compute(const Claim& claim, Nothing& /*verified*/) noexcept try {
  const PrivateErrors errors;
  const KeyState* const key = state_of(claim.key);
  const auto context = context_for(key, claim.parameters);
  if (!context) return Status::invalid_input;

  BytesView signature = claim.signature.bytes();
  // RFC 8017 requires this length, but OpenSSL takes a PSS signature without its leading zeros.
  if (key->rsa_size != 0 && signature.size() != key->rsa_size) return Status::bad_signature;
  Signature der;
  if (is_raw_ecdsa(*key, claim.parameters)) {
    if (signature.size() != 2 * key->ecdsa_size) return Status::bad_signature;
    der = to_der(signature);
    signature = der;
  }
  const auto message = claim.message.bytes();
  const int verdict = EVP_DigestVerify(context.get(), signature.data(), signature.size(),
                                       message.data(), message.size());
  return verdict == 1 ? Status::ok : Status::bad_signature;
} catch (const std::bad_alloc&) {
  return Status::no_resources;
}

sha::Digest digest_of(sha::Hash hash, BytesView message) {
  if (message.size() <= 512) return sha::Digest::of(hash, message);
  const PrivateErrors errors;
  std::array<std::uint8_t, EVP_MAX_MD_SIZE> digest{};
  std::size_t size = 0;
  if (EVP_Q_digest(nullptr, name_of(hash), nullptr, message.data(), message.size(), digest.data(),
                   &size) != 1) {
    return sha::Digest::of(hash, message);
  }
  return *sha::Digest::from_bytes(hash, {digest.data(), size});
}

Signature to_der(BytesView raw) {
  const std::size_t half = raw.size() / 2;
  const Pair pair{ECDSA_SIG_new()};
  Number r{BN_bin2bn(raw.data(), static_cast<int>(half), nullptr)};
  Number s{BN_bin2bn(raw.data() + half, static_cast<int>(half), nullptr)};
  if (!pair || !r || !s) throw std::bad_alloc{};
  ECDSA_SIG_set0(pair.get(), r.release(), s.release());
  return encode(pair.get());
}

bool to_raw(BytesView der, std::span<std::uint8_t> raw) {
  const PrivateErrors errors;
  const std::uint8_t* start = der.data();
  const Pair pair{d2i_ECDSA_SIG(nullptr, &start, static_cast<long>(der.size()))};
  const std::size_t half = raw.size() / 2;
  const auto fits = [&](const BIGNUM* number, std::size_t offset) {
    return BN_is_negative(number) == 0 &&
           BN_bn2binpad(number, raw.data() + offset, static_cast<int>(half)) >= 0;
  };
  return pair && fits(ECDSA_SIG_get0_r(pair.get()), 0) &&
         fits(ECDSA_SIG_get0_s(pair.get()), half) && std::ranges::equal(encode(pair.get()), der);
}

}  // namespace gbp::openssl::detail
