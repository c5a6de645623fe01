// Finds a key in a file's bytes, with OpenSSL's own decoders.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "gbp/openssl/keys.hpp"
#include "support/handles.hpp"

namespace gbp::openssl::detail {

enum class Part : std::uint8_t { public_key, private_key };

// Each throws KeyError, whose message begins with `source` or the file's name. For `public_key`
// the result may be a private key.
support::Key decode(BytesView bytes, Password password, Part wanted, const std::string& source);
support::Key decode_file(const std::filesystem::path& file, Password password, Part wanted);

}  // namespace gbp::openssl::detail
