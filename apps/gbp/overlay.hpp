#pragma once

#include <filesystem>
#include <string>

namespace gbp::cli {

// The text of an OpenSSL configuration that includes `existing` and adds what makes gbp preferred.
// Throws std::runtime_error if that file is malformed, or insists on another provider.
std::string overlay_on(const std::string& existing, const std::filesystem::path& module);

}  // namespace gbp::cli
