// Getting a program's own bytes into gbp's types.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string_view>

#include "gbp/base/record.hpp"
#include "gbp/result.hpp"

namespace gbp {

namespace detail {

template <class Source, class Element>
concept SpanOf = std::convertible_to<const Source&, std::span<const Element>>;

template <class Source>
concept Text =
    std::convertible_to<const Source&, std::string_view> && !std::same_as<Source, std::nullptr_t>;

template <class Source>
concept HoldsBytes = SpanOf<Source, std::uint8_t> || SpanOf<Source, std::byte> || Text<Source> ||
                     SpanOf<Source, char>;

}  // namespace detail

// Bytes that someone else owns, from a span, an array or a vector of std::uint8_t, std::byte or
// char, or from a string. As with std::string_view, a literal or a C string ends before its first
// zero.
class BytesView : public std::span<const std::uint8_t> {
 public:
  BytesView() = default;
  BytesView(const std::uint8_t* first, std::size_t count) noexcept : span{first, count} {}
  template <std::contiguous_iterator Iterator>
  BytesView(Iterator first, Iterator last) noexcept : span{first, last} {}

  template <detail::HoldsBytes Source>
  // NOLINTNEXTLINE(google-explicit-constructor): a function that takes one takes any of those
  BytesView(const Source& source) noexcept : span{view_of(source)} {}

 private:
  template <class Source>
  static span view_of(const Source& source) noexcept {
    const auto as_octets = [](auto view) {
      return span{reinterpret_cast<const std::uint8_t*>(view.data()), view.size()};
    };
    if constexpr (detail::SpanOf<Source, std::uint8_t>) {
      return source;
    } else if constexpr (detail::SpanOf<Source, std::byte>) {
      return as_octets(std::span<const std::byte>{source});
    } else if constexpr (detail::Text<Source>) {
      return as_octets(std::string_view{source});
    } else {
      return as_octets(std::span<const char>{source});
    }
  }
};

// Copies the bytes into a key, a signature or any other `Bytes`. It is `invalid_input` unless they
// have exactly that size.
//
//   const auto key = gbp::bytes_as<gbp::ed25519::PublicKey>(received);
template <class Fixed>
  requires std::derived_from<Fixed, std::array<std::uint8_t, Fixed{}.size()>>
// NOLINTNEXTLINE(bugprone-exception-escape): the result is written only if it is `ok`
Result<Fixed> bytes_as(BytesView bytes) noexcept {
  const bool fits = bytes.size() == Fixed{}.size();
  Result<Fixed> copy{detail::ToFill{fits ? Status::ok : Status::invalid_input}};
  if (fits) std::ranges::copy(bytes, copy->begin());
  return copy;
}

}  // namespace gbp
