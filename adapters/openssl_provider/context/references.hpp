// Reads and writes key references, which stand in for the private keys that only gbpd holds.
//
// A reference becomes one of gbp's ordinary keys that has only a public half, and that keeps the
// reference. It claims to have a private half too, and its signers send their requests to gbpd.
#pragma once

#include <openssl/core.h>

#include <string_view>

#include "held/reference.hpp"

namespace gbp::provider {

class Provider;

// OpenSSL chooses a PrivateKeyInfo's decoder by the algorithm's OID, and considers only decoders
// that share a name with some key management. So both of these are named by the reference's OID,
// though that key management never has a key.
OSSL_ALGORITHM reference_decoder();
OSSL_ALGORITHM reference_key_management();

// Writes a held key for the encoder that has these properties. Only PKCS #8 has room for a
// reference, so for any other format it throws std::runtime_error.
void write_reference(const Provider& provider, const held::Reference& reference,
                     std::string_view properties, OSSL_CORE_BIO* out);

}  // namespace gbp::provider
