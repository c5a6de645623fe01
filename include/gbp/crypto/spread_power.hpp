// Powers of spread numbers: by a secret exponent, and by a public one.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/base/ct.hpp"
#include "gbp/crypto/spread_modulus.hpp"

namespace gbp::detail {

// The most that a lane moves to or from memory at once.
struct alignas(16) Chunk {
  std::array<u32, 4> words;
};

// A base's first powers, in memory that only this group uses. A lane reads only what it wrote, and
// the lanes' chunks lie side by side.
template <class S, class Group, int Window>
class PowerTable {
  using Number = SpreadNumber<S, Group>;
  static constexpr std::size_t chunks = (sizeof(typename Number::Digits) + 15) / 16;
  using Share = std::array<Chunk, chunks>;

 public:
  static constexpr u32 entries = 1U << Window;
  static constexpr std::size_t room = entries * chunks * S::lanes;

  GBP_HD PowerTable(Group group, Chunk* memory) : group_{group}, memory_{memory} {}

  GBP_HD void put(u32 entry, const Number& number) const {
    group_.each([&](int lane) {
      Share share{};
      __builtin_memcpy(&share, &number.digits[lane], sizeof number.digits[lane]);
      GBP_UNROLL
      for (std::size_t i = 0; i < chunks; ++i) at(entry, i, lane) = share[i];
    });
  }

  // Reads every entry.
  [[nodiscard]] GBP_HD Number pick(u32 secret) const {
    return {group_.each([&](int lane) {
      Share share{};
      GBP_UNROLL_TWICE
      for (u32 entry = 0; entry < entries; ++entry) {
        const auto wanted = ct::Mask::is_zero(entry ^ secret);
        GBP_UNROLL
        for (std::size_t i = 0; i < chunks; ++i) {
          const Chunk chunk = at(entry, i, lane);
          share[i] = ct::select(wanted, chunk, share[i]);
        }
      }
      typename Number::Digits digits{};
      __builtin_memcpy(&digits, &share, sizeof digits);
      return digits;
    })};
  }

 private:
  [[nodiscard]] GBP_HD Chunk& at(u32 entry, std::size_t chunk, int lane) const {
    return memory_[(entry * chunks + chunk) * S::lanes + static_cast<std::size_t>(lane)];
  }

  Group group_;
  Chunk* memory_;
};

// base^exponent by fixed windows, in constant time. `one`, `base` and the result are in Montgomery
// form.
template <int Window, class S, class Group>
GBP_HD SpreadNumber<S, Group> secret_power(Group group, const SpreadModulus<S, Group>& m,
                                           SpreadNumber<S, Group> one, SpreadNumber<S, Group> base,
                                           const Natural<S::bits>& exponent, Chunk* memory) {
  using Table = PowerTable<S, Group, Window>;
  const Table table{group, memory};
  auto power = one;
  table.put(0, power);
  GBP_NO_UNROLL
  for (u32 entry = 1; entry < Table::entries; ++entry) {
    power = m.multiply(power, base);
    table.put(entry, power);
  }

  const auto window_at = [&](u32 bit) {
    u64 pair = exponent[bit / 32];
    if (32 % Window != 0 && bit / 32 + 1 < exponent.size())
      pair |= u64{exponent[bit / 32 + 1]} << 32;
    return static_cast<u32>(pair >> bit % 32) % Table::entries;
  };
  u32 bit = (S::bits - 1) / Window * Window;
  power = table.pick(window_at(bit));
  GBP_NO_UNROLL
  while (bit != 0) {
    bit -= Window;
    GBP_NO_UNROLL
    for (int step = 0; step < Window; ++step) power = m.square_inline(power);
    power = m.multiply_inline(power, table.pick(window_at(bit)));
  }
  return power;
}

template <int Bits>
struct PublicExponent {
  Natural<Bits> value;  // odd
  u32 bits;
};

// factor * base^(e - 1), for a base in Montgomery form. The time depends on the e of the items in
// the wave, and on nothing else.
template <class S, class Group>
GBP_HD SpreadNumber<S, Group> times_power_below(Group group, const SpreadModulus<S, Group>& m,
                                                SpreadNumber<S, Group> factor,
                                                SpreadNumber<S, Group> base,
                                                const PublicExponent<S::bits>& e) {
  const u32 bits = e.bits;
  u32 word = e.value[0];
  GBP_NO_UNROLL
  for (u32 bit = 1; group.any_in_wave(bit < bits); ++bit) {
    word = bit % 32 == 0 ? e.value[bit / 32] : word >> 1;
    base = m.square(base);
    if (group.any_in_wave((word & 1) != 0)) {
      const auto product = m.multiply(factor, base);
      if ((word & 1) != 0) factor = product;
    }
  }
  return factor;
}

}  // namespace gbp::detail
