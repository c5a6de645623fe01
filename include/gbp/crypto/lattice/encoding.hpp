// Polynomials to and from fields of a few bits, in constant time. Eight coefficients of d bits make
// d bytes, so lanes never share a byte. A polynomial starts at a multiple of 16.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gbp/crypto/lattice/lattice.hpp"
#include "gbp/crypto/util/memory.hpp"

namespace gbp::detail::lattice {

template <unsigned Bits>
inline constexpr std::size_t encoded_size = std::size_t{degree} * Bits / 8;

// Polynomial i of an encoded vector.
template <unsigned Bits>
GBP_HD auto* element(auto& vector, unsigned i) {
  return vector.data() + i * encoded_size<Bits>;
}

// Eight fields of `Bits` bits, moved in the widest pieces that their address allows.
template <unsigned Bits>
struct Octet {
  using Piece =
      std::conditional_t<Bits % 4 == 0, u32, std::conditional_t<Bits % 2 == 0, std::uint16_t, u8>>;

  std::array<u32, (Bits + 3) / 4> words{};

  GBP_HD static Octet load(const u8* from) {
    Octet octet;
    if constexpr (Bits == sizeof(Chunk)) {
      octet.words = load_word<Chunk>(from).words;
    } else {
      GBP_UNROLL_EVERYWHERE
      for (unsigned at = 0; at < Bits; at += sizeof(Piece)) {
        octet.words[at / 4] |= u32{load_word<Piece>(from + at)} << (at % 4 * 8);
      }
    }
    return octet;
  }

  GBP_HD void store(u8* to) const {
    GBP_UNROLL_EVERYWHERE
    for (unsigned at = 0; at < Bits; at += sizeof(Piece)) {
      store_word(to + at, static_cast<Piece>(words[at / 4] >> (at % 4 * 8)));
    }
  }

  // `Count` fields from field i on, which are fewer than 32 bits.
  template <unsigned Count = 1>
  [[nodiscard]] GBP_HD u32 get(unsigned i) const {
    const unsigned shift = i * Bits % 32;
    u32 bits = words[i * Bits / 32] >> shift;
    if (shift + Count * Bits > 32) bits |= words[i * Bits / 32 + 1] << (32 - shift);
    return bits & ((1U << Count * Bits) - 1);
  }

  // Requires that the field is still zero, and that the value fits.
  GBP_HD void set(unsigned i, u32 value) {
    const unsigned shift = i * Bits % 32;
    words[i * Bits / 32] += value << shift;
    if (shift + Bits > 32) words[i * Bits / 32 + 1] += value >> (32 - shift);
  }
};

// Calls convert(octet, coefficients) to fill each eight coefficients.
template <unsigned Bits, class Group>
GBP_HD Poly<Group> read_octets(Group group, const u8* bytes, auto convert) {
  Poly<Group> f;  // NOLINT(cppcoreguidelines-pro-type-member-init): the loop fills it
  group.each([&](int lane) {
    const u8* const own = bytes + first_held<Group>(lane) / 8 * Bits;
    GBP_UNROLL
    for (std::size_t at = 0; at < held_by<Group>; at += 8) {
      convert(Octet<Bits>::load(own + at / 8 * Bits), &f[lane][at]);
    }
  });
  return f;
}

// Each coefficient is convert(field).
template <unsigned Bits, class Group>
GBP_HD Poly<Group> decode(Group group, const u8* bytes, auto convert) {
  return read_octets<Bits>(group, bytes, [&](const Octet<Bits>& octet, i32* coefficients) {
    GBP_UNROLL_EVERYWHERE
    for (unsigned i = 0; i < 8; ++i) coefficients[i] = static_cast<i32>(convert(octet.get(i)));
  });
}

// The fields as they are, so perhaps q or more.
template <unsigned Bits, class Group>
GBP_HD Poly<Group> decode(Group group, const u8* bytes) {
  return decode<Bits>(group, bytes, [](u32 field) { return field; });
}

// Each field is convert(x), which must fit.
template <unsigned Bits, class Group>
GBP_HD void encode(Group group, u8* bytes, const Poly<Group>& f, auto convert) {
  group.each([&](int lane) {
    u8* const own = bytes + first_held<Group>(lane) / 8 * Bits;
    GBP_UNROLL
    for (std::size_t at = 0; at < held_by<Group>; at += 8) {
      Octet<Bits> octet;
      GBP_UNROLL_EVERYWHERE
      for (unsigned i = 0; i < 8; ++i) octet.set(i, static_cast<u32>(convert(f[lane][at + i])));
      octet.store(own + at / 8 * Bits);
    }
  });
}

}  // namespace gbp::detail::lattice
