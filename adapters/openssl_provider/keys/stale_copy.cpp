#include "keys/stale_copy.hpp"

#include <atomic>
#include <stdexcept>

#include "context/provider.hpp"

namespace gbp::provider {
namespace {

// While this thread is in find_copying_callback(), an export writes its callback here.
constinit thread_local OSSL_CALLBACK** sought_callback = nullptr;

support::Key key_of_parameters(OSSL_LIB_CTX* library, const char* query, const char* type,
                               const char* group) noexcept {
  const support::KeyContext maker{EVP_PKEY_CTX_new_from_name(library, type, query)};
  EVP_PKEY* key = nullptr;
  if (maker && EVP_PKEY_paramgen_init(maker.get()) == 1 &&
      EVP_PKEY_CTX_set_group_name(maker.get(), group) == 1) {
    EVP_PKEY_paramgen(maker.get(), &key);
  }
  return support::Key{key};
}

// libcrypto has one callback for all copies between providers, but does not export it. So gbp has
// it compare one of gbp's keys with the default provider's, which needs a copy, and sees which it
// passes.
OSSL_CALLBACK* find_copying_callback(const Provider& provider, const char* type,
                                     const char* group) noexcept {
  const auto library = provider.program_library();
  if (!library) return nullptr;
  ERR_set_mark();
  const support::Key own = key_of_parameters(*library, basic_properties, type, group);
  const support::Key other =
      key_of_parameters(provider.default_provider().detached().library, nullptr, type, group);
  OSSL_CALLBACK* found = nullptr;
  sought_callback = &found;
  if (own && other) EVP_PKEY_parameters_eq(own.get(), other.get());
  sought_callback = nullptr;
  ERR_pop_to_mark();
  return found;
}

}  // namespace

void refuse_stale_copy() {
  throw std::runtime_error{
      "this key was changed after two providers had used it, and OpenSSL does not renew its copy; "
      "make a new key instead"};
}

bool copies_to_a_provider(const Provider& provider, OSSL_CALLBACK* callback, const Algorithm& type,
                          const char* group) {
  if (sought_callback != nullptr) {
    *sought_callback = callback;
    return false;
  }
  static constinit std::atomic<OSSL_CALLBACK*> known{nullptr};
  if (OSSL_CALLBACK* const copying = known.load()) return callback == copying;
  OSSL_CALLBACK* const found =
      find_copying_callback(provider, std::string{type.name}.c_str(), group);
  if (found == nullptr) return false;
  known = found;
  return callback == found;
}

}  // namespace gbp::provider
