// Polynomials from random bytes (FIPS 203, section 4.2.2).
#pragma once

#include <array>

#include "gbp/crypto/lattice/mlkem/ring.hpp"

namespace gbp::detail::fips203 {

// An entry of the matrix, in 16-bit fields.
struct alignas(32) Uniform {
  std::array<u8, encoded_size<16>> bytes;
};

// Keeps the candidates that are below q. It gathers a whole chunk before it writes, as a GPU's
// lanes each write to a line of their own, and so pay for each store in full.
class Sieve {
 public:
  GBP_HD explicit Sieve(Uniform& entry) : bytes_{entry.bytes.data()} {}

  [[nodiscard]] GBP_HD bool is_full() const { return bits_ >= 8 * encoded_size<16>; }

  // Four of the octet's fields. After it is full, one more offer writes nothing.
  GBP_HD void offer_vartime(const Octet<12>& octet, unsigned first) {
    const u32 before = bits_;
    u64 kept = 0;
    GBP_UNROLL_EVERYWHERE
    for (unsigned i = 4; i-- > 0;) {
      const u32 candidate = octet.get(first + i);
      kept = candidate < q ? kept << 16 | candidate : kept;
      bits_ += candidate < q ? 16 : 0;
    }
    const u64 word = begun_ | kept << before % 64;
    const u32 carries = bits_ ^ before;
    if ((carries & 128) != 0) {
      const std::array<u64, 2> chunk{finished_, word};
      store_word(bytes_ + before / 128 * sizeof(Chunk), __builtin_bit_cast(Chunk, chunk));
    }
    finished_ = (carries & 64) != 0 ? word : finished_;
    begun_ = (carries & 64) != 0 ? kept >> 1 >> (63 - before % 64) : word;
  }

 private:
  u8* bytes_;
  u32 bits_ = 0;
  u64 finished_ = 0;  // the last whole word of fields
  u64 begun_ = 0;
};

// SampleNTT (Algorithm 7) for A[row, column], on one lane.
GBP_HD_CALLED void sample_uniform_vartime(Uniform* entry, const u8* rho, u32 row, u32 column) {
  keccak::Whole state = matrix_sponge(rho, row, column);
  Sieve sieve{*entry};
  GBP_NO_UNROLL
  while (!sieve.is_full()) {
    keccak::permute(state);
    GBP_UNROLL
    for (unsigned at = 0; at < 2 * MatrixXof::rate; at += 3) {
      if (sieve.is_full()) return;
      const Octet<12> octet{
          {half_word(state, at), half_word(state, at + 1), half_word(state, at + 2)}};
      sieve.offer_vartime(octet, 0);
      sieve.offer_vartime(octet, 4);
    }
  }
}

template <class Group>
GBP_HD Poly<Group> read_uniform(Group group, const Uniform& entry) {
  return decode<16>(group, entry.bytes.data());
}

// SamplePolyCBD (Algorithm 8) of 64 * Eta secret bytes. The sums of four coefficients are made in
// one word.
template <unsigned Eta, class Group>
GBP_HD Poly<Group> read_noise(Group group, const u8* bytes) {
  constexpr unsigned field = 2 * Eta;
  constexpr u32 in_each_field = 1 | 1 << field | 1 << 2 * field | 1 << 3 * field;
  constexpr u32 in_each_half = in_each_field | in_each_field << Eta;
  constexpr u32 low_halves = in_each_field * ((1 << Eta) - 1);
  return read_octets<field>(group, bytes, [](const Octet<field>& octet, i32* coefficients) {
    GBP_UNROLL_EVERYWHERE
    for (unsigned first = 0; first < 8; first += 4) {
      const u32 bits = octet.template get<4>(first);
      u32 sums = 0;
      GBP_UNROLL_EVERYWHERE
      for (unsigned bit = 0; bit < Eta; ++bit) sums += bits >> bit & in_each_half;
      const u32 raised = (sums & low_halves) + Eta * in_each_field - (sums >> Eta & low_halves);
      GBP_UNROLL_EVERYWHERE
      for (unsigned i = 0; i < 4; ++i) {
        coefficients[first + i] =
            static_cast<i32>(raised >> field * i & ((1 << field) - 1)) - i32{Eta};
      }
    }
  });
}

}  // namespace gbp::detail::fips203
