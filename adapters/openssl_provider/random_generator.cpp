#include "random_generator.hpp"

#include <openssl/core_dispatch.h>
#include <openssl/rand.h>

#include <atomic>
#include <ctime>
#include <string_view>

namespace gbp::provider {
namespace {

constinit std::atomic<std::uint64_t> last_id{0};

bool has_legacy_generator() noexcept {
#ifdef OPENSSL_NO_DEPRECATED_3_0
  return false;
#else
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  return RAND_get_rand_method() != RAND_OpenSSL();
#pragma GCC diagnostic pop
#endif
}

// OpenSSL does not say what seeds its generator, so any provider that could is taken to. The base
// provider has only OpenSSL's usual source.
bool offers_randomness(const OSSL_PROVIDER* provider) noexcept {
  const std::string_view name = OSSL_PROVIDER_get0_name(provider);
  if (name == "default" || name == "base") return false;
  int no_cache = 0;
  const OSSL_ALGORITHM* const list =
      OSSL_PROVIDER_query_operation(provider, OSSL_OP_RAND, &no_cache);
  const bool has_any = !each_algorithm(list).empty();
  OSSL_PROVIDER_unquery_operation(provider, OSSL_OP_RAND, list);
  return has_any;
}

}  // namespace

RandomGenerator::RandomGenerator(const DefaultProvider& openssl) noexcept
    : openssl_{openssl}, id_{++last_id} {}

bool RandomGenerator::is_the_usual_one() const noexcept {
  struct Answer {
    std::uint64_t id;
    timespec time;
    bool is_usual;
  };
  static constinit thread_local Answer latest{};
  timespec now{};
  static_cast<void>(::clock_gettime(CLOCK_MONOTONIC_COARSE, &now));  // it ticks every few ms
  if (latest.id != id_ || latest.time.tv_nsec != now.tv_nsec || latest.time.tv_sec != now.tv_sec) {
    latest = {id_, now, ask()};
  }
  return latest.is_usual;
}

bool RandomGenerator::ask() const noexcept {
  if (has_legacy_generator()) return false;
  OSSL_LIB_CTX* const library = openssl_.instance().library;
  ERR_set_mark();
  EVP_RAND_CTX* const generator = RAND_get0_private(library);  // null if it does not work
  bool is_usual =
      generator != nullptr && EVP_RAND_is_a(EVP_RAND_CTX_get0_rand(generator), "CTR-DRBG") == 1;
  for_each_provider(library, [&](const OSSL_PROVIDER* provider) {
    is_usual = is_usual && !offers_randomness(provider);
  });
  ERR_pop_to_mark();
  return is_usual;
}

}  // namespace gbp::provider
