// The constants of a residue number system (RNS), in which a big number is held as its residues
// modulo many small primes. They are all public, and serve every modulus of one length.
// rns_work.hpp says how they are used.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/bn/lane_modulus.hpp"

namespace gbp::detail {

// A prime m of the form k * 2^16 + 1, a little above 2^29. Its residues are signed, and need not be
// the smallest ones.
struct SmallPrime {
  i32 value;

  // t / 2^32 modulo m, within m/2 of that quotient: Montgomery's reduction.
  [[nodiscard]] GBP_HD i32 reduce(i64 t) const {
    const auto clearing = static_cast<i32>(static_cast<u32>(t) * static_cast<u32>(2 - value));
    return static_cast<i32>(t >> 32) - static_cast<i32>(plus_product(0, clearing, value) >> 32);
  }

  // (high * 2^16 + low) / 2^16 modulo m, up to m below that quotient. The form of m saves a
  // product. `minus_k` is given, as it is kept in a register.
  [[nodiscard]] GBP_HD i32 reduce_short(i32 low, i32 high, i32 minus_k) const {
    return high + (low >> 16) + (low & 0xffff) * minus_k;
  }

  // a * b / 2^32 modulo m.
  [[nodiscard]] GBP_HD i32 multiply(i32 a, i32 b) const { return reduce(plus_product(0, a, b)); }

  // The same for a factor that is used many times, by Shoup's method, which needs fewer long
  // products. The result is up to m above a * b / 2^32.
  struct Factor {
    i32 value;     // b / 2^32 modulo m
    i32 quotient;  // (value * 2^32 - b) / m
  };
  [[nodiscard]] GBP_HD Factor factor(i32 b) const {
    return {reduce(b), static_cast<i32>(static_cast<u32>(b) * static_cast<u32>(value - 2))};
  }
  [[nodiscard]] GBP_HD i32 multiply(i32 a, Factor b) const {
    const auto multiple = static_cast<u32>(plus_product(0, a, b.quotient) >> 32);
    return static_cast<i32>(static_cast<u32>(a) * static_cast<u32>(b.value) +
                            multiple * static_cast<u32>(-value));
  }

  // a * b / 2^32 plus m, with an optional second product. Tensor cores need a positive residue.
  [[nodiscard]] GBP_HD i32 positive_product(i32 a, i32 b) const { return multiply(a, b) + value; }
  [[nodiscard]] GBP_HD i32 positive_products(i32 a, i32 b, i32 c, i32 d) const {
    return reduce(plus_product(plus_product(0, a, b), c, d)) + value;
  }

  // 2^64 / x modulo m, by Fermat's theorem. The exponent is public.
  [[nodiscard]] GBP_HD i32 invert(i32 x, i32 two_to_32) const {
    i32 power = two_to_32;
    GBP_NO_UNROLL
    for (int bit = 29; bit >= 0; --bit) {
      power = multiply(multiply(power, power), ((value - 2) >> bit & 1) != 0 ? x : two_to_32);
    }
    return power;
  }

 private:
  GBP_HD static i64 plus_product(i64 sum, i32 a, i32 b) {
    Radix30::add_product(sum, a, b);
    return sum;
  }
};

// The two sets of primes. Their products are called A and B too.
enum RnsBase : std::uint8_t { base_a, base_b };

// For a modulus p of `Bits` bits. A residue in base A is plain, and one in base B is multiplied by
// the scale 2^32 / A, which makes Montgomery's division by A free.
//
// To extend a number from one base to the other, each byte of each residue is multiplied by a
// weight, which is congruent to that byte's share of the number by the Chinese remainder theorem.
// The weights are between -1/2 and 1/2 of the base's product, so the sum is the number plus at most
// 2^15 times that product. A matrix holds each weight modulo each prime of the other base.
template <int Bits>
struct RnsBases {
  // A group is four primes, one for each lane of a quad. A and B are at least 2^(Bits + 20).
  static constexpr std::size_t groups = (Bits + 20 + 4 * 29 - 1) / (4 * 29);
  static constexpr std::size_t size = 4 * groups;
  // One product of tiles takes in two groups, or the last one alone.
  static constexpr std::size_t slices = (groups + 1) / 2;
  // Whether the last slice has room for another group. In the matrix into base A, that group's
  // first word then takes B off as often as wraps_word() says.
  static constexpr bool has_spare_group = groups % 2 != 0;
  // A result is positive once p * 2^offset_bits is added, and then fits this many words.
  static constexpr int offset_bits = 16;
  static constexpr std::size_t result_words = Bits / 32 + 1;

