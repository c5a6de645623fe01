// The text in which gbpd stores a key, and in which `gbp key` talks to it. A record is lines of
// "name: value", and may end with a private key in PEM. OpenSSL passes over text before a PEM
// block, so it reads a stored key as it is.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gbp/base/ct.hpp"
#include "gbp/bytes.hpp"
#include "support/handles.hpp"

namespace gbp::held {

template <class T>
struct WipingAllocator {
  using value_type = T;

  WipingAllocator() = default;
  template <class Other>
  explicit WipingAllocator(const WipingAllocator<Other>& /*other*/) noexcept {}

  T* allocate(std::size_t count) { return std::allocator<T>{}.allocate(count); }
  void deallocate(T* memory, std::size_t count) noexcept {
    detail::ct::wipe(memory, count * sizeof(T));
    std::allocator<T>{}.deallocate(memory, count);
  }
  bool operator==(const WipingAllocator&) const = default;
};

// Text that may hold a private key, and is wiped when it is freed.
using SecretText = std::basic_string<char, std::char_traits<char>, WipingAllocator<char>>;

class Record {
 public:
  // Throws std::runtime_error, which names the first line that is wrong.
  static Record parse(std::string_view text);
  [[nodiscard]] SecretText text() const;

  // Throws std::runtime_error if the value has a control character, which could begin a new field.
  Record& add(std::string_view name, std::string_view value);
  void append(const Record& other);

  // The first value of that name. Throws std::runtime_error if there is none.
  [[nodiscard]] const std::string& at(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const noexcept;
  [[nodiscard]] std::vector<std::string> all(std::string_view name) const;
  // A key's name or token. Throws std::runtime_error unless the value is 64 hexadecimal digits.
  [[nodiscard]] std::array<std::uint8_t, 32> identifier_at(std::string_view name) const;
  // Divides the fields into records, of which each begins with a field of that name.
  [[nodiscard]] std::vector<Record> split_at(std::string_view name) const;

  SecretText private_key;

 private:
  std::vector<std::pair<std::string, std::string>> fields_;
};

std::string to_hex(BytesView bytes);
std::optional<std::vector<std::uint8_t>> from_hex(std::string_view digits);

// Between a key and unencrypted PKCS #8 in PEM. Each throws std::runtime_error.
SecretText encode_private_key(const EVP_PKEY* key);
support::Key decode_private_key(std::string_view pem);

// The field with which a key's file begins. Its value is the format's version.
inline constexpr std::string_view key_format_field = "gbp-key-format";

}  // namespace gbp::held
