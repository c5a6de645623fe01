// A key reference: a PKCS #8 file that stands in for a private key which only gbpd holds.
// docs/held-keys.md specifies it. Users store these files, so every release must read version 1.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "held/record.hpp"
#include "held/signing.hpp"
#include "support/handles.hpp"

namespace gbp::held {

// The algorithm in a reference's PrivateKeyInfo. It is made from a UUID, as ITU-T X.667 allows.
inline constexpr const char* reference_oid = "2.25.219228329384181659744576759685838173782";
// No reference in DER is longer than this.
inline constexpr std::size_t longest_reference = 16384;

class Reference {
 public:
  // `public_key` is a SubjectPublicKeyInfo in DER.
  Reference(std::vector<std::uint8_t> public_key, const Token& token);

  // From the fields `public-key` and `token`. Throws std::runtime_error.
  static Reference described_by(const Record& record);

  // Whether the first 64 bytes of a DER object are those of a reference.
  static bool begins(BytesView der) noexcept;
  // Nothing if the bytes are not a reference. Throws std::runtime_error if they are a damaged one,
  // or one of a later version.
  static std::optional<Reference> from_der(BytesView der);
  // The same for a file in DER or PEM. In PEM, the first private key decides.
  static std::optional<Reference> from_file(BytesView contents);

  [[nodiscard]] std::vector<std::uint8_t> to_der() const;
  // Has some lines of explanation before the PEM block, which OpenSSL passes over.
  [[nodiscard]] std::string to_pem() const;

  [[nodiscard]] const KeyName& name() const noexcept { return name_; }
  [[nodiscard]] const Token& token() const noexcept { return token_; }
  [[nodiscard]] const std::vector<std::uint8_t>& public_key() const noexcept { return public_key_; }
  // Throws std::runtime_error if that library context cannot read it.
  [[nodiscard]] support::Key decode_public_key(OSSL_LIB_CTX* library = nullptr) const;

  // A request with this key's name and token.
  [[nodiscard]] Request request(Scheme scheme, BytesView input) const {
    return {{.key = name_, .token = token_, .scheme = scheme}, input};
  }

 private:
  std::vector<std::uint8_t> public_key_;
  Token token_;
  KeyName name_{};
};

// A key's SubjectPublicKeyInfo in DER. Throws std::runtime_error.
std::vector<std::uint8_t> encode_public_key(const EVP_PKEY* key);

}  // namespace gbp::held
