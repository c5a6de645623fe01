// Finds a key in a file's bytes, with OpenSSL's own decoders.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "gbp/detail/os/secret_pages.hpp"
#include "gbp/openssl/keys.hpp"
#include "held/reference.hpp"
#include "support/handles.hpp"

namespace gbp::openssl::detail {

enum class Part : std::uint8_t { public_key, private_key };

// All of these throw KeyError, whose message has `source` or the file's name.

// A file's bytes, which are wiped after use.
class SecretFile {
 public:
  explicit SecretFile(const std::filesystem::path& file);
  SecretFile(const SecretFile&) = delete;
  SecretFile& operator=(const SecretFile&) = delete;
  ~SecretFile() { wipe(); }

  [[nodiscard]] BytesView bytes() const noexcept { return std::span{pages_.data(), size_}; }

 private:
  void wipe() const noexcept { gbp::detail::ct::wipe(pages_.data(), size_); }

  gbp::detail::SecretPages pages_{longest_key_file + 1};  // one more, to notice a longer file
  std::size_t size_ = 0;
};

// For `public_key` the result may be a private key. Of a key reference, it is the public key.
support::Key decode(BytesView bytes, Password password, Part wanted, const std::string& source);
// Nothing unless the first private key in the bytes is a key reference.
std::optional<held::Reference> decode_reference(BytesView bytes, const std::string& source);

}  // namespace gbp::openssl::detail
