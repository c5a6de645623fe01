// Signing and verifying with keys from files, on the best back end that the machine has. Link with
// gbp::openssl. docs/signing.md is the guide.
#pragma once

#include "gbp/openssl/backends.hpp"
#include "gbp/openssl/keys.hpp"
#include "gbp/openssl/signer.hpp"
