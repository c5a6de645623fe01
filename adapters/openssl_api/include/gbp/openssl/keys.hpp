// Signing keys of any type that OpenSSL knows. Include gbp/openssl.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "gbp/bytes.hpp"
#include "gbp/detail/os/destroyed_once.hpp"

struct evp_pkey_st;  // EVP_PKEY
struct x509_st;      // X509

namespace gbp::openssl {

// Why a key cannot be had. what() says so in a sentence, with the file's name if there is one.
class GBP_EXPORT KeyError : public std::runtime_error {
 public:
  enum class Cause : std::uint8_t {
    unreadable,      // the file cannot be opened or read
    too_large,       // it has more than `longest_key_file` bytes
    no_key,          // OpenSSL finds no key in it
    needs_password,  // it is encrypted, and no password was given
    wrong_password,
    not_private,  // it has only a public key or a certificate
    cannot_sign,  // the key is of a type for something else, such as X25519
  };

  KeyError(Cause cause, const std::string& message) : std::runtime_error{message}, cause_{cause} {}
  [[nodiscard]] Cause cause() const noexcept { return cause_; }

 private:
  Cause cause_;
};

inline constexpr std::size_t longest_key_file = std::size_t{1} << 20;

using Password = std::optional<std::string_view>;

namespace detail {

class KeyState;

// What the two kinds of key have in common. A key never changes. Its copies are cheap and share it,
// and any threads may use them. By default it is empty, and a request with it is `invalid_input`.
class GBP_EXPORT Key {
 public:
  // Such as "P-256", "RSA-2048", "ED25519" or "ML-DSA-65". Empty if this holds no key.
  [[nodiscard]] std::string_view type() const noexcept;

  // Whether gbp has kernels for it. If not, OpenSSL computes its signatures. An RSA key with more
  // than two primes is found to lack them only by its first batch.
  [[nodiscard]] bool is_accelerated() const noexcept;

  // OpenSSL's object, which lives as long as this key, or null. Do not change it.
  [[nodiscard]] evp_pkey_st* get() const noexcept;

  friend const KeyState* state_of(const Key& key) noexcept { return key.state_.get().get(); }

 protected:
  Key() = default;
  explicit Key(std::shared_ptr<const KeyState> state) noexcept : state_{std::move(state)} {}

 private:
  gbp::detail::DestroyedOnce<std::shared_ptr<const KeyState>> state_;
};

}  // namespace detail

// All the ways to make a key throw KeyError. None prompts for a password.
class GBP_EXPORT PublicKey : public detail::Key {
 public:
  PublicKey() = default;

  // Shares the object, which must not be changed afterwards.
  explicit PublicKey(evp_pkey_st* key);
  // The key of the certificate's subject. The certificate itself is not checked.
  explicit PublicKey(const x509_st* certificate);

  // The first public key, certificate or private key in the bytes or the file.
  static PublicKey from_bytes(BytesView bytes, Password password = {});
  static PublicKey from_file(const std::filesystem::path& file, Password password = {});

 private:
  explicit PublicKey(std::shared_ptr<const detail::KeyState> state) noexcept
      : Key{std::move(state)} {}
};

class GBP_EXPORT PrivateKey : public detail::Key {
 public:
  PrivateKey() = default;

  // Shares the object, which must not be changed afterwards.
  explicit PrivateKey(evp_pkey_st* key);

  // The first private key in PEM, DER, PKCS #12 or any other form that `openssl pkey` reads.
  static PrivateKey from_bytes(BytesView bytes, Password password = {});
  static PrivateKey from_file(const std::filesystem::path& file, Password password = {});

  // Its public part, which holds no secret. Make it once, as it takes some microseconds.
  [[nodiscard]] PublicKey public_key() const;

 private:
  explicit PrivateKey(std::shared_ptr<const detail::KeyState> state) noexcept
      : Key{std::move(state)} {}
};

}  // namespace gbp::openssl
