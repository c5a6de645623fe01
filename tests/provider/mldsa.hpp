// Wrappers for the EVP calls of ML-DSA, which needs OpenSSL 3.5. They return failures unchecked.
#pragma once

#include <dlfcn.h>

#include <array>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "kem.hpp"

namespace gbp::test::evp {

struct MlDsaType {
  const char* name = nullptr;
  const char* prefix = nullptr;
  std::size_t signature_size = 0;

  [[nodiscard]] std::string counter(const char* operation) const {
    return std::string{prefix} + operation;
  }
};

inline constexpr std::array mldsa_types{MlDsaType{"ML-DSA-44", "mldsa44_", 2420},
                                        MlDsaType{"ML-DSA-65", "mldsa65_", 3309},
                                        MlDsaType{"ML-DSA-87", "mldsa87_", 4627}};
inline constexpr std::size_t mldsa_room = 5000;

struct MlDsaOptions {
  NamedOctets strings{};
  std::vector<std::pair<const char*, int>> numbers{};

  // It points into this object.
  [[nodiscard]] std::vector<OSSL_PARAM> list() {
    for (auto& string : strings) string.second.reserve(1);  // OpenSSL refuses a null address
    std::vector<OSSL_PARAM> all = parameters_of(strings);
    for (auto& [name, value] : numbers) {
      all.insert(all.end() - 1, OSSL_PARAM_construct_int(name, &value));
    }
    return all;
  }
};

// A function that is newer than the headers.
template <class Function>
Function* newer(const char* name) {
  void* const found = ::dlsym(RTLD_DEFAULT, name);
  support::require(found != nullptr, name);
  return reinterpret_cast<Function*>(found);
}

// `init` is EVP_PKEY_sign_message_init or its twin. Null if that refuses.
inline KeyContext begin_message(const char* init, const Library& library, const Key& key,
                                MlDsaOptions options = {}) {
  const support::Handle<EVP_SIGNATURE, EVP_SIGNATURE_free> algorithm{
      EVP_SIGNATURE_fetch(library.get(), EVP_PKEY_get0_type_name(key.get()), nullptr)};
  KeyContext context = context_for(library, key);
  const auto begin = newer<int(EVP_PKEY_CTX*, EVP_SIGNATURE*, const OSSL_PARAM*)>(init);
  if (begin(context.get(), algorithm.get(), options.list().data()) != 1) context.reset();
  return context;
}

inline KeyContext message_signer(const Library& library, const Key& key,
                                 const MlDsaOptions& options = {}) {
  return begin_message("EVP_PKEY_sign_message_init", library, key, options);
}

inline KeyContext message_verifier(const Library& library, const Key& key,
                                   const MlDsaOptions& options = {}) {
  return begin_message("EVP_PKEY_verify_message_init", library, key, options);
}

inline Output sign_message(const Library& library, const Key& key, const Blob& message,
                           const MlDsaOptions& options = {}) {
  const KeyContext context = message_signer(library, key, options);
  return context ? sign(context, message, mldsa_room) : Output{};
}

inline int verify_message(const Library& library, const Key& key, const Blob& signature,
                          const Blob& message, const MlDsaOptions& options = {}) {
  const KeyContext context = message_verifier(library, key, options);
  return context ? verify(context, signature, message) : 0;
}

// For the suites whose names begin with `mldsa`, which have CTest entries of their own.
struct WithMlDsa : Compared {
  const Blob seed = Blob(32, 7);
  const Blob message = Blob(130, 1);
  const MlDsaOptions deterministic{.numbers = {{"deterministic", 1}}};

  WithMlDsa() {
    if (!is_at_least(5)) skip("this OpenSSL has no ML-DSA; GBP_OPENSSL35 names the prefix of 3.5");
  }

  [[nodiscard]] Key key(const Library& library, const char* type = "ML-DSA-44") const {
    return from_octets(library, type, {{"seed", seed}});
  }
};

}  // namespace gbp::test::evp
