// Where ML-KEM's and ML-DSA's matrices come from.
#pragma once

#include <cstddef>

#include "gbp/crypto/hash/sha3.hpp"

namespace gbp::detail::lattice {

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
