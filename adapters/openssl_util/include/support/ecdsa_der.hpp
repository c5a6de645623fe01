// Converts an ECDSA signature between gbp's form, which is r and then s as big-endian numbers of
// one size, and DER: SEQUENCE { INTEGER r, INTEGER s }. Signatures are public, so both directions
// may take variable time.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace gbp::support::der {

using ByteView = std::span<const std::uint8_t>;

inline constexpr std::uint8_t integer_tag = 0x02;
inline constexpr std::uint8_t sequence_tag = 0x30;
inline constexpr std::uint8_t one_length_byte = 0x81;  // comes before a length of 128 to 255

// The size of an element, with its tag and length, that has up to 255 bytes of contents.
constexpr std::size_t element_size(std::size_t contents) noexcept {
  return (contents < 0x80 ? 2 : 3) + contents;
}

template <class Signature>
inline constexpr std::size_t longest = element_size(2 * element_size(1 + Signature{}.size() / 2));

// Writes a tag and a length, and returns where the contents go.
inline std::uint8_t* put_header(std::uint8_t tag, std::size_t length, std::uint8_t* out) noexcept {
  *out++ = tag;
  if (length >= 0x80) *out++ = one_length_byte;
  *out++ = static_cast<std::uint8_t>(length);
  return out;
}

// Returns the end of what it wrote. A zero goes before a number that would look negative.
inline std::uint8_t* put_integer(ByteView number, std::uint8_t* out) noexcept {
  while (number.size() > 1 && number[0] == 0) number = number.subspan(1);
  const bool is_padded = number[0] >= 0x80;
  out = put_header(integer_tag, (is_padded ? 1 : 0) + number.size(), out);
  if (is_padded) *out++ = 0;
  return std::ranges::copy(number, out).out;
}

// Requires room for `longest<Signature>` bytes, and returns how many it wrote.
template <class Signature>
std::size_t encode(const Signature& signature, std::uint8_t* out) noexcept {
  static_assert(longest<Signature> <= element_size(255));
  const ByteView both{signature};
  std::array<std::uint8_t, longest<Signature>> integers{};
  std::uint8_t* end = put_integer(both.first(both.size() / 2), integers.data());
  end = put_integer(both.last(both.size() / 2), end);
  const ByteView contents{integers.data(), end};
  std::ranges::copy(contents, put_header(sequence_tag, contents.size(), out));
  return element_size(contents.size());
}

// Removes an element from the front of `in`, and returns its contents. They are empty if the
// element is cut short.
inline ByteView take(ByteView& in) noexcept {
  const std::size_t header = in.size() > 1 && in[1] == one_length_byte ? 3 : 2;
  if (in.size() < header || in.size() - header < in[header - 1]) return {};
  const ByteView contents = in.subspan(header, in[header - 1]);
  in = in.subspan(header + contents.size());
  return contents;
}

// Nothing unless `encoded` is exactly what encode() gives for some signature. The parsing is
// lenient, and the result is then encoded again and compared, which rejects all that is not DER.
template <class Signature>
std::optional<Signature> decode(ByteView encoded) noexcept {
  ByteView rest = encoded;
  ByteView sequence = take(rest);
  Signature signature{};
  const std::size_t number_size = signature.size() / 2;
  for (const std::size_t end : {number_size, 2 * number_size}) {
    const ByteView integer = take(sequence);
    const ByteView digits = integer.last(std::min(integer.size(), number_size));
    std::ranges::copy(digits, signature.data() + end - digits.size());
  }
  std::array<std::uint8_t, longest<Signature>> again{};
  const std::span canonical{again.data(), encode(signature, again.data())};
  return std::ranges::equal(encoded, canonical) ? std::optional{signature} : std::nullopt;
}

}  // namespace gbp::support::der
