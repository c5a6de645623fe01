// Eight X25519 ladders (RFC 7748, section 5) in the lanes of one vector, in constant time.
//
// crypto_mb has an X25519 too, but it subtracts numbers that are not fully reduced, and gives wrong
// secrets for some points that a peer can choose. That would tell the peer bits of a long-lived
// key.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace gbp::detail::multibuffer {

// Little-endian strings of 32 bytes.
using EightStrings = std::array<std::array<std::uint64_t, 4>, 8>;

// Requires AVX-512 IFMA. The scalars must be clamped.
EightStrings x25519_with_ifma(const EightStrings& scalars, const EightStrings& points) noexcept;

// `Unit` has a `Vector` of eight 64-bit lanes, and add_low(sum, a, b) and add_high(sum, a, b),
// which add a half of the 104-bit product of operands below 2^52.
template <class Unit>
class Ladders {
  using Vector = typename Unit::Vector;

 public:
  static EightStrings x25519(const EightStrings& scalars, const EightStrings& points) {
    const Words k = transposed(scalars);
    const Tight u = decode(transposed(points));
    Loose x2{Vector{} + 1};
    Loose z2{};
    Loose x3{u.limbs};
    Loose z3 = x2;
    Vector swapped{};
    for (std::size_t bit = 255; bit-- != 0;) {
      const Vector swap = 0 - (k[bit / 64] >> bit % 64 & 1);
      exchange(swap ^ swapped, x2, x3);
      exchange(swap ^ swapped, z2, z3);
      swapped = swap;

      const Tight a = sum(x2, z2);
      const Tight b = difference(x2, z2);
      const Loose da = product(difference(x3, z3), a);
      const Loose cb = product(sum(x3, z3), b);
      const Loose aa = square(a);
      const Loose bb = square(b);
      const Tight e = difference(aa, bb);
      x3 = square(sum(da, cb));
      z3 = product(u, carried(square(difference(da, cb))));
      x2 = product(carried(aa), carried(bb));
      z2 = product(e, sum(aa, times_a24(e)));
    }
    // A clamped scalar's last bit is zero, so no exchange is left to undo.
    const Words words = encode(carried(product(carried(x2), inverse(carried(z2)))));
    EightStrings secrets{};
    for (std::size_t i = 0; i < 32; ++i) secrets[i / 4][i % 4] = words[i % 4][i / 4];
    return secrets;
  }

 private:
  static constexpr std::uint64_t mask = (std::uint64_t{1} << 51) - 1;

  // Five limbs of 51 bits and some more: below 2^51 + 2^17 if tight, and below 2^61 if loose.
  using Limbs = std::array<Vector, 5>;
  struct Tight {
    Limbs limbs;
  };
  struct Loose {
    Limbs limbs;
  };
  using Words = std::array<Vector, 4>;

  // The halves of products, by the sum of their limbs' positions.
  struct Columns {
    std::array<Vector, 9> low{};
    std::array<Vector, 9> high{};

    void add(std::size_t column, const Vector& a, const Vector& b) {
      Unit::add_low(low[column], a, b);
      Unit::add_high(high[column], a, b);
    }
  };

  template <std::size_t Count>
  [[gnu::always_inline]] static void unrolled(auto body) {
#pragma GCC unroll 25
    for (std::size_t i = 0; i < Count; ++i) body(i);
  }

  static Words transposed(const EightStrings& strings) {
    Words words{};
    for (std::size_t i = 0; i < 32; ++i) words[i % 4][i / 4] = strings[i / 4][i % 4];
    return words;
  }

  static Tight decode(const Words& w) {
    return {{w[0] & mask, (w[0] >> 51 | w[1] << 13) & mask, (w[1] >> 38 | w[2] << 26) & mask,
             (w[2] >> 25 | w[3] << 39) & mask, w[3] >> 12 & mask}};
  }

  // A tight number is below 2p, and is at least p just if adding 19 carries out of it.
  static Words encode(const Tight& x) {
    Limbs r = x.limbs;
    Vector carry = Vector{} + 19;
    for (const Vector& limb : r) carry = (limb + carry) >> 51;
    carry *= 19;
    for (Vector& limb : r) {
      limb += carry;
      carry = limb >> 51;
      limb &= mask;
    }
    return {r[0] | r[1] << 51, r[1] >> 13 | r[2] << 38, r[2] >> 26 | r[3] << 25,
            r[3] >> 39 | r[4] << 12};
  }

