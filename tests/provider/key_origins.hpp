// Every way in which a program can get a key.
#pragma once

#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <openssl/store.h>
#include <openssl/x509.h>

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "evp.hpp"

namespace gbp::test::evp {

using Stream = support::Handle<BIO, BIO_free>;
using ParameterList = support::Handle<OSSL_PARAM, OSSL_PARAM_free>;

struct KeyKind {
  const char* type;
  Options options{};
};

// One key in the forms that the origins start from, as unmodified OpenSSL writes them.
struct KeyForms {
  KeyForms(const Library& unmodified, KeyKind of_kind)
      : kind{std::move(of_kind)}, key{generate(unmodified, kind.type, kind.options)} {
    const auto* const password = reinterpret_cast<const unsigned char*>("secret");
    private_pem = written([&](BIO* out) {
      PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
    });
    encrypted_pem = written([&](BIO* out) {
      PEM_write_bio_PrivateKey(out, key.get(), EVP_aes_128_cbc(), password, 6, nullptr, nullptr);
    });
    parameters_pem = written([&](BIO* out) { PEM_write_bio_Parameters(out, key.get()); });
    private_der = written([&](BIO* out) { i2d_PrivateKey_bio(out, key.get()); });
    public_der = written([&](BIO* out) { i2d_PUBKEY_bio(out, key.get()); });

    const support::Handle<X509, X509_free> made{X509_new_ex(unmodified.get(), nullptr)};
    X509_gmtime_adj(X509_getm_notBefore(made.get()), 0);
    X509_gmtime_adj(X509_getm_notAfter(made.get()), 0);
    if (X509_set_pubkey(made.get(), key.get()) == 1 &&
        X509_sign(made.get(), generate_p256(unmodified).get(), EVP_sha256()) > 0) {
      certificate = written([&](BIO* out) { i2d_X509_bio(out, made.get()); });
    }
    ERR_clear_error();
  }

  KeyKind kind;
  Key key;
  std::string private_pem, encrypted_pem, parameters_pem, private_der, public_der, certificate;
};

inline Stream stream_of(const std::string& bytes) {
  return Stream{BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size()))};
}

inline Key from_pem(const Library& library, const std::string& text) {
  std::string password = "secret";
  return Key{PEM_read_bio_PrivateKey_ex(stream_of(text).get(), nullptr, nullptr, password.data(),
                                        library.get(), nullptr)};
}

inline Key from_data(const Library& library, const KeyForms& forms, int selection) {
  OSSL_PARAM* list = nullptr;
  EVP_PKEY_todata(forms.key.get(), selection, &list);
  const ParameterList owned{list};
  const KeyContext context{EVP_PKEY_CTX_new_from_name(library.get(), forms.kind.type, nullptr)};
  EVP_PKEY* key = nullptr;
  if (owned && EVP_PKEY_fromdata_init(context.get()) == 1) {
    EVP_PKEY_fromdata(context.get(), &key, selection, list);
  }
  return Key{key};
}

inline Key from_raw(const Library& library, const KeyForms& forms,
                    decltype(EVP_PKEY_get_raw_public_key) get,
                    decltype(EVP_PKEY_new_raw_public_key_ex) make) {
  const Output raw = output(
      8192, [&](unsigned char* out, std::size_t* size) { return get(forms.key.get(), out, size); });
  if (raw.result != 1) return nullptr;
  return Key{make(library.get(), forms.kind.type, nullptr, raw.bytes.data(), raw.bytes.size())};
}

inline Key from_certificate(const Library& library, const KeyForms& forms) {
  X509* made = X509_new_ex(library.get(), nullptr);
  const bool is_read = d2i_X509_bio(stream_of(forms.certificate).get(), &made) != nullptr;
  const support::Handle<X509, X509_free> certificate{made};
  return Key{is_read ? X509_get_pubkey(made) : nullptr};
}