  // What every step needs of a prime.
  struct alignas(16) StepConstants {
    SmallPrime prime;
    i32 minus_k;
    i32 wrap_low;   // in base A, the low 16 bits of -B * 2^16
    i32 wrap_high;  // and the rest
  };
  struct Prime {
    StepConstants step;
    i32 one;  // the residue that stands for 1
    i32 two_to_32;
    i32 from_words;  // `one` * 2^(Bits + 32)
    // In base B: 2^32 / (scale * B / prime), that times 2^offset_bits, and 2^56 / prime.
    i32 to_share;
    i32 to_offset_share;
    u32 reciprocal;
  };
  std::array<std::array<Prime, size>, 2> primes;

  // A lane's columns for one slice and one group of results. An entry has four signed bytes, and
  // each is a column: the first two words are for the lower two, and the others for the upper two.
  struct GroupColumns {
    std::array<std::array<Chunk, 32>, slices> weights;
    // In base A, two more columns, which hold each weight as a fraction of B in 16 bits. A word is
    // for one group. All groups have the same, so that a wave finds all it needs at one address.
    std::array<std::array<Chunk, 32>, (groups + 3) / 4> fractions;
  };
  std::array<std::array<GroupColumns, groups>, 2> matrix_into;

  // For each word of a result: that word of B / prime for each prime of base B, and then of -B.
  std::array<std::array<u32, size + 1>, result_words> share_words;
  Natural<2 * Bits> a;

  // A tensor core's operand has no sign. So the upper half is wraps + 2^15, and the lowest byte is
  // a 1 whose weight takes that 2^15 off again.
  GBP_HD static u32 wraps_word(i32 wraps) { return static_cast<u32>(wraps + 0x8000) << 16 | 1; }

  // Requires that all members are zero.
  void build() {
    choose_primes();
    a = product_of<2 * Bits / 32>(base_a, size);
    for (std::size_t i = 0; i < size; ++i) describe_primes(i);
    for (std::size_t i = 0; i < size; ++i) {
      add_weights(base_a, i);
      add_weights(base_b, i);
    }
    if constexpr (has_spare_group) add_wraps();
    for (std::size_t i = 0; i <= size; ++i) {
      const auto words = product_of<result_words>(base_b, i);
      for (std::size_t word = 0; word < result_words; ++word) share_words[word][i] = words[word];
    }
    // B is odd, so negating it carries nothing out of its lowest word.
    for (auto& word : share_words) word[size] = ~word[size];
    ++share_words[0][size];
  }

 private:
  static i64 power(i64 base, i64 exponent, i64 m) {
    i64 result = 1;
    for (base %= m; exponent != 0; exponent /= 2, base = base * base % m) {
      if (exponent % 2 != 0) result = result * base % m;
    }
    return result;
  }
  static i64 inverse(i64 x, i64 m) { return power(x, m - 2, m); }
  static i32 centred(i64 x, i64 m) { return static_cast<i32>((x % m + m + m / 2) % m - m / 2); }

  [[nodiscard]] i64 prime(RnsBase base, std::size_t i) const {
    return primes[base][i].step.prime.value;
  }

  // By Proth's theorem, m is prime if any number has -1 as its power (m - 1) / 2.
  void choose_primes() {
    std::size_t found = 0;
    for (i64 m = (i64{9216} << 16) + 1; found < 2 * size; m -= 1 << 16) {
      i64 witness = 3;
      while (power(witness, m / 2, m) == 1) ++witness;
      if (power(witness, m / 2, m) != m - 1) continue;
      primes[found % 2][found / 2].step.prime.value = static_cast<i32>(m);
      ++found;
    }
  }

  // The product of a base's primes but for the one `left_out`, as its low words or modulo m.
  template <std::size_t Words>
  [[nodiscard]] std::array<u32, Words> product_of(RnsBase base, std::size_t left_out) const {
    std::array<u32, Words> product{1};
    for (std::size_t i = 0; i < size; ++i) {
      u64 carry = 0;
      for (u32& word : product) {
        carry += word * static_cast<u64>(i == left_out ? 1 : prime(base, i));
        word = static_cast<u32>(carry);
        carry >>= 32;
      }
    }
    return product;
  }
  [[nodiscard]] i64 product_modulo(i64 m, RnsBase base, std::size_t left_out = size) const {
    i64 product = 1;
    for (std::size_t i = 0; i < size; ++i) {
      if (i != left_out) product = product * prime(base, i) % m;
    }
    return product;
  }

