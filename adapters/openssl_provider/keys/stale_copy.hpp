// Refusing to work with an outdated copy of a key.
//
// A key of gbp's is not copied while gbp is preferred, as gbp offers every operation on it. But a
// program's own query can put a key with one provider and an operation with another, as
// `provider!=fips` does for EC keys. OpenSSL then copies the key, and keeps that copy. After the
// key has changed, it copies it again for each operation, but frees the new copy unused and goes on
// with the old one. gbp cannot renew that, so it makes the operation fail.
#pragma once

#include <openssl/core.h>

#include <array>
#include <cstdint>
#include <exception>
#include <utility>

#include "context/algorithm.hpp"

namespace gbp::provider {

// All that a change of an X25519 or EC key can alter and a result depends on. None of it is secret.
struct KeySummary {
  std::array<std::uint8_t, 84> x{};  // OpenSSL's largest field has 661 bits
  std::array<std::uint8_t, 84> y{};
  int uses_cofactor = 0;
  int is_private = -1;

  // Of a key of the default provider's.
  static KeySummary of(const DispatchTable& keys, void* key) noexcept;
  bool operator==(const KeySummary&) const = default;
};

// Throws std::runtime_error, which says what to do instead.
[[noreturn]] void refuse_stale_copy();

// For copies of other providers' keys. OpenSSL's import, its freeing of the new copy and its use of
// the old one come in a row on one thread, with no pause between them. So a copy that is freed with
// nothing asked of it shows what the next key should be, if that is a copy too.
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
    latest_.discarded = {};  // which no key matches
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

// For copies of gbp's keys. Says whether an export with this callback goes to another provider, and
// not to the program. `type` and `group` name keys that gbp offers.
bool copies_to_a_provider(const Provider& provider, OSSL_CALLBACK* callback, const Algorithm& type,
                          const char* group);

}  // namespace gbp::provider
