// Wrappers for EVP calls on keys of any type and bytes of any shape. They return failures
// unchecked.
#pragma once

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/param_build.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "fixture.hpp"

namespace gbp::test::evp {

using support::Key;
using support::KeyContext;
using Blob = std::vector<std::uint8_t>;
using Options = std::vector<std::pair<const char*, const char*>>;  // as for -pkeyopt
using Number = support::Handle<BIGNUM, BN_free>;
using HashContext = support::Handle<EVP_MD_CTX, EVP_MD_CTX_free>;

inline bool is_at_least(unsigned minor) {
  return OPENSSL_version_major() > 3 || OPENSSL_version_minor() >= minor;
}

template <class... Rest>
Blob join(Blob first, const Rest&... rest) {
  (first.insert(first.end(), rest.begin(), rest.end()), ...);
  return first;
}

inline Number number(const Blob& bytes) {
  return Number{BN_bin2bn(bytes.data(), static_cast<int>(bytes.size()), nullptr)};
}

inline Blob der(const Blob& r, const Blob& s) {
  const support::Handle<ECDSA_SIG, ECDSA_SIG_free> pair{ECDSA_SIG_new()};
  ECDSA_SIG_set0(pair.get(), number(r).release(), number(s).release());
  Blob encoded(static_cast<std::size_t>(i2d_ECDSA_SIG(pair.get(), nullptr)));
  unsigned char* next = encoded.data();
  i2d_ECDSA_SIG(pair.get(), &next);
  return encoded;
}

// A return value, and the output if that is 1.
struct Output {
  int result = 0;
  Blob bytes{};
  bool operator==(const Output&) const = default;
};

inline Output output(std::size_t room, auto call) {
  Blob bytes(room);
  const int result = call(bytes.data(), &room);
  bytes.resize(result == 1 ? room : 0);
  return {result, bytes};
}

// Returns what `write` sends to the stream that it is given.
inline std::string written(auto write) {
  const support::Handle<BIO, BIO_free> stream{BIO_new(BIO_s_mem())};
  write(stream.get());
  char* text = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(stream.get(), &text));
  return {text, text + size};
}

inline void apply(EVP_PKEY_CTX* context, const Options& options) {
  for (const auto& [name, value] : options) {
    support::require(EVP_PKEY_CTX_ctrl_str(context, name, value) == 1, name);
  }
}

inline Key generate(const Library& library, const char* type, const Options& options = {}) {
  const KeyContext context{EVP_PKEY_CTX_new_from_name(library.get(), type, nullptr)};
  support::require(EVP_PKEY_keygen_init(context.get()) == 1, type);
  apply(context.get(), options);
  return support::generate(context);
}

inline Key generate_p256(const Library& library) {
  return generate(library, "EC", {{"group", "P-256"}});
}

// An empty half is left out, and no curve means Ed25519. Null if the key is refused.
inline Key import(const Library& library, const char* curve, const Blob& public_key,
                  const Blob& private_key = {}) {
  const support::Handle<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free> builder{OSSL_PARAM_BLD_new()};
  const auto push = [&](const char* name, const Blob& bytes) {
    if (bytes.empty()) return;
    OSSL_PARAM_BLD_push_octet_string(builder.get(), name, bytes.data(), bytes.size());
  };
  const Number scalar = private_key.empty() ? nullptr : number(private_key);
  push(OSSL_PKEY_PARAM_PUB_KEY, public_key);
  if (curve == nullptr) {
    push(OSSL_PKEY_PARAM_PRIV_KEY, private_key);
  } else {
    OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve, 0);
    if (scalar) OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_PRIV_KEY, scalar.get());
  }
  const support::Handle<OSSL_PARAM, OSSL_PARAM_free> list{OSSL_PARAM_BLD_to_param(builder.get())};
  const KeyContext context{
      EVP_PKEY_CTX_new_from_name(library.get(), curve == nullptr ? "ED25519" : "EC", nullptr)};
  EVP_PKEY* key = nullptr;
  EVP_PKEY_fromdata_init(context.get());
  EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_KEYPAIR, list.get());
  return Key{key};
}

