// Polynomials from random bytes (FIPS 203, section 4.2.2).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gbp/crypto/mlkem_encoding.hpp"
#include "gbp/crypto/sha3.hpp"

namespace gbp::detail::fips203 {

// An entry of the matrix, in 16-bit fields. The sampler may run a little past the last.
struct alignas(32) Uniform {
  std::array<u8, encoded_size<16> + 32> bytes;
};

// Keeps the candidates that are below q, and writes four at a time.
class Sieve {
 public:
  GBP_HD explicit Sieve(Uniform& entry) : bytes_{entry.bytes.data()} {}

  [[nodiscard]] GBP_HD bool is_full() const { return size_ >= encoded_size<16>; }

#if SIEVE == 8
  GBP_HD void offer_vartime(u32 candidate) {
    const bool fits = candidate < q;
    low_ = fits ? low_ >> 16 | recent_ << 48 : low_;
    recent_ = fits ? recent_ >> 16 | u64{candidate} << 48 : recent_;
    size_ += fits ? 2 : 0;
    if (fits && size_ % 16 == 0)
      store_word(bytes_ + size_ - 16,
                 __builtin_bit_cast(Chunk, (std::array<u64, 2>{low_, recent_})));
  }
  u64 low_ = 0;
#else
  GBP_HD void offer_vartime(u32 candidate) {
    const bool fits = candidate < q;
    recent_ = fits ? recent_ >> 16 | u64{candidate} << 48 : recent_;
    size_ += fits ? 2 : 0;
    if (fits && size_ % 8 == 0) store_word(bytes_ + size_ - 8, recent_);
  }
#endif

 private:
  u8* bytes_;
  u32 size_ = 0;
  u64 recent_ = 0;
};

// SampleNTT (Algorithm 7) for A[row, column], on one lane. It makes `rho` public, as that is a part
// of the public key.
GBP_HD_CALLED void sample_uniform_vartime(Uniform* entry, const u8* rho, u32 row, u32 column) {
  using Xof = sha3::Shake<128>;
  keccak::Whole state{};
  GBP_UNROLL
  for (std::size_t i = 0; i < 4; ++i) {
    const auto word = load_word<u64>(rho + 8 * i);
    state[i] = u64{ct::declassify(static_cast<u32>(word >> 32))} << 32 |
               ct::declassify(static_cast<u32>(word));
  }
  state[4] = sha3::last_word<Xof>({row << 8 | column, 2});
  state[Xof::rate - 1] = sha3::last_padding_bit;

  Sieve sieve{*entry};
  GBP_NO_UNROLL
  while (!sieve.is_full()) {
    keccak::permute(state);
    const auto half = [&](unsigned i) { return static_cast<u32>(state[i / 2] >> (i % 2 * 32)); };
    GBP_UNROLL
    for (unsigned at = 0; at < 2 * Xof::rate; at += 3) {
      if (sieve.is_full()) return;
      const Octet<12> octet{{half(at), half(at + 1), half(at + 2)}};
      GBP_UNROLL_EVERYWHERE
      for (unsigned i = 0; i < 8; ++i) sieve.offer_vartime(octet.get(i));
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
