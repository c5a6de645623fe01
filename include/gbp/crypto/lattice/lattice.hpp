// What ML-KEM and ML-DSA share: polynomials modulo X^256 + 1, the layers of their transforms, their
// encoding, and the source of their matrices. A group of 1 to 32 lanes holds a polynomial, each
// lane a run of consecutive coefficients.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gbp/crypto/hash/sha3.hpp"

namespace gbp::detail::lattice {

inline constexpr unsigned degree = 256;

// The powers of `root` modulo q, in the order of their bit-reversed exponents.
template <class Factor, unsigned Bits>
constexpr std::array<Factor, 1U << Bits> make_zetas(u32 root, u32 q) {
  std::array<Factor, 1U << Bits> zetas{};
  u32 power = 1;
  for (u32 exponent = 0; exponent < zetas.size(); ++exponent) {
    u32 reversed = 0;
    for (unsigned bit = 0; bit < Bits; ++bit) reversed |= (exponent >> bit & 1) << (Bits - 1 - bit);
    zetas[reversed] = Factor::of(power);
    power = static_cast<u32>(u64{power} * root % q);
  }
  return zetas;
}

template <class Group>
inline constexpr unsigned held_by = degree / Group::width;

template <class Group>
GBP_HD unsigned first_held(int lane) {
  return static_cast<unsigned>(lane) * held_by<Group>;
}

template <class Group>
using Share = std::array<i32, held_by<Group>>;
template <class Group>
using Poly = PerLane<Group, Share<Group>>;

// Replaces each coefficient x of f with change(x, y), where y is that of g.
template <class Group>
GBP_HD void combine(Group group, Poly<Group>& f, const Poly<Group>& g, auto change) {
  group.each([&](int lane) {
    GBP_UNROLL
    for (std::size_t i = 0; i < held_by<Group>; ++i) f[lane][i] = change(f[lane][i], g[lane][i]);
  });
}

template <class Group>
GBP_HD void add(Group group, Poly<Group>& f, const Poly<Group>& g) {
  combine(group, f, g, [](i32 x, i32 y) { return x + y; });
}

// One layer of a transform or its inverse, whose butterflies join coefficients `Half` apart. A
// `Ring` has zeta(i), which is 1 for i = 0, a Ring::multiply(x, zeta) that reduces, and its
// `shortest_half`.
template <class Ring, unsigned Half, bool Inverse>
struct Layer {
  // Which zeta the butterfly of a coefficient takes.
  GBP_HD static unsigned twiddle(unsigned coefficient) {
    const unsigned block = coefficient / (2 * Half);
    return Inverse ? degree / Half - 1 - block : degree / (2 * Half) + block;
  }

  template <class Group>
  GBP_HD static void run(Group group, Poly<Group>& f) {
    if constexpr (Half < held_by<Group>) {
      group.each([&](int lane) { within_lane(f[lane], first_held<Group>(lane)); });
    } else {
      across_lanes(group, f);
    }
  }

 private:
  template <std::size_t N>
  GBP_HD static void within_lane(std::array<i32, N>& f, unsigned first) {
    GBP_UNROLL
    for (std::size_t start = 0; start < N; start += std::size_t{2} * Half) {
      const auto w = Ring::zeta(twiddle(first + static_cast<unsigned>(start)));
      GBP_UNROLL
      for (std::size_t i = start; i < start + Half; ++i) {
        const i32 low = f[i];
        const i32 high = Inverse ? f[i + Half] : Ring::multiply(f[i + Half], w);
        f[i] = low + high;
        f[i + Half] = Inverse ? Ring::multiply(high - low, w) : low - high;
      }
    }
  }

  // The lower lane of a pair multiplies by one, which costs less than sharing out the upper's work.
  template <class Group>
  GBP_HD static void across_lanes(Group group, Poly<Group>& f) {
    constexpr int distance = Half / held_by<Group>;
    const auto scale = [&](int lane) {
      const auto w = Ring::zeta((lane & distance) != 0 ? twiddle(first_held<Group>(lane)) : 0);
      GBP_UNROLL
      for (unsigned i = 0; i < held_by<Group>; ++i) f[lane][i] = Ring::multiply(f[lane][i], w);
    };
    if constexpr (!Inverse) group.each(scale);
    const auto other = group.shuffle(f, [](int lane) { return lane ^ distance; });
    group.each([&](int lane) {
      const i32 sign = (lane & distance) != 0 ? -1 : 1;
      GBP_UNROLL
      for (unsigned i = 0; i < held_by<Group>; ++i) {
        i32& x = f[lane][i];
        x = Inverse ? x + sign * other[lane][i] : other[lane][i] + sign * x;
      }
    });
    if constexpr (Inverse) group.each(scale);
  }
};

template <class Ring, unsigned Half, bool Inverse, class Group>
GBP_HD void run_layers(Group group, Poly<Group>& f) {
  if constexpr (Half >= Ring::shortest_half && Half < degree) {
    Layer<Ring, Half, Inverse>::run(group, f);
    run_layers<Ring, Inverse ? 2 * Half : Half / 2, Inverse>(group, f);
  }
}

// ---- Polynomials to and from fields of a few bits, in constant time. Eight coefficients of d bits
// make d bytes, so lanes never share a byte. A polynomial starts at a multiple of 16.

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

// ---- The sponge that makes a matrix

using MatrixXof = fips202::Shake<128>;

// The sponge of one entry, before its first permutation. It makes the 32 bytes of `rho` public, as
// they are a part of the public key.
GBP_HD keccak::Whole matrix_sponge(const u8* rho, u32 row, u32 column) {
  keccak::Whole state{};
  GBP_UNROLL
  for (std::size_t i = 0; i < 4; ++i) {
    const auto word = load_word<u64>(rho + 8 * i);
    state[i] = u64{ct::declassify(static_cast<u32>(word >> 32))} << 32 |
               ct::declassify(static_cast<u32>(word));
  }
  state[4] = fips202::last_word<MatrixXof>({row << 8 | column, 2});
  state[MatrixXof::rate - 1] = fips202::last_padding_bit;
  return state;
}

// Bytes 4i to 4i + 3 of what a sponge gives.
GBP_HD u32 half_word(const keccak::Whole& state, unsigned i) {
  return static_cast<u32>(state[i / 2] >> (i % 2 * 32));
}

}  // namespace gbp::detail::lattice
