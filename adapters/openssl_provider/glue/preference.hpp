// The properties by which a configuration makes OpenSSL prefer gbp.
//
// `?provider=gbp` alone is not enough, because any clause about `provider` in a program's own query
// replaces it, as stunnel's `provider!=fips` does. `?gbp.preferred=yes` survives that. But it
// weighs as much as a program's `?provider=tpm2`, and gbp must not make a key that is meant for a
// key store. So an algorithm has that property only if no provider but the default one also offers
// it. A store may be loaded after OpenSSL has asked, so key types that can sign never have it.
#pragma once

#include <openssl/core.h>

#include <span>
#include <string>
#include <string_view>

namespace gbp::provider {

inline constexpr const char* basic_properties = "provider=gbp";
inline constexpr const char* preferred_properties = "provider=gbp,gbp.preferred=yes";

// Sets the properties of gbp's algorithms for one operation, given the providers active in
// `library`.
void assign_properties(std::span<OSSL_ALGORITHM> own, int operation,
                       OSSL_LIB_CTX* library) noexcept;

// Returns a program's property query, which may be null, without its clauses about gbp. The query
// also chooses an operation's hashes, and gbp offers none.
std::string without_gbp(const char* query);

// Turns the properties of one of the default provider's codecs, such as
// "provider=default,fips=yes,input=der", into gbp's. gbp claims no FIPS validation.
std::string codec_properties(std::string_view theirs);

// OpenSSL's functions take null for an empty query.
inline const char* query_or_null(const std::string& query) noexcept {
  return query.empty() ? nullptr : query.c_str();
}

}  // namespace gbp::provider
