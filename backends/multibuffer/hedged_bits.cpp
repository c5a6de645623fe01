#include "hedged_bits.hpp"

#include <cstddef>

namespace gbp::detail::multibuffer {

using Lanes32 [[gnu::vector_size(32)]] = u32;
using Lanes64 [[gnu::vector_size(64)]] = u64;

[[gnu::flatten]] std::array<U512, 8> hedged_bits_of_eight(
    const std::array<const nist::SignInput<nist::P256>*, 8>& inputs) noexcept {
  std::array<Lanes32, 16> start{};
  for (std::size_t lane = 0; lane < 8; ++lane) {
    const auto own = chacha_start(inputs[lane]->draw, 0);
    for (std::size_t i = 0; i < 16; ++i) start[i][lane] = own[i];
  }
  const auto random = chacha_block(start);

  // SHA-512's one block: the three 32-byte strings, the bit that ends them, and their length.
  sha2::Block<Lanes64> block{};
  for (std::size_t lane = 0; lane < 8; ++lane) {
    const auto key = to_words64(inputs[lane]->key);
    const auto digest = to_words64(inputs[lane]->digest);
    for (std::size_t i = 0; i < 4; ++i) {
      block[i][lane] = reverse_bytes(u64{random[2 * i + 1][lane]} << 32 | random[2 * i][lane]);
      block[4 + i][lane] = reverse_bytes(key[i]);
      block[8 + i][lane] = reverse_bytes(digest[i]);
    }
  }
  block[12] += u64{1} << 63;
  block[15] += u64{3} * 256;

  sha2::State<Lanes64> state{};
  for (std::size_t i = 0; i < 8; ++i) state[i] += sha2::initial_state()[i];
  sha2::compress(state, block);

  std::array<std::array<u64, 8>, 8> digests{};
  for (std::size_t i = 0; i < 64; ++i) digests[i / 8][i % 8] = reverse_bytes(state[i % 8][i / 8]);
  return __builtin_bit_cast(std::array<U512, 8>, digests);
}

}  // namespace gbp::detail::multibuffer
