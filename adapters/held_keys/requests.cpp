#include "held/requests.hpp"

#include <algorithm>
#include <initializer_list>
#include <stdexcept>
#include <vector>

namespace gbp::held {
namespace {

std::array<std::uint8_t, 64> shake256(OSSL_LIB_CTX* library,
                                      std::initializer_list<BytesView> pieces) {
  const support::Handle<EVP_MD, EVP_MD_free> shake{EVP_MD_fetch(library, "SHAKE256", nullptr)};
  const support::DigestContext context{EVP_MD_CTX_new()};
  const auto absorb = [&](BytesView piece) {
    return EVP_DigestUpdate(context.get(), piece.data(), piece.size()) == 1;
  };
  std::array<std::uint8_t, 64> digest{};
  support::require(shake && context &&
                       EVP_DigestInit_ex2(context.get(), shake.get(), nullptr) == 1 &&
                       std::ranges::all_of(pieces, absorb) &&
                       EVP_DigestFinalXOF(context.get(), digest.data(), digest.size()) == 1,
                   "cannot hash");
  return digest;
}

}  // namespace

std::optional<Hash> hash_of(const EVP_MD* algorithm) noexcept {
  constexpr std::array types{NID_sha1,     NID_sha224,     NID_sha256,     NID_sha384,
                             NID_sha512,   NID_sha512_224, NID_sha512_256, NID_sha3_224,
                             NID_sha3_256, NID_sha3_384,   NID_sha3_512};
  static_assert(types.size() == hashes.size());
  const auto* const found = std::ranges::find(types, EVP_MD_get_type(algorithm));
  if (found == types.end()) return std::nullopt;
  return static_cast<Hash>(found - types.begin());
}

std::array<std::uint8_t, 64> mldsa_mu(OSSL_LIB_CTX* library, BytesView public_key,
                                      std::optional<BytesView> context, BytesView message) {
  const auto key_hash = shake256(library, {public_key});
  if (!context) return shake256(library, {key_hash, message});
  if (context->size() > UINT8_MAX) throw std::runtime_error{"ML-DSA's context is too long"};
  const std::array<std::uint8_t, 2> prefix{0, static_cast<std::uint8_t>(context->size())};
  return shake256(library, {key_hash, prefix, *context, message});
}

std::optional<Scheme> scheme_of(const EVP_PKEY* key) noexcept {
  const auto is = [&](auto... type) { return (... || (EVP_PKEY_is_a(key, type) == 1)); };
  if (is("EC")) return Scheme::ecdsa;
  if (is("RSA", "RSA-PSS")) return Scheme::rsa_pkcs1;
  if (is("ED25519")) return Scheme::ed25519;
  if (is("ML-DSA-44", "ML-DSA-65", "ML-DSA-87")) return Scheme::mldsa;
  return std::nullopt;
}

Buffer input_for(const EVP_PKEY* public_key, Scheme scheme, Hash hash, BytesView message) {
  if (scheme == Scheme::ed25519) return message;
  if (scheme == Scheme::mldsa) {
    std::size_t size = 2592;  // ML-DSA-87's, which is the longest
    std::vector<std::uint8_t> bytes(size);
    support::require(EVP_PKEY_get_raw_public_key(public_key, bytes.data(), &size) == 1,
                     "cannot read the public key");
    return mldsa_mu(nullptr, {bytes.data(), size}, BytesView{}, message);
  }
  std::array<std::uint8_t, EVP_MAX_MD_SIZE> digest{};
  std::size_t size = 0;
  support::require(EVP_Q_digest(nullptr, facts_of(hash)->name, nullptr, message.data(),
                                message.size(), digest.data(), &size) == 1,
                   "cannot hash");
  return BytesView{digest.data(), std::min(size, digest.size())};
}

}  // namespace gbp::held
