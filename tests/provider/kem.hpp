// Wrappers for the EVP calls of ML-KEM and its hybrids. They return failures unchecked.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "evp.hpp"

namespace gbp::test::evp {

struct KemType {
  const char* name = nullptr;
  const char* group = nullptr;
  const char* lattice = nullptr;  // how the counters of its parts begin
  const char* curve = nullptr;
  std::size_t secret_size = 32;
};

inline constexpr std::array kem_types{
    KemType{"ML-KEM-512", "MLKEM512", "mlkem512"},
    KemType{"ML-KEM-768", "MLKEM768", "mlkem768"},
    KemType{"ML-KEM-1024", "MLKEM1024", "mlkem1024"},
    KemType{"X25519MLKEM768", "X25519MLKEM768", "mlkem768", "x25519", 64},
    KemType{"SecP256r1MLKEM768", "SecP256r1MLKEM768", "mlkem768", "p256", 64},
    KemType{"SecP384r1MLKEM1024", "SecP384r1MLKEM1024", "mlkem1024", "p384", 80},
};

using NamedOctets = std::vector<std::pair<std::string, Blob>>;

// It points into `values`.
inline std::vector<OSSL_PARAM> parameters_of(NamedOctets& values) {
  std::vector<OSSL_PARAM> list;
  for (auto& [name, bytes] : values) {
    list.push_back(OSSL_PARAM_construct_octet_string(name.c_str(), bytes.data(), bytes.size()));
  }
  list.push_back(OSSL_PARAM_construct_end());
  return list;
}

// Null if the key is refused.
inline Key from_octets(const Library& library, const char* type, NamedOctets values,
                       int selection = EVP_PKEY_KEYPAIR) {
  const KeyContext context{EVP_PKEY_CTX_new_from_name(library.get(), type, nullptr)};
  support::require(EVP_PKEY_fromdata_init(context.get()) == 1, type);
  EVP_PKEY* key = nullptr;
  EVP_PKEY_fromdata(context.get(), &key, selection, parameters_of(values).data());
  return Key{key};
}

inline int set_octets(const KeyContext& context, const char* name, const Blob& bytes) {
  NamedOctets values{{name, bytes}};
  return EVP_PKEY_CTX_set_params(context.get(), parameters_of(values).data());
}

inline Key generate_from(const Library& library, const char* type, const Blob& seed) {
  const KeyContext generator = support::key_generator(library, type);
  return set_octets(generator, "seed", seed) == 1 ? support::generate(generator) : nullptr;
}

inline Key blank_key(const Library& library, const char* type) {
  const KeyContext context{EVP_PKEY_CTX_new_from_name(library.get(), type, nullptr)};
  EVP_PKEY* key = nullptr;
  support::require(
      EVP_PKEY_paramgen_init(context.get()) == 1 && EVP_PKEY_paramgen(context.get(), &key) == 1,
      type);
  return Key{key};
}

inline Blob share_of(const Key& key) { return octets(key, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY); }

// As libssl makes a peer's key. Null if the share is refused.
inline Key from_share(const Library& library, const char* type, const Blob& share) {
  Key key = blank_key(library, type);
  if (EVP_PKEY_set1_encoded_public_key(key.get(), share.data(), share.size()) != 1) key.reset();
  return key;
}

struct Encapsulated {
  int result = 0;
  Blob ciphertext{};
  Blob secret{};
  bool operator==(const Encapsulated&) const = default;
};

inline Encapsulated encapsulate(const KeyContext& context, std::size_t room = 2048,
                                std::size_t secret_room = 100) {
  Blob secret(secret_room);
  const Output sent = output(room, [&](unsigned char* out, std::size_t* size) {
    return EVP_PKEY_encapsulate(context.get(), out, size, secret.data(), &secret_room);
  });
  secret.resize(sent.result == 1 ? secret_room : 0);
  return {sent.result, sent.bytes, secret};
}

inline Encapsulated encapsulate(const Library& library, const Key& key, const Blob& message = {}) {
  const KeyContext context = context_for(library, key);
  int result = EVP_PKEY_encapsulate_init(context.get(), nullptr);
  if (result == 1 && !message.empty()) result = set_octets(context, "ikme", message);
  return result == 1 ? encapsulate(context) : Encapsulated{result};
}

inline Output decapsulate(const Library& library, const Key& key, const Blob& ciphertext,
                          std::size_t room = 100) {
  const KeyContext context = context_for(library, key);
  const int ready = EVP_PKEY_decapsulate_init(context.get(), nullptr);
  if (ready != 1) return {ready};
  return output(room, [&](unsigned char* out, std::size_t* size) {
    return EVP_PKEY_decapsulate(context.get(), out, size, ciphertext.data(), ciphertext.size());
  });
}

// `reference` is unmodified OpenSSL where that has ML-KEM. Elsewhere it is gbp's CPU path, so a
// test also states the values that it expects.
struct WithKems : WithProvider {
  const Library offloaded = load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
  const Library on_cpu = load({{"GBP_BACKEND", "none"}});
  const Library& reference = is_at_least(5) ? unmodified : on_cpu;

  // Checks that `observe` sees the same in each, and returns that.
  auto alike(auto observe) const {
    auto expected = observe(reference);
    CHECK(observe(on_cpu) == expected);
    CHECK(observe(offloaded) == expected);
    ERR_clear_error();
    return expected;
  }

  // The reason that each gives for a failure.
  int refusal(auto succeeds) const {
    return alike([&](const Library& library) {
      ERR_clear_error();
      CHECK_FALSE(succeeds(library));
      return ERR_GET_REASON(ERR_peek_last_error());
    });
  }
};

}  // namespace gbp::test::evp
