// A P-256 signature as DER: SEQUENCE { INTEGER r, INTEGER s }. Signatures are public, so both
// directions take variable time.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "gbp/ops/p256.hpp"

namespace gbp::provider::der {

inline constexpr std::uint8_t integer_tag = 0x02;
inline constexpr std::uint8_t sequence_tag = 0x30;
inline constexpr std::size_t header_size = 2;  // a tag, and a length below 128
inline constexpr std::size_t number_size = sizeof(p256::Signature) / 2;
inline constexpr std::size_t longest_signature = header_size + 2 * (header_size + 1 + number_size);

constexpr bool looks_negative(std::uint8_t first) noexcept { return first >= 0x80; }

// Returns the end of what it wrote.
inline std::uint8_t* put_integer(std::span<const std::uint8_t> number, std::uint8_t* out) noexcept {
  while (number.size() > 1 && number[0] == 0) number = number.subspan(1);
  const std::size_t padding = looks_negative(number[0]) ? 1 : 0;
  out[0] = integer_tag;
  out[1] = static_cast<std::uint8_t>(padding + number.size());
  out[header_size] = 0;
  return std::ranges::copy(number, out + header_size + padding).out;
}

// Requires room for `longest_signature` bytes, and returns how many it wrote.
inline std::size_t encode(const p256::Signature& signature, std::uint8_t* out) noexcept {
  const std::span<const std::uint8_t> both{signature};
  std::uint8_t* end = put_integer(both.first(number_size), out + header_size);
  end = put_integer(both.last(number_size), end);
  const auto size = static_cast<std::size_t>(end - out);
  out[0] = sequence_tag;
  out[1] = static_cast<std::uint8_t>(size - header_size);
  return size;
}

// Removes an element from the front of `in`, and returns its contents, or nothing if it is cut
// short.
inline std::span<const std::uint8_t> take(std::span<const std::uint8_t>& in) noexcept {
  if (in.size() < header_size || in.size() - header_size < in[1]) return {};
  const auto contents = in.subspan(header_size, in[1]);
  in = in.subspan(header_size + contents.size());
  return contents;
}

// Nothing unless `encoded` is exactly what encode() gives for some pair of 256-bit numbers.
inline std::optional<p256::Signature> decode(std::span<const std::uint8_t> encoded) noexcept {
  auto rest = encoded;
  auto sequence = take(rest);
  p256::Signature signature{};
  for (const std::size_t end : {number_size, 2 * number_size}) {
    const auto integer = take(sequence);
    const auto digits = integer.last(std::min(integer.size(), number_size));
    std::ranges::copy(digits, signature.data() + end - digits.size());
  }
  std::array<std::uint8_t, longest_signature> again{};
  const std::span canonical{again.data(), encode(signature, again.data())};
  return std::ranges::equal(encoded, canonical) ? std::optional{signature} : std::nullopt;
}

}  // namespace gbp::provider::der
