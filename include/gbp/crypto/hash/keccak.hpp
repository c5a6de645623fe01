// The permutation Keccak-f[1600] (FIPS 202, section 3), on one lane and across 25. A "word" here is
// what the standard calls a lane, and word x + 5y is its A[x, y].
#pragma once

#include <array>

#include "gbp/base/lanes.hpp"
#include "gbp/crypto/util/carry.hpp"

namespace gbp::detail::keccak {

inline constexpr int rounds = 24;
inline constexpr unsigned words = 25;

// Algorithms 5 and 6: a shift register gives each round seven bits, for the positions 2^j - 1.
constexpr std::array<u64, rounds> make_round_constants() {
  std::array<u64, rounds> constants{};
  u32 shift_register = 1;
  for (u64& constant : constants) {
    for (unsigned j = 0; j < 7; ++j) {
      constant |= u64{shift_register & 1} << ((1U << j) - 1);
      shift_register = shift_register << 1 ^ (shift_register >> 7) * 0x171;
    }
  }
  return constants;
}

GBP_HD u64 round_constant(int round) {
  static constexpr auto constants = make_round_constants();
  return constants[static_cast<unsigned>(round)];
}

// Algorithm 2. A wave's spare lanes get zeros.
constexpr std::array<u32, 32> make_rho_offsets() {
  std::array<u32, 32> offsets{};
  for (u32 t = 0, x = 1, y = 0; t < 24; ++t) {
    offsets[x + 5 * y] = (t + 1) * (t + 2) / 2 % 64;
    const u32 next_y = (2 * x + 3 * y) % 5;
    x = y;
    y = next_y;
  }
  return offsets;
}

GBP_HD u32 rho_offset(unsigned word) {
  static constexpr auto offsets = make_rho_offsets();
  return offsets[word];
}

// Algorithm 3: the word that pi moves to (x mod 5, y).
GBP_HD unsigned pi_source(unsigned x, unsigned y) { return (x + 3 * y) % 5 + 5 * (x % 5); }

// By fewer than 64 bits.
GBP_HD u64 rotate_left(u64 word, u32 bits) {
#ifdef GBP_PTX
  const auto low = static_cast<u32>(bits < 32 ? word : word >> 32);
  const auto high = static_cast<u32>(bits < 32 ? word >> 32 : word);
  return u64{__funnelshift_l(low, high, bits)} << 32 | __funnelshift_l(high, low, bits);
#else
  return word << bits | word >> ((0U - bits) % 64);
#endif
}

// One instruction for each half on NVIDIA's cards, if the compiler is kept from sharing b ^ c.
GBP_HD u64 xor3(u64 a, u64 b, u64 c) {
#ifdef GBP_PTX
  const auto half = [&](unsigned shift) {
    u32 sum = 0;
    asm("lop3.b32 %0, %1, %2, %3, 0x96;"
        : "=r"(sum)
        : "r"(static_cast<u32>(a >> shift)), "r"(static_cast<u32>(b >> shift)),
          "r"(static_cast<u32>(c >> shift)));
    return u64{sum} << shift;
  };
  return half(0) | half(32);
#else
  return a ^ (b ^ c);
#endif
}

// All of the state, for a lane that works alone.
using Whole = std::array<u64, words>;

GBP_HD void one_round(const Whole& from, Whole& to, u64 constant) {
  constexpr auto offsets = make_rho_offsets();
  std::array<u64, 5> parity{};
  std::array<u64, 5> turned{};
  GBP_UNROLL_EVERYWHERE
  for (unsigned x = 0; x < 5; ++x) {
    parity[x] = from[x] ^ from[x + 5] ^ from[x + 10] ^ from[x + 15] ^ from[x + 20];
  }
  GBP_UNROLL_EVERYWHERE
  for (unsigned x = 0; x < 5; ++x) {
    turned[x] = rotate_left(parity[x], 1);
  }
  GBP_UNROLL_EVERYWHERE
  for (unsigned y = 0; y < 5; ++y) {
    std::array<u64, 5> row{};
    GBP_UNROLL_EVERYWHERE
    for (unsigned x = 0; x < 5; ++x) {
      const unsigned source = pi_source(x, y);
      row[x] = rotate_left(xor3(from[source], parity[(source + 4) % 5], turned[(source + 1) % 5]),
                           offsets[source]);
    }
    GBP_UNROLL_EVERYWHERE
    for (unsigned x = 0; x < 5; ++x)
      to[x + 5 * y] = row[x] ^ (~row[(x + 1) % 5] & row[(x + 2) % 5]);
  }
  to[0] ^= constant;
}

GBP_HD void permute(Whole& state) {
  GBP_NO_UNROLL
  for (int round = 0; round < rounds; round += 2) {
    Whole between;  // NOLINT(cppcoreguidelines-pro-type-member-init): every word is written
    one_round(state, between, round_constant(round));
    one_round(between, state, round_constant(round + 1));
  }
}

// The same with word i on lane i, which is three shuffles deep a round.
template <class Group>
GBP_HD void permute(Group group, PerLane<Group, u64>& state) {
  static_assert(Group::width == 32);
  const auto from = [&](const auto& values, auto source) {
    return group.shuffle(values, [&](int lane) {
      const auto word = static_cast<unsigned>(lane);
      return static_cast<int>(source(word % 5, word / 5));
    });
  };
  const auto offset = group.each([](int lane) { return rho_offset(static_cast<unsigned>(lane)); });

  GBP_UNROLL_BY(2)
  for (int round = 0; round < rounds; ++round) {
    const u64 constant = round_constant(round);
    auto parity = state;
    GBP_UNROLL
    for (unsigned up = 1; up < 5; ++up) {
      const auto other =
          from(state, [&](unsigned x, unsigned y) { return x + 5 * ((y + up) % 5); });
      group.each([&](int lane) { parity[lane] ^= other[lane]; });
    }
    const auto left = from(parity, [](unsigned x, unsigned) { return (x + 4) % 5; });
    const auto right = from(parity, [](unsigned x, unsigned) { return (x + 1) % 5; });
    const auto rotated = group.each([&](int lane) {
      return rotate_left(state[lane] ^ left[lane] ^ rotate_left(right[lane], 1), offset[lane]);
    });
    const auto b0 = from(rotated, [](unsigned x, unsigned y) { return pi_source(x, y); });
    const auto b1 = from(rotated, [](unsigned x, unsigned y) { return pi_source(x + 1, y); });
    const auto b2 = from(rotated, [](unsigned x, unsigned y) { return pi_source(x + 2, y); });
    state = group.each(
        [&](int lane) { return b0[lane] ^ (~b1[lane] & b2[lane]) ^ (lane == 0 ? constant : 0); });
  }
}

}  // namespace gbp::detail::keccak
