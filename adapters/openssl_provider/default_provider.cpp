#include "default_provider.hpp"

namespace gbp::provider {

DefaultProvider::DefaultProvider() : library_{OSSL_LIB_CTX_new()} {
  if (library_) provider_.reset(OSSL_PROVIDER_load(library(), "default"));
  support::require(provider_ != nullptr, "cannot load OpenSSL's default provider");
  context_ = OSSL_PROVIDER_get0_provider_ctx(provider_.get());
}

const OSSL_ALGORITHM* DefaultProvider::find(int operation, std::string_view name) const noexcept {
  int no_cache = 0;
  const OSSL_ALGORITHM* algorithm =
      OSSL_PROVIDER_query_operation(provider_.get(), operation, &no_cache);
  for (; algorithm != nullptr && algorithm->algorithm_names != nullptr; ++algorithm) {
    if (has_name(algorithm->algorithm_names, name)) return algorithm;
  }
  return nullptr;
}

int DefaultProvider::for_each(const char* capability, OSSL_CALLBACK* callback,
                              void* argument) const noexcept {
  return OSSL_PROVIDER_get_capabilities(provider_.get(), capability, callback, argument);
}

bool has_name(std::string_view names, std::string_view name) noexcept {
  for (;;) {
    const std::size_t end = names.find(':');
    if (names.substr(0, end) == name) return true;
    if (end == std::string_view::npos) return false;
    names.remove_prefix(end + 1);
  }
}

}  // namespace gbp::provider
