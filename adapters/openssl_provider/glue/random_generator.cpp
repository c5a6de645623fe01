#include "glue/random_generator.hpp"

#include <openssl/core_dispatch.h>
#include <openssl/rand.h>

#include <atomic>
#include <ctime>
#include <string_view>

#include "gbp/detail/os/log.hpp"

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

// `generator` is null if it does not work. Comparing names avoids the lock that EVP_RAND_is_a
// takes.
bool is_usual(EVP_RAND_CTX* generator) noexcept {
  return generator != nullptr &&
         std::string_view{EVP_RAND_get0_name(EVP_RAND_CTX_get0_rand(generator))} == "CTR-DRBG";
}

// OpenSSL does not say what seeds its generator, so gbp assumes that any provider which could does.
// The base provider has only OpenSSL's usual source.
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
    bool is_loader;
    bool is_usual;
  };
  static constinit thread_local Answer latest{};
  timespec now{};
  static_cast<void>(::clock_gettime(CLOCK_MONOTONIC_COARSE, &now));  // It ticks every few ms.
  if (latest.id == id_ && latest.time.tv_nsec == now.tv_nsec && latest.time.tv_sec == now.tv_sec) {
    return latest.is_usual && (!latest.is_loader || has_usual_generators());
  }
  latest = {id_, now, ::pthread_equal(::pthread_self(), loader_) != 0,
            has_usual_generators() && has_usual_seed()};
  if (static constinit std::atomic_flag reported; !latest.is_usual && !reported.test_and_set()) {
    detail::log_line("the program has another random generator than OpenSSL's usual one; ",
                     "using the CPU for all that needs randomness");
  }
  return latest.is_usual;
}

bool RandomGenerator::has_usual_generators() const noexcept {
  if (has_legacy_generator()) return false;
  OSSL_LIB_CTX* const library = openssl_.instance().library;
  ERR_set_mark();
  const bool are_usual =
      is_usual(RAND_get0_private(library)) && is_usual(RAND_get0_public(library));
  ERR_pop_to_mark();
  return are_usual;
}

bool RandomGenerator::has_usual_seed() const noexcept {
  bool has_other = false;
  for_each_provider(openssl_.instance().library, [&](const OSSL_PROVIDER* provider) {
    has_other = has_other || offers_randomness(provider);
  });
  return !has_other;
}

}  // namespace gbp::provider