  static void exchange(const Vector& where, Loose& a, Loose& b) {
    unrolled<5>([&](std::size_t i) {
      const Vector change = (a.limbs[i] ^ b.limbs[i]) & where;
      a.limbs[i] ^= change;
      b.limbs[i] ^= change;
    });
  }

  // Makes the carries. Requires limbs below 2^63.
  static Tight carried(const Loose& x) {
    Tight r{};
    unrolled<5>([&](std::size_t i) { r.limbs[i] = x.limbs[i] & mask; });
    unrolled<4>([&](std::size_t i) { r.limbs[i + 1] += x.limbs[i] >> 51; });
    Unit::add_low(r.limbs[0], x.limbs[4] >> 51, Vector{} + 19);
    return r;
  }

  static Tight sum(const Loose& a, const Loose& b) {
    Loose r{};
    unrolled<5>([&](std::size_t i) { r.limbs[i] = a.limbs[i] + b.limbs[i]; });
    return carried(r);
  }

  // It adds 2^11 p first, each of whose limbs is above any loose one, so that no limb goes
  // negative.
  static Tight difference(const Loose& a, const Loose& b) {
    Loose r = a;
    unrolled<5>(
        [&](std::size_t i) { r.limbs[i] += ((i == 0 ? mask - 18 : mask) << 11) - b.limbs[i]; });
    return carried(r);
  }

  // Reduces the columns modulo p. A high half counts in units of 2^52, so it goes twice into the
  // next limb. A column has at most five halves of each kind, so with 19 times another it is below
  // 20 * 15 * 2^52.
  static Loose folded(const Columns& c) {
    const auto column = [&](std::size_t i, Vector& total) {
      total = i < 9 ? c.low[i] : Vector{};
      if (i > 0) total += c.high[i - 1] + c.high[i - 1];
    };
    Loose r{};
    unrolled<5>([&](std::size_t i) {
      Vector above;
      column(i, r.limbs[i]);
      column(i + 5, above);
      r.limbs[i] += above + (above << 1) + (above << 4);
    });
    return r;
  }

  static Loose product(const Tight& a, const Tight& b) {
    Columns c;
    unrolled<25>([&](std::size_t n) { c.add(n / 5 + n % 5, a.limbs[n / 5], b.limbs[n % 5]); });
    return folded(c);
  }

  static Loose square(const Tight& a) {
    Columns c;
    unrolled<25>([&](std::size_t n) {
      if (n / 5 < n % 5) c.add(n / 5 + n % 5, a.limbs[n / 5], a.limbs[n % 5]);
    });
    unrolled<9>([&](std::size_t i) {
      c.low[i] += c.low[i];
      c.high[i] += c.high[i];
    });
    unrolled<5>([&](std::size_t i) { c.add(2 * i, a.limbs[i], a.limbs[i]); });
    return folded(c);
  }

  static Loose times_a24(const Tight& a) {
    Columns c;
    unrolled<5>([&](std::size_t i) { c.add(i, a.limbs[i], Vector{} + 121665); });
    return folded(c);
  }

  // x^(2^squarings) * factor.
  [[gnu::noinline, gnu::flatten]] static Tight raised(const Tight& base, int squarings,
                                                      const Tight& factor) {
    Tight x = base;
    for (int i = 0; i < squarings; ++i) x = carried(square(x));
    return carried(product(x, factor));
  }

  // x^(p - 2), which is zero for zero. `ones_n` is x^(2^n - 1).
  static Tight inverse(const Tight& x) {
    const Tight x_9 = raised(x, 3, x);
    const Tight x_11 = raised(x, 1, x_9);
    const Tight ones_5 = raised(x_11, 1, x_9);
    const Tight ones_10 = raised(ones_5, 5, ones_5);
    const Tight ones_20 = raised(ones_10, 10, ones_10);
    const Tight ones_50 = raised(raised(ones_20, 20, ones_20), 10, ones_10);
    const Tight ones_100 = raised(ones_50, 50, ones_50);
    const Tight ones_250 = raised(raised(ones_100, 100, ones_100), 50, ones_50);
    return raised(ones_250, 5, x_11);
  }
};

}  // namespace gbp::detail::multibuffer
