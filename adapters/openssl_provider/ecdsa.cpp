// ECDSA: the default provider's, except that gbp may do the arithmetic on P-256.
//
// The default provider never gives out the digest of a message. So its context judges every option,
// but gbp hashes the message, and hands it only digests.

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "ec_key_type.hpp"
#include "ecdsa_der.hpp"
#include "hash.hpp"
#include "parameters.hpp"
#include "signer.hpp"

namespace gbp::provider {
namespace {

using Input = std::span<const std::uint8_t>;
using DigestBytes = std::array<std::uint8_t, EVP_MAX_MD_SIZE>;

struct Ecdsa : Signer<AlgorithmId::ecdsa, EcKeyType> {
  std::size_t digest_size = 0;  // the only one that the inner context accepts, or zero for any
  Hash hash{};

  // Call after the inner context has seen the parameters. Deterministic nonces are one such option.
  void note(const OSSL_PARAM* parameters) {
    std::array size{OSSL_PARAM_construct_size_t(OSSL_SIGNATURE_PARAM_DIGEST_SIZE, &digest_size),
                    OSSL_PARAM_construct_end()};
    plain = plain && pass(signature::get_ctx_params, size.data()) == 1 &&
            has_only(parameters, {OSSL_SIGNATURE_PARAM_DIGEST, OSSL_SIGNATURE_PARAM_DIGEST_SIZE,
                                  OSSL_SIGNATURE_PARAM_PROPERTIES});
  }

  [[nodiscard]] bool is_p256() const { return key && !key->halves().foreign; }

  [[nodiscard]] bool offloads(Input digest) const noexcept {
    return plain && (digest_size == 0 || digest_size == digest.size());
  }

