// Checks a request against its key, and signs it with OpenSSL's own code.
#pragma once

#include "held/signing.hpp"
#include "keys/held_key.hpp"

namespace gbp::daemon {

// Whether the scheme is the key's, and the hashes, the salt and the input's size fit it. Nothing
// may be signed without this check.
bool suits(const SigningKey& key, const held::Request& request) noexcept;

// Signs on this thread. Requires suits(). OpenSSL may still refuse, as for the restrictions of an
// RSA-PSS key, and that is a `bad_request`.
held::Answer sign_with_openssl(const SigningKey& key, const held::Request& request) noexcept;

}  // namespace gbp::daemon
