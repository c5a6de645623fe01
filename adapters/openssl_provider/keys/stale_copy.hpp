// Detects an outdated copy of a key, so that an operation fails instead of using the old value.
//
// A key of gbp's is not copied while gbp is preferred, as gbp offers every operation on it. But a
// program's own query can put a key with one provider and an operation with another, as
// `provider!=fips` does for EC keys. OpenSSL then copies the key, and keeps that copy. After the
// key has changed, it copies it again for each operation, but frees the new copy unused and goes on
// with the old one. gbp has no way to renew that.
#pragma once

#include <openssl/core_names.h>

#include <array>
#include <cstdint>
#include <exception>
#include <utility>

#include "context/algorithm.hpp"
#include "glue/parameters.hpp"

namespace gbp::provider {

// The parts of an X25519 or EC key that a change can alter and a result depends on. None is secret.
struct KeySummary {
  std::array<std::uint8_t, 84> x{};  // OpenSSL's largest field has 661 bits
  std::array<std::uint8_t, 84> y{};
  int uses_cofactor = 0;
  int is_private = -1;

  // Reads the summary of one of the default provider's keys.
  static KeySummary of(const auto& key) noexcept {
    KeySummary summary;
    if (!ask(key, OSSL_PARAM_construct_BN(OSSL_PKEY_PARAM_EC_PUB_X, summary.x.data(),
                                          summary.x.size()))) {
      ask(key, OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, summary.x.data(),
                                                 summary.x.size()));
    }
    ask(key, OSSL_PARAM_construct_BN(OSSL_PKEY_PARAM_EC_PUB_Y, summary.y.data(), summary.y.size()));
    ask(key, OSSL_PARAM_construct_int(OSSL_PKEY_PARAM_USE_COFACTOR_ECDH, &summary.uses_cofactor));
    summary.is_private = key.forward(keymgmt::has, OSSL_KEYMGMT_SELECT_PRIVATE_KEY);
    return summary;
  }

  bool operator==(const KeySummary&) const = default;
};

// Throws std::runtime_error, which says what to do instead.
[[noreturn]] void refuse_stale_copy();

// Watches the copies that OpenSSL makes in gbp of other providers' keys. It imports a new copy,
// frees that, and uses the old one, all in a row on one thread and with no pause between. So a copy
// that is freed unused shows what the next key should be, if that is a copy too.
class IncomingCopies {
 public:
  // `copy` is null for any other import.
  static void imported(const void* copy) noexcept { latest_ = {.unused_import = copy}; }

  static void freeing(const auto& key) noexcept try {
    const bool is_unused = latest_.unused_import == &key;
    latest_.unused_import = nullptr;
    latest_.has_discarded = is_unused;
    if (is_unused) latest_.discarded = key.summary();
  } catch (const std::exception&) {
    latest_.discarded = {};  // No key matches this.
  }

  // Throws std::runtime_error if the key is a stale copy.
  static void using_key(const auto& key, bool is_copy) {
    latest_.unused_import = nullptr;
    if (std::exchange(latest_.has_discarded, false) && is_copy &&
        key.summary() != latest_.discarded) {
      refuse_stale_copy();
    }
  }

 private:
  struct Calls {
    const void* unused_import = nullptr;
    bool has_discarded = false;
    KeySummary discarded{};
  };
  static thread_local Calls latest_;
};

inline constinit thread_local IncomingCopies::Calls IncomingCopies::latest_{};

// Says whether an export of one of gbp's keys with this callback goes to another provider, and not
// to the program. `type` and `group` name any keys that gbp offers.
bool copies_to_a_provider(const Provider& provider, OSSL_CALLBACK* callback, const Algorithm& type,
                          const char* group);

}  // namespace gbp::provider