  void describe_primes(std::size_t i) {
    for (const RnsBase base : {base_a, base_b}) {
      Prime& own = primes[base][i];
      const i64 m = own.step.prime.value;
      const i64 radix = power(2, 32, m);
      const i64 one = base == base_a ? 1 : radix * inverse(product_modulo(m, base_a), m) % m;
      own.step.minus_k = -static_cast<i32>(m >> 16);
      own.one = static_cast<i32>(one);
      own.two_to_32 = centred(radix, m);
      own.from_words = centred(one * power(2, Bits + 32, m), m);
      if (base == base_a) {
        const i32 wrap = centred(-product_modulo(m, base_b) * 0x10000, m);
        own.step.wrap_low = static_cast<std::int16_t>(wrap);
        own.step.wrap_high = (wrap - own.step.wrap_low) >> 16;
      } else {
        own.to_share = centred(radix * inverse(one * product_modulo(m, base, i), m), m);
        own.to_offset_share = centred(i64{own.to_share} << offset_bits, m);
        own.reciprocal = static_cast<u32>((i64{1} << 56) / m);
      }
    }
  }

  // The four signed bytes of a number, the lowest first.
  static u32 signed_bytes(i64 x) { return (static_cast<u32>(x) + 0x80808080) ^ 0x80808080; }

  // Fills in the weights of the bytes of wraps_word().
  void add_wraps() {
    for (std::size_t j = 0; j < size; ++j) {
      const i64 m = prime(base_a, j);
      const i64 wrap = -(product_modulo(m, base_b) << 16) % m;
      const std::array<i64, 4> weights{-0x8000, 0, 1, 0x100};
      for (std::size_t byte = 0; byte < 4; ++byte)
        set_entry(base_a, size, byte, j, weights[byte] * wrap);
    }
  }

  // Sets what one byte of residue i adds to residue j of the base `to`.
  void set_entry(RnsBase to, std::size_t i, std::size_t byte, std::size_t j, i64 value) {
    const u32 entry = signed_bytes(centred(value, prime(to, j)));
    for (std::size_t column = 0; column < 4; ++column) {
      const std::size_t quad = j % 4 * 2 + column % 2;
      Chunk& held = matrix_into[to][j / 4].weights[i / 8][4 * quad + i % 4];
      held.words[column / 2 * 2 + i / 4 % 2] |= (entry >> 8 * column & 0xff) << 8 * byte;
    }
  }

  // Fills in the weights of one residue's bytes. Those of base A also negate the number. Entries
  // are multiplied by 2^16 for SmallPrime::reduce_short, and by the other base's scale.
  void add_weights(RnsBase from, std::size_t i) {
    const RnsBase to = from == base_a ? base_b : base_a;
    const i64 own = prime(from, i);
    const i64 scale = from == base_a ? own - 1 : primes[from][i].one;
    const i64 share = inverse(scale * product_modulo(own, from, i), own);

    std::array<i64, 4> weights{};  // in units of the base's product over this prime
    for (std::size_t byte = 0; byte < 4; ++byte) {
      weights[byte] = (share << 8 * byte) % own;
      i64 fraction = (weights[byte] * 0x10000 + own / 2) / own;
      if (fraction > 0x7f7f) {  // the most that two signed bytes hold
        weights[byte] -= own;
        fraction -= 0x10000;
      }
      for (std::size_t quad = 0; from == base_b && quad < 8; ++quad) {
        const u32 digit = signed_bytes(fraction) >> 8 * (quad % 2) & 0xff;
        for (GroupColumns& columns : matrix_into[to]) {
          columns.fractions[i / 16][4 * quad + i % 4].words[i / 4 % 4] |= digit << 8 * byte;
        }
      }
    }

    for (std::size_t j = 0; j < size; ++j) {
      const i64 m = prime(to, j);
      const i64 unit = (product_modulo(m, from, i) << 16) % m * primes[to][j].one % m;
      for (std::size_t byte = 0; byte < 4; ++byte) set_entry(to, i, byte, j, weights[byte] * unit);
    }
  }
};

}  // namespace gbp::detail