inline Blob octets(const Key& key, const char* name = OSSL_PKEY_PARAM_PUB_KEY) {
  return output(8192,
                [&](unsigned char* out, std::size_t* size) {
                  return EVP_PKEY_get_octet_string_param(key.get(), name, out, *size, size);
                })
      .bytes;
}

// The name and the value of all that the key holds. Empty if it is null.
inline std::vector<std::pair<std::string, Blob>> exported(const Key& key) {
  OSSL_PARAM* list = nullptr;
  if (key) EVP_PKEY_todata(key.get(), EVP_PKEY_KEYPAIR, &list);
  const support::Handle<OSSL_PARAM, OSSL_PARAM_free> owned{list};
  std::vector<std::pair<std::string, Blob>> values;
  for (; list != nullptr && list->key != nullptr; ++list) {
    const auto* bytes = static_cast<const std::uint8_t*>(list->data);
    values.emplace_back(list->key, Blob{bytes, bytes + list->data_size});
  }
  return values;
}

inline KeyContext context_for(const Library& library, const Key& key) {
  return KeyContext{EVP_PKEY_CTX_new_from_pkey(library.get(), key.get(), nullptr)};
}

inline KeyContext begin(const Library& library, const Key& key, int (*init)(EVP_PKEY_CTX*),
                        const Options& options = {}) {
  KeyContext context = context_for(library, key);
  support::require(init(context.get()) == 1, "cannot begin an operation");
  apply(context.get(), options);
  return context;
}

inline Output sign(const KeyContext& context, const Blob& input, std::size_t room = 256) {
  return output(room, [&](unsigned char* out, std::size_t* size) {
    return EVP_PKEY_sign(context.get(), out, size, input.data(), input.size());
  });
}

inline int verify(const KeyContext& context, const Blob& signature, const Blob& input) {
  return EVP_PKEY_verify(context.get(), signature.data(), signature.size(), input.data(),
                         input.size());
}

inline Output sign_digest(const Library& library, const Key& key, const Blob& digest) {
  return sign(begin(library, key, EVP_PKEY_sign_init), digest);
}

inline int verify_digest(const Library& library, const Key& key, const Blob& signature,
                         const Blob& digest) {
  return verify(begin(library, key, EVP_PKEY_verify_init), signature, digest);
}

// A key and how to use it on a whole message.
struct Scheme {
  const Key& key;
  const char* hash = nullptr;
  Options options{};

  [[nodiscard]] HashContext begin(const Library& library,
                                  decltype(EVP_DigestSignInit_ex) init) const {
    HashContext context{EVP_MD_CTX_new()};
    EVP_PKEY_CTX* inner = nullptr;
    support::require(
        init(context.get(), &inner, hash, library.get(), nullptr, key.get(), nullptr) == 1,
        "cannot begin a message");
    apply(inner, options);
    return context;
  }

  [[nodiscard]] Output sign(const Library& library, const Blob& message,
                            std::size_t room = 256) const {
    return sign(begin(library, EVP_DigestSignInit_ex), message, room);
  }

  static Output sign(const HashContext& context, const Blob& message, std::size_t room = 256) {
    return output(room, [&](unsigned char* out, std::size_t* size) {
      return EVP_DigestSign(context.get(), out, size, message.data(), message.size());
    });
  }

  [[nodiscard]] int verify(const Library& library, const Blob& signature,
                           const Blob& message) const {
    return EVP_DigestVerify(begin(library, EVP_DigestVerifyInit_ex).get(), signature.data(),
                            signature.size(), message.data(), message.size());
  }
};

inline Output secret_from(const KeyContext& context, std::size_t room = 256) {
  return output(room, [&](unsigned char* out, std::size_t* size) {
    return EVP_PKEY_derive(context.get(), out, size);
  });
}

inline Output agree(const Library& library, const Key& mine, const Key& theirs,
                    const Options& options = {}, std::size_t room = 256) {
  const KeyContext context = begin(library, mine, EVP_PKEY_derive_init, options);
  const int accepted = EVP_PKEY_derive_set_peer(context.get(), theirs.get());
  return accepted == 1 ? secret_from(context, room) : Output{accepted};
}

}  // namespace gbp::test::evp
