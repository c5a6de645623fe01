#include "default_provider.hpp"

#include <algorithm>

namespace gbp::provider {

DefaultProvider::DefaultProvider() : library_{OSSL_LIB_CTX_new()} {
  if (library_) provider_.reset(OSSL_PROVIDER_load(library(), "default"));
  support::require(provider_ != nullptr, "cannot load OpenSSL's default provider");
  context_ = OSSL_PROVIDER_get0_provider_ctx(provider_.get());
}

std::span<const OSSL_ALGORITHM> DefaultProvider::algorithms(int operation) const noexcept {
  int no_cache = 0;
  return each_algorithm(OSSL_PROVIDER_query_operation(provider_.get(), operation, &no_cache));
}

const OSSL_ALGORITHM* DefaultProvider::find(int operation, std::string_view name) const noexcept {
  for (const OSSL_ALGORITHM& algorithm : algorithms(operation)) {
    if (has_name(algorithm.algorithm_names, name)) return &algorithm;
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
    const std::string_view one = names.substr(0, end);
    const auto lower = [](unsigned char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
    if (std::ranges::equal(one, name, {}, lower, lower)) return true;
    if (end == std::string_view::npos) return false;
    names.remove_prefix(end + 1);
  }
}

std::span<const OSSL_ALGORITHM> each_algorithm(const OSSL_ALGORITHM* list) noexcept {
  std::size_t count = 0;
  while (list != nullptr && list[count].algorithm_names != nullptr) ++count;
  return {list, count};
}

}  // namespace gbp::provider
