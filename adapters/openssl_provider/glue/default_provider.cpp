#include "glue/default_provider.hpp"

#include <algorithm>
#include <memory>

#include "gbp/detail/os/process.hpp"

namespace gbp::provider {

// gbp's own library context, with the default provider in it. A process has one, which is never
// freed: a thread that has drawn randomness from a library context crashes when it ends if that is
// gone.
struct DefaultProvider::Detached {
  support::LibraryContext library{OSSL_LIB_CTX_new()};
  support::LoadedProvider provider{library ? OSSL_PROVIDER_load(library.get(), "default")
                                           : nullptr};

  static const Detached& get() {
    static constinit std::atomic<Detached*> place{nullptr};
    return detail::publish_once(place, [] {
      auto made = std::make_unique<Detached>();
      support::require(made->provider != nullptr, "cannot load OpenSSL's default provider");
      return made;
    });
  }
};

DefaultProvider::DefaultProvider(std::optional<OSSL_LIB_CTX*> program_library)
    : detached_{Detached::get()}, program_library_{program_library} {}

// The default provider is recognised by its functions, because any provider can have any name.
const OSSL_PROVIDER* DefaultProvider::in_program() const noexcept {
  const OSSL_PROVIDER* found = in_program_.load(std::memory_order_acquire);
  if (found != nullptr || !program_library_) return found;
  const OSSL_DISPATCH* const functions = OSSL_PROVIDER_get0_dispatch(detached_.provider.get());
  for_each_provider(*program_library_, [&](const OSSL_PROVIDER* provider) {
    if (OSSL_PROVIDER_get0_dispatch(provider) == functions) found = provider;
  });
  if (found != nullptr) in_program_.store(found, std::memory_order_release);
  return found;
}

DefaultProvider::Instance DefaultProvider::instance() const noexcept {
  const OSSL_PROVIDER* const found = in_program();
  if (found == nullptr) return detached();
  return {program_library_.value_or(nullptr), OSSL_PROVIDER_get0_provider_ctx(found)};
}

DefaultProvider::Instance DefaultProvider::detached() const noexcept {
  return {detached_.library.get(), OSSL_PROVIDER_get0_provider_ctx(detached_.provider.get())};
}

std::span<const OSSL_ALGORITHM> DefaultProvider::algorithms(int operation) const noexcept {
  int no_cache = 0;
  return each_algorithm(
      OSSL_PROVIDER_query_operation(detached_.provider.get(), operation, &no_cache));
}

const OSSL_ALGORITHM* DefaultProvider::find(int operation, std::string_view name) const noexcept {
  for (const OSSL_ALGORITHM& algorithm : algorithms(operation)) {
    if (has_name(algorithm.algorithm_names, name)) return &algorithm;
  }
  return nullptr;
}

int DefaultProvider::for_each(const char* capability, OSSL_CALLBACK* callback,
                              void* argument) const noexcept {
  return OSSL_PROVIDER_get_capabilities(detached_.provider.get(), capability, callback, argument);
}

bool has_name(std::string_view names, std::string_view name) noexcept {
  const auto lower = [](unsigned char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return any_part(names, ':', [&](std::string_view one) {
    return std::ranges::equal(one, name, {}, lower, lower);
  });
}

std::span<const OSSL_ALGORITHM> each_algorithm(const OSSL_ALGORITHM* list) noexcept {
  std::size_t count = 0;
  while (list != nullptr && list[count].algorithm_names != nullptr) ++count;
  return {list, count};
}

}  // namespace gbp::provider
