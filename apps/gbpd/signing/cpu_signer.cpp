#include "signing/cpu_signer.hpp"

#include <openssl/core_names.h>
#include <openssl/params.h>
#include <openssl/rsa.h>

#include <array>
#include <new>

#include "held/requests.hpp"

namespace gbp::daemon {
namespace {

bool set_rsa_padding(EVP_PKEY_CTX* context, const held::RequestHeader& header) noexcept {
  const auto hash = [](const char* name, held::Hash which) {
    return OSSL_PARAM_construct_utf8_string(name, const_cast<char*>(held::facts_of(which)->name),
                                            0);
  };
  const bool is_pss = header.scheme == held::Scheme::rsa_pss;
  int padding = is_pss ? RSA_PKCS1_PSS_PADDING : RSA_PKCS1_PADDING;
  int salt_size = static_cast<int>(header.salt_size);
  std::array<OSSL_PARAM, 5> list{OSSL_PARAM_construct_int(OSSL_SIGNATURE_PARAM_PAD_MODE, &padding),
                                 hash(OSSL_SIGNATURE_PARAM_DIGEST, header.hash)};
  if (is_pss) {
    list[2] = hash(OSSL_SIGNATURE_PARAM_MGF1_DIGEST, header.mask_hash);
    list[3] = OSSL_PARAM_construct_int(OSSL_SIGNATURE_PARAM_PSS_SALTLEN, &salt_size);
  }
  return EVP_PKEY_CTX_set_params(context, list.data()) == 1;
}

bool sign_digest(EVP_PKEY* key, const held::Request& request, std::uint8_t* out,
                 std::size_t& size) noexcept {
  const support::KeyContext context{EVP_PKEY_CTX_new_from_pkey(nullptr, key, nullptr)};
  const BytesView digest = request.input.bytes();
  return context && EVP_PKEY_sign_init(context.get()) == 1 &&
         (request.header.scheme == held::Scheme::ecdsa ||
          set_rsa_padding(context.get(), request.header)) &&
         EVP_PKEY_sign(context.get(), out, &size, digest.data(), digest.size()) == 1;
}

bool sign_message(EVP_PKEY* key, const held::Request& request, std::uint8_t* out,
                  std::size_t& size) noexcept {
  int yes = 1;
  const std::array takes_mu{OSSL_PARAM_construct_int("mu", &yes), OSSL_PARAM_construct_end()};
  const bool is_mldsa = request.header.scheme == held::Scheme::mldsa;
  const support::DigestContext context{EVP_MD_CTX_new()};
  const BytesView input = request.input.bytes();
  return context &&
         EVP_DigestSignInit_ex(context.get(), nullptr, nullptr, nullptr, nullptr, key,
                               is_mldsa ? takes_mu.data() : nullptr) == 1 &&
         EVP_DigestSign(context.get(), out, &size, input.data(), input.size()) == 1;
}

}  // namespace

bool suits(const SigningKey& key, const held::Request& request) noexcept {
  using enum held::Scheme;
  const held::RequestHeader& header = request.header;
  const std::size_t size = request.input.bytes().size();
  if ((header.scheme == rsa_pss ? rsa_pkcs1 : header.scheme) != key.scheme) return false;
  if (header.scheme == ecdsa) return size != 0 && size <= EVP_MAX_MD_SIZE;
  if (header.scheme == mldsa) return size == 64;
  if (header.scheme == held::Scheme::ed25519) return size <= held::longest_input;

  const held::HashFacts* const hash = held::facts_of(header.hash);
  if (hash == nullptr || size != hash->size) return false;
  if (header.scheme == rsa_pkcs1) return true;
  const auto longest = held::longest_salt(key.bits, size);
  return held::facts_of(header.mask_hash) != nullptr && longest && header.salt_size <= *longest;
}

held::Answer sign_with_openssl(const SigningKey& key, const held::Request& request) noexcept try {
  auto size = static_cast<std::size_t>(EVP_PKEY_get_size(key.key.get()));
  held::Answer answer{held::Outcome::signature, std::vector<std::uint8_t>(size)};
  const bool takes_message =
      key.scheme == held::Scheme::ed25519 || key.scheme == held::Scheme::mldsa;
  const auto sign = takes_message ? &sign_message : &sign_digest;
  if (!sign(key.key.get(), request, answer.signature.data(), size)) {
    ERR_clear_error();
    return {held::Outcome::bad_request};
  }
  answer.signature.resize(size);
  return answer;
} catch (const std::bad_alloc&) {
  return {held::Outcome::overloaded};
}

}  // namespace gbp::daemon
