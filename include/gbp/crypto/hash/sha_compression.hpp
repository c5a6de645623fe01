// The compression functions of SHA-1 and SHA-2 (FIPS 180-4, section 6).
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <type_traits>

#include "gbp/crypto/util/carry.hpp"

namespace gbp::detail::sha1 {

using State = std::array<u32, 5>;

GBP_HD State initial_state() {
  return {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
}

// The message schedule is a window of sixteen words, kept in `w`.
GBP_HD void compress(State& state, std::array<u32, 16>& w) {
  constexpr std::array<u32, 4> constants{0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6};
  auto [a, b, c, d, e] = state;
  GBP_UNROLL
  for (std::size_t t = 0; t < 80; ++t) {
    u32& word = w[t % 16];
    if (t >= 16) word = std::rotl(w[(t - 3) % 16] ^ w[(t - 8) % 16] ^ w[(t - 14) % 16] ^ word, 1);
    u32 mixed = b ^ c ^ d;
    if (t / 20 == 0) mixed = (b & c) ^ (~b & d);
    if (t / 20 == 2) mixed = (b & c) ^ (b & d) ^ (c & d);
    const u32 next = std::rotl(a, 5) + mixed + e + constants[t / 20] + word;
    e = d;
    d = c;
    c = std::rotl(b, 30);
    b = a;
    a = next;
  }
  const State worked{a, b, c, d, e};
  GBP_UNROLL
  for (std::size_t i = 0; i < state.size(); ++i) state[i] += worked[i];
}

}  // namespace gbp::detail::sha1

namespace gbp::detail::sha2 {

template <class Word>
using State = std::array<Word, 8>;
template <class Word>
using Block = std::array<Word, 16>;

// The fractional parts of the square roots of the first 8 primes.
GBP_HD State<u64> initial_state() {
  return {0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
          0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};
}

// The fractional parts of the cube roots of the first 80 primes.
GBP_HD u64 round_constant(std::size_t round) {
  static constexpr std::array<u64, 80> constants{
      0x428a2f98d728ae22, 0x7137449123ef65cd, 0xb5c0fbcfec4d3b2f, 0xe9b5dba58189dbbc,
      0x3956c25bf348b538, 0x59f111f1b605d019, 0x923f82a4af194f9b, 0xab1c5ed5da6d8118,
      0xd807aa98a3030242, 0x12835b0145706fbe, 0x243185be4ee4b28c, 0x550c7dc3d5ffb4e2,
      0x72be5d74f27b896f, 0x80deb1fe3b1696b1, 0x9bdc06a725c71235, 0xc19bf174cf692694,
      0xe49b69c19ef14ad2, 0xefbe4786384f25e3, 0x0fc19dc68b8cd5b5, 0x240ca1cc77ac9c65,
      0x2de92c6f592b0275, 0x4a7484aa6ea6e483, 0x5cb0a9dcbd41fbd4, 0x76f988da831153b5,
      0x983e5152ee66dfab, 0xa831c66d2db43210, 0xb00327c898fb213f, 0xbf597fc7beef0ee4,
      0xc6e00bf33da88fc2, 0xd5a79147930aa725, 0x06ca6351e003826f, 0x142929670a0e6e70,
      0x27b70a8546d22ffc, 0x2e1b21385c26c926, 0x4d2c6dfc5ac42aed, 0x53380d139d95b3df,
      0x650a73548baf63de, 0x766a0abb3c77b2a8, 0x81c2c92e47edaee6, 0x92722c851482353b,
      0xa2bfe8a14cf10364, 0xa81a664bbc423001, 0xc24b8b70d0f89791, 0xc76c51a30654be30,
      0xd192e819d6ef5218, 0xd69906245565a910, 0xf40e35855771202a, 0x106aa07032bbd1b8,
      0x19a4c116b8d2d0c8, 0x1e376c085141ab53, 0x2748774cdf8eeb99, 0x34b0bcb5e19b48a8,
      0x391c0cb3c5c95a63, 0x4ed8aa4ae3418acb, 0x5b9cca4f7763e373, 0x682e6ff3d6b2b8a3,
      0x748f82ee5defb2fc, 0x78a5636f43172f60, 0x84c87814a1f0ab72, 0x8cc702081a6439ec,
      0x90befffa23631e28, 0xa4506cebde82bde9, 0xbef9a3f7b2c67915, 0xc67178f2e372532b,
      0xca273eceea26619c, 0xd186b8c721c0c207, 0xeada7dd6cde0eb1e, 0xf57d4f7fee6ed178,
      0x06f067aa72176fba, 0x0a637dc5a2c898a6, 0x113f9804bef90dae, 0x1b710b35131c471b,
      0x28db77f523047d84, 0x32caab7b40c72493, 0x3c9ebe0a15c9bebc, 0x431d67c49c100d4c,
      0x4cc5d4becb3e42b6, 0x597f299cfc657e2a, 0x5fcb6fab3ad6faec, 0x6c44198c4a475817};
  return constants[round];
}

// A word of SHA-512 may also be a vector, with a message in each lane.
template <class Word>
inline constexpr bool is_wide = sizeof(Word) > 4;

template <class Word>
GBP_HD Word rotate(Word word, int bits) {
  return word >> bits | word << ((is_wide<Word> ? 64 : 32) - bits);
}

using Turns = std::array<int, 3>;

template <class Word>
GBP_HD Word big_sigma(Word x, Turns of_32, Turns of_64) {
  const Turns by = is_wide<Word> ? of_64 : of_32;
  return rotate(x, by[0]) ^ rotate(x, by[1]) ^ rotate(x, by[2]);
}

template <class Word>
GBP_HD Word small_sigma(Word x, Turns of_32, Turns of_64) {
  const Turns by = is_wide<Word> ? of_64 : of_32;
  return rotate(x, by[0]) ^ rotate(x, by[1]) ^ x >> by[2];
}

// Sections 6.2.2 and 6.4.2: SHA-256 on 32-bit words, and SHA-512 on 64-bit ones. The message
// schedule is a window of sixteen words, kept in `w`.
template <class Word>
GBP_HD void compress(State<Word>& state, Block<Word>& w) {
  constexpr bool wide = is_wide<Word>;
  using Constant = std::conditional_t<wide, u64, u32>;
  auto [a, b, c, d, e, f, g, h] = state;
  // Unrolled, SHA-256 has its constants in its instructions, and is 24% faster on an H100.
  GBP_UNROLL_BY(wide ? 1 : 4)
  for (std::size_t first = 0; first < (wide ? 80 : 64); first += 16) {
    if (first != 0) {
      GBP_UNROLL
      for (std::size_t i = 0; i < 16; ++i) {
        w[i] += small_sigma(w[(i + 1) % 16], {7, 18, 3}, {1, 8, 7}) + w[(i + 9) % 16] +
                small_sigma(w[(i + 14) % 16], {17, 19, 10}, {19, 61, 6});
      }
    }
    GBP_UNROLL
    for (std::size_t i = 0; i < 16; ++i) {
      const auto constant = static_cast<Constant>(round_constant(first + i) >> (wide ? 0 : 32));
      const Word t1 =
          h + big_sigma(e, {6, 11, 25}, {14, 18, 41}) + ((e & f) ^ (~e & g)) + constant + w[i];
      const Word t2 = big_sigma(a, {2, 13, 22}, {28, 34, 39}) + ((a & b) ^ (a & c) ^ (b & c));
      h = g;
      g = f;
      f = e;
      e = d + t1;
      d = c;
      c = b;
      b = a;
      a = t1 + t2;
    }
  }
  const State<Word> worked{a, b, c, d, e, f, g, h};
  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) state[i] += worked[i];
}

}  // namespace gbp::detail::sha2