inline Key from_store(const Library& library, const KeyForms& forms) {
  const Stream file = stream_of(forms.private_pem);
  const support::Handle<OSSL_STORE_CTX, OSSL_STORE_close> store{OSSL_STORE_attach(
      file.get(), "file", library.get(), nullptr, nullptr, nullptr, nullptr, nullptr, nullptr)};
  const support::Handle<OSSL_STORE_INFO, OSSL_STORE_INFO_free> found{OSSL_STORE_load(store.get())};
  return Key{found ? OSSL_STORE_INFO_get1_PKEY(found.get()) : nullptr};
}

// Makes the key from a legacy RSA or EC_KEY.
inline Key from_legacy(const Library& library, const KeyForms& forms) {
  const Key source = from_pem(library, forms.private_pem);
  Key key{EVP_PKEY_new()};
  const int id = source ? EVP_PKEY_get_base_id(source.get()) : 0;
  void* legacy = nullptr;
  if (id == EVP_PKEY_RSA) legacy = EVP_PKEY_get1_RSA(source.get());
  if (id == EVP_PKEY_EC) legacy = EVP_PKEY_get1_EC_KEY(source.get());
  return legacy != nullptr && EVP_PKEY_assign(key.get(), id, legacy) == 1 ? std::move(key)
                                                                          : nullptr;
}

// Makes the key as libssl makes its peer's.
inline Key from_share(const Library& library, const KeyForms& forms) {
  const KeyContext context{EVP_PKEY_CTX_new_from_name(library.get(), forms.kind.type, nullptr)};
  const Blob share = octets(forms.key, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY);
  if (share.empty() || EVP_PKEY_paramgen_init(context.get()) != 1) return nullptr;
  apply(context.get(), forms.kind.options);
  EVP_PKEY* made = nullptr;
  EVP_PKEY_paramgen(context.get(), &made);
  Key key{made};
  const bool is_set =
      key && EVP_PKEY_set1_encoded_public_key(made, share.data(), share.size()) == 1;
  return is_set ? std::move(key) : nullptr;
}

// The origins by name. Each returns null where the type has no such form.
inline std::map<std::string, Key> keys_from_every_origin(const Library& library,
                                                         const KeyForms& forms) {
  std::map<std::string, Key> keys;
  const auto* next = reinterpret_cast<const unsigned char*>(forms.public_der.data());
  keys["PEM"] = from_pem(library, forms.private_pem);
  keys["encrypted PEM"] = from_pem(library, forms.encrypted_pem);
  keys["parameters' PEM"].reset(PEM_read_bio_Parameters_ex(stream_of(forms.parameters_pem).get(),
                                                           nullptr, library.get(), nullptr));
  keys["private DER"].reset(
      d2i_PrivateKey_ex_bio(stream_of(forms.private_der).get(), nullptr, library.get(), nullptr));
  keys["public DER"].reset(d2i_PUBKEY_ex(nullptr, &next, static_cast<long>(forms.public_der.size()),
                                         library.get(), nullptr));
  keys["certificate"] = from_certificate(library, forms);
  keys["store"] = from_store(library, forms);
  keys["pair's data"] = from_data(library, forms, EVP_PKEY_KEYPAIR);
  keys["public data"] = from_data(library, forms, EVP_PKEY_PUBLIC_KEY);
  // Unmodified OpenSSL crashes on writing an RSA key that has no modulus.
  if (!std::string_view{forms.kind.type}.starts_with("RSA")) {
    keys["parameters' data"] = from_data(library, forms, EVP_PKEY_KEY_PARAMETERS);
  }
  keys["raw private"] =
      from_raw(library, forms, EVP_PKEY_get_raw_private_key, EVP_PKEY_new_raw_private_key_ex);
  keys["raw public"] =
      from_raw(library, forms, EVP_PKEY_get_raw_public_key, EVP_PKEY_new_raw_public_key_ex);
  keys["legacy"] = from_legacy(library, forms);
  keys["share"] = from_share(library, forms);
  keys["copy"].reset(keys["PEM"] ? EVP_PKEY_dup(keys["PEM"].get()) : nullptr);
  keys["generated"] = generate(library, forms.kind.type, forms.kind.options);
  ERR_clear_error();
  return keys;
}

}  // namespace gbp::test::evp