  // Empty on failure.
  Input finish_hash(DigestBytes& digest) const noexcept {
    unsigned size = 0;
    if (hash.get() == nullptr || EVP_DigestFinal_ex(hash.get(), digest.data(), &size) != 1)
      return {};
    // Only after a final call, such as this query for the size, may a context change its hash.
    std::size_t unused = 0;
    pass(signature::digest_sign_final, nullptr, &unused, 0U);
    return {digest.data(), size};
  }
};

template <auto Entry>
int init(Ecdsa& self, void* key, const OSSL_PARAM* parameters) {
  const int accepted = self.pass(Entry, self.use(key), parameters);
  self.note(parameters);
  return accepted;
}

template <auto Entry>
bool digest_init(Ecdsa& self, const char* hash, void* key, const OSSL_PARAM* parameters) {
  const int accepted = self.pass(Entry, hash, self.use(key), parameters);
  self.note(parameters);
  std::array<char, 64> name{};
  std::array chosen{
      OSSL_PARAM_construct_utf8_string(OSSL_SIGNATURE_PARAM_DIGEST, name.data(), name.size() - 1),
      OSSL_PARAM_construct_end()};
  return accepted == 1 && self.pass(signature::get_ctx_params, chosen.data()) == 1 &&
         self.hash.begin(self.provider().inner_library(), name.data(), parameters);
}

int set_params(Ecdsa& self, const OSSL_PARAM* parameters) {
  const int accepted = self.pass(signature::set_ctx_params, parameters);
  self.note(parameters);
  // A change of hash ends the one in progress.
  if (self.pass(signature::digest_sign_update, nullptr, 0U) != 1) self.hash.drop();
  return accepted;
}

// Calls one of EVP's functions on the hash.
template <auto Function, class... Args>
int on_hash(Ecdsa& self, Args... args) {
  return self.hash.get() == nullptr ? 0 : Function(self.hash.get(), args...);
}

Outcome<p256::Sign> run(Offload& offload, const p256::SigningKey& key, Input digest) {
  if (offload.precomputes()) return offload.run<p256::Sign>({key, p256::to_digest(digest)});
  return offload.run<p256::SignOnline>({key, p256::to_digest(digest)});
}

// `inside` has the default provider sign the digest.
int sign_digest(const Ecdsa& self, unsigned char* out, std::size_t* size, std::size_t room,
                Input digest, auto inside) {
  if (out == nullptr || !self.is_p256()) return inside();
  const bool offloads = room >= der::longest_signature && self.offloads(digest);
  const p256::SigningKey* key = offloads ? self.key->signing_key() : nullptr;
  Offload& offload = self.provider().offload();
  const auto result = key != nullptr ? run(offload, *key, digest) : offload.decline<p256::Sign>();
  if (!result || is_refusal(result->status())) return inside();
  if (!*result) return 0;
  *size = der::encode(**result, out);
  return 1;
}

// `inside` has the default provider verify the digest. It also has the last word on a refusal,
// because it tells a sum at infinity, a number out of range and a mere mismatch apart.
int verify_digest(const Ecdsa& self, Input claimed, Input digest, auto inside) {
  if (!self.is_p256()) return inside();
  const auto& point = self.key->halves().public_key;
  const auto numbers = der::decode(claimed);
  Offload& offload = self.provider().offload();
  const auto result = point && numbers && self.offloads(digest)
                          ? offload.run<p256::Verify>({*point, p256::to_digest(digest), *numbers})
                          : offload.decline<p256::Verify>();
  if (!result || is_refusal(result->status())) return inside();
  return *result ? 1 : -1;
}

int sign(Ecdsa& self, unsigned char* out, std::size_t* size, std::size_t room,
         const unsigned char* digest, std::size_t length) {
  return sign_digest(self, out, size, room, {digest, length},
                     [&] { return self.pass(signature::sign, out, size, room, digest, length); });
}

int verify(Ecdsa& self, const unsigned char* claimed, std::size_t size, const unsigned char* digest,
           std::size_t length) {
  return verify_digest(self, {claimed, size}, {digest, length},
                       [&] { return self.pass(signature::verify, claimed, size, digest, length); });
}

// Initialising again without a key makes the inner context take a digest, and changes no option.
int sign_final(Ecdsa& self, unsigned char* out, std::size_t* size, std::size_t room) {
  if (out == nullptr) return self.pass(signature::digest_sign_final, out, size, room);
  DigestBytes bytes{};
  const Input digest = self.finish_hash(bytes);
  if (digest.empty()) return 0;
  return sign_digest(self, out, size, room, digest, [&] {
    if (self.pass(signature::sign_init, nullptr, nullptr) != 1) return 0;
    return self.pass(signature::sign, out, size, room, digest.data(), digest.size());
  });
}

int verify_final(Ecdsa& self, const unsigned char* claimed, std::size_t size) {
  if (claimed == nullptr) return self.pass(signature::digest_verify_final, claimed, size);
  DigestBytes bytes{};
  const Input digest = self.finish_hash(bytes);
  if (digest.empty()) return 0;
  return verify_digest(self, {claimed, size}, digest, [&] {
    if (self.pass(signature::verify_init, nullptr, nullptr) != 1) return 0;
    return self.pass(signature::verify, claimed, size, digest.data(), digest.size());
  });
}

}  // namespace

DispatchTable ecdsa_table(const DispatchTable& inner) {
  namespace entry = signature;
  constexpr auto update = &on_hash<EVP_DigestUpdate, const unsigned char*, std::size_t>;
  auto pass = Ecdsa::common_table<Ecdsa>(inner);
  pass.replace<&set_params>(entry::set_ctx_params);
  pass.replace<&init<entry::sign_init>>(entry::sign_init);
  pass.replace<&init<entry::verify_init>>(entry::verify_init);
  pass.replace<&sign>(entry::sign);
  pass.replace<&verify>(entry::verify);
  pass.replace<&digest_init<entry::digest_sign_init>>(entry::digest_sign_init);
  pass.replace<&digest_init<entry::digest_verify_init>>(entry::digest_verify_init);
  pass.replace<update>(entry::digest_sign_update);
  pass.replace<update>(entry::digest_verify_update);
  pass.replace<&sign_final>(entry::digest_sign_final);
  pass.replace<&verify_final>(entry::digest_verify_final);
  pass.replace<&on_hash<EVP_MD_CTX_get_params, OSSL_PARAM*>>(entry::get_ctx_md_params);
  pass.replace<&on_hash<EVP_MD_CTX_set_params, const OSSL_PARAM*>>(entry::set_ctx_md_params);
  pass.via_context(entry::gettable_ctx_md_params, entry::settable_ctx_md_params);
  return pass.table;
}

}  // namespace gbp::provider
