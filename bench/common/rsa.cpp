#include "support/rsa.hpp"

#include <openssl/bn.h>
#include <openssl/core_names.h>
#include <openssl/params.h>

#include <array>
#include <string>

namespace gbp::support {
namespace {

KeyContext rsa_signer(const Library& library, const Key& key, sha::Hash hash,
                      const rsa::Padding& padding, int (*start)(EVP_PKEY_CTX*, const OSSL_PARAM*)) {
  std::vector<OSSL_PARAM> list;
  const auto add = [&](const char* name, const char* text) {
    list.push_back(OSSL_PARAM_construct_utf8_string(name, const_cast<char*>(text), 0));
  };
  std::string salt_size;
  add(OSSL_SIGNATURE_PARAM_DIGEST, name_of(hash));
  if (const auto* pss = std::get_if<rsa::Pss>(&padding)) {
    salt_size = pss->salt_size == rsa::Pss::any_salt
                    ? "auto"
                    : std::to_string(pss->salt_size.value_or(sha::size_of(hash)));
    add(OSSL_SIGNATURE_PARAM_PAD_MODE, "pss");
    add(OSSL_SIGNATURE_PARAM_PSS_SALTLEN, salt_size.c_str());
    add(OSSL_SIGNATURE_PARAM_MGF1_DIGEST, name_of(pss->mask_hash.value_or(hash)));
  }
  list.push_back(OSSL_PARAM_construct_end());
  KeyContext context{EVP_PKEY_CTX_new_from_pkey(library.get(), key.get(), nullptr)};
  require(context && start(context.get(), list.data()) == 1, "cannot set up an RSA signature");
  return context;
}

}  // namespace

std::vector<std::uint8_t> raise_to_e(const RsaNumbers& numbers, ByteView x) {
  const Handle<BN_CTX, BN_CTX_free> scratch{BN_CTX_new()};
  const auto read = [](ByteView bytes) {
    return Handle<BIGNUM, BN_free>{
        BN_bin2bn(bytes.data(), static_cast<int>(bytes.size()), nullptr)};
  };
  const auto base = read(x);
  const auto e = read(numbers.e);
  const auto n = read(numbers.n);
  const Handle<BIGNUM, BN_free> power{BN_new()};
  require(scratch && base && e && n && power, "cannot make a number");
  if (BN_cmp(base.get(), n.get()) >= 0) return {};
  std::vector<std::uint8_t> bytes(numbers.n.size());
  require(BN_mod_exp(power.get(), base.get(), e.get(), n.get(), scratch.get()) == 1 &&
              BN_bn2binpad(power.get(), bytes.data(), static_cast<int>(bytes.size())) >= 0,
          "cannot calculate");
  return bytes;
}

std::vector<std::uint8_t> sign(const Library& library, const Key& key, const sha::Digest& digest,
                               const rsa::Padding& padding) {
  const KeyContext context =
      rsa_signer(library, key, digest.hash(), padding, &EVP_PKEY_sign_init_ex);
  std::vector<std::uint8_t> signature(static_cast<std::size_t>(EVP_PKEY_get_size(key.get())));
  std::size_t size = signature.size();
  const ByteView bytes = digest.bytes();
  require(EVP_PKEY_sign(context.get(), signature.data(), &size, bytes.data(), bytes.size()) == 1,
          "cannot sign");
  return signature;
}

bool verifies(const Library& library, const Key& key, const sha::Digest& digest,
              const rsa::Padding& padding, ByteView signature) {
  const KeyContext context =
      rsa_signer(library, key, digest.hash(), padding, &EVP_PKEY_verify_init_ex);
  const int verdict = EVP_PKEY_verify(context.get(), signature.data(), signature.size(),
                                      digest.bytes().data(), digest.bytes().size());
  ERR_clear_error();
  return verdict == 1;
}

const char* name_of(sha::Hash hash) {
  constexpr std::array names{"SHA1",   "SHA224",     "SHA256",    "SHA384",
                             "SHA512", "SHA512-224", "SHA512-256"};
  return names.at(static_cast<std::size_t>(hash));
}

}  // namespace gbp::support
