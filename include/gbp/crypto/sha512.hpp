// SHA-512 for a kernel. Its time depends on the message's length alone.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/crypto/memory.hpp"
#include "gbp/crypto/sha2.hpp"
#include "gbp/crypto/uint256.hpp"

namespace gbp::detail {
namespace sha2 {

// A message as big-endian words, followed by the bit that ends it and then by zeros.
class Words {
 public:
  // On a GPU, the bytes must start where a Slice may.
  GBP_HD explicit Words(std::span<const std::uint8_t> bytes)
      : bytes_{bytes.data()}, whole_{bytes.size() / 8} {
    GBP_NO_UNROLL
    for (std::size_t i = bytes.size(); i > 8 * whole_; --i) last_ = last_ << 8 | bytes[i - 1];
  }

  GBP_HD u64 operator[](std::size_t index) const {
    static_assert(Slice::alignment % alignof(u64) == 0);
    u64 word = index == whole_ ? last_ : 0;
    if (index < whole_) word = load_word<u64>(bytes_ + 8 * index);
    return reverse_bytes(word);
  }

 private:
  const std::uint8_t* bytes_;
  std::size_t whole_;
  u64 last_ = 0x80;
};

}  // namespace sha2

// The digest of up to three 32-byte strings and then `tail`. A string's bytes, and the digest's,
// are those of its limbs in memory.
template <std::size_t N>
GBP_HD U512 sha512(const std::array<U256, N>& head, std::span<const std::uint8_t> tail = {}) {
  static_assert(N <= 3);
  constexpr std::size_t head_words = 4 * N;
  const std::size_t size = 32 * N + tail.size();
  const std::size_t blocks = (size + 16) / 128 + 1;  // with the final bit and a 16-byte length
  const sha2::Words words{tail};

  sha2::State<u64> state = sha2::initial_state();
  sha2::Block<u64> block{};
  GBP_UNROLL
  for (std::size_t i = 0; i != head_words; ++i) {
    const U256& string = head[i / 4];
    block[i] = reverse_bytes(u64{string[i % 4 * 2 + 1]} << 32 | string[i % 4 * 2]);
  }
  GBP_NO_UNROLL
  for (std::size_t number = 0; number < blocks; ++number) {
    GBP_UNROLL
    for (std::size_t i = 0; i < 16; ++i) {
      if (number != 0 || i + 1 > head_words) block[i] = words[16 * number + i - head_words];
    }
    if (number + 1 == blocks) block[15] = 8 * u64{size};
    sha2::compress(state, block);
  }

  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) state[i] = reverse_bytes(state[i]);
  return __builtin_bit_cast(U512, state);
}

}  // namespace gbp::detail
