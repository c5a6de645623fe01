// SHA-512 for the curves' kernels. Its time depends on the message's length and address alone.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/crypto/bn/uint.hpp"
#include "gbp/crypto/hash/sha_message.hpp"

namespace gbp::detail {

// The digest of up to four 32-byte strings and then `tail`. A string's bytes, and the digest's,
// are those of its limbs in memory.
template <std::size_t N>
GBP_HD U512 sha512(const std::array<U256, N>& head, std::span<const std::uint8_t> tail = {}) {
  using namespace fips180;
  static_assert(N <= 4);
  std::array<u32, 8 * N> words{};
  GBP_UNROLL
  for (std::size_t i = 0; i != 8 * N; ++i) words[i] = head[i / 8][i % 8];
  return __builtin_bit_cast(U512,
                            reverse_each(finish<Sha512>(sha2::initial_state(), 0, tail, words)));
}

}  // namespace gbp::detail
