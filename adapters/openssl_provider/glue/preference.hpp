// The properties by which a configuration makes OpenSSL prefer gbp.
//
// `?provider=gbp` alone is not enough, as any clause about `provider` in a program's own query,
// such as stunnel's `provider!=fips`, replaces it. `?gbp.preferred=yes` outlasts that. But it also
// weighs as much as a program's `?provider=tpm2`, and gbp must not make a key that is meant for a
// key store. So an algorithm has that property only if no provider but the default one shares it. A
// store may be loaded after OpenSSL has asked, so the making of keys that can sign never has it.
#pragma once

#include <openssl/core.h>

#include <span>
#include <string>

namespace gbp::provider {

inline constexpr const char* basic_properties = "provider=gbp";
inline constexpr const char* preferred_properties = "provider=gbp,gbp.preferred=yes";

// Gives each of gbp's algorithms for one operation its properties, by the providers that are active
// in `library` now.
void assign_properties(std::span<OSSL_ALGORITHM> own, int operation,
                       OSSL_LIB_CTX* library) noexcept;

// A program's property query, which may be null, less its clauses about gbp. The rest also chooses
// the hashes of an operation, none of which is gbp's.
std::string without_gbp(const char* query);

// Null for an empty query, as OpenSSL's functions take it.
inline const char* query_or_null(const std::string& query) noexcept {
  return query.empty() ? nullptr : query.c_str();
}

}  // namespace gbp::provider
