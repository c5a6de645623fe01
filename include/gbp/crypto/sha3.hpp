// SHA-3 and SHAKE (FIPS 202) for a kernel, on one lane or on 32. The time depends on lengths alone.
#pragma once

#include <cstddef>
#include <span>

#include "gbp/crypto/keccak.hpp"
#include "gbp/crypto/memory.hpp"

namespace gbp::detail::sha3 {

template <unsigned SecurityBits, u64 Suffix>
struct Function {
  static constexpr unsigned rate = keccak::words - SecurityBits / 32;  // in words
  static constexpr u64 suffix = Suffix;  // with the first bit of the padding
};
template <unsigned Bits>
using Sha3 = Function<Bits, 0x06>;
template <unsigned Bits>
using Shake = Function<Bits, 0x1f>;

inline constexpr u64 last_padding_bit = u64{1} << 63;

// Up to seven bytes, the first of them lowest.
struct Tail {
  u64 bytes = 0;
  unsigned size = 0;
};

template <class F>
GBP_HD u64 last_word(Tail tail) {
  return tail.bytes | F::suffix << (8 * tail.size);
}

// Two strings of whole words, one more word, and then zeros.
struct Padded {
  const u8* head;
  const u8* body;
  u32 head_words;
  u32 whole_words;
  u64 last;

  GBP_HD u64 operator[](u32 i) const {
    if (i >= whole_words) return i == whole_words ? last : 0;
    return load_word<u64>(i < head_words ? head + std::size_t{8} * i
                                         : body + std::size_t{8} * (i - head_words));
  }
};

// Algorithm 8. for_each_word(f) calls f(i, word) for the words of the state below `Rate`.
template <unsigned Rate>
GBP_HD void run_sponge(auto for_each_word, auto permute, const Padded& message, u8* out,
                       u32 out_words) {
  const u32 padded_words = (message.whole_words / Rate + 1) * Rate;
  const u32 first_out = padded_words - Rate;
  GBP_NO_UNROLL
  for (u32 at = 0; at < first_out + out_words; at += Rate) {
    if (at < padded_words) {
      for_each_word([&](u32 i, u64& word) {
        word ^= message[at + i] ^ (i == Rate - 1 && at == first_out ? last_padding_bit : 0);
      });
    }
    permute();
    if (at < first_out) continue;
    for_each_word([&](u32 i, u64& word) {
      const u32 position = at - first_out + i;
      if (position < out_words) store_word(out + std::size_t{8} * position, word);
    });
  }
}

template <unsigned Rate>
GBP_HD_CALLED void run_sponge_alone(Padded message, u8* out, u32 out_words) {
  keccak::Whole state{};
  const auto for_each_word = [&](auto visit) {
    GBP_UNROLL
    for (u32 i = 0; i < Rate; ++i) visit(i, state[i]);
  };
  run_sponge<Rate>(for_each_word, [&] { keccak::permute(state); }, message, out, out_words);
}

template <unsigned Rate>
GBP_HD void run_sponge_across(auto group, const Padded& message, u8* out, u32 out_words) {
  auto state = group.each([](int /*lane*/) { return u64{0}; });
  const auto for_each_word = [&](auto visit) {
    group.each([&](int lane) {
      if (static_cast<u32>(lane) < Rate) visit(static_cast<u32>(lane), state[lane]);
    });
  };
  run_sponge<Rate>(for_each_word, [&] { keccak::permute(group, state); }, message, out, out_words);
  group.sync();
}

// Fills `out` with F(head || body || tail), and then every lane sees it. The three spans are whole
// words at multiples of 8, and `out` is not empty.
template <class F, class Group>
GBP_HD void hash(Group group, std::span<u8> out, std::span<const u8> head,
                 std::span<const u8> body = {}, Tail tail = {}) {
  const auto words = [](std::size_t bytes) { return static_cast<u32>(bytes / 8); };
  const Padded message{head.data(), body.data(), words(head.size()),
                       words(head.size() + body.size()), last_word<F>(tail)};
  if constexpr (Group::width == 1) {
    run_sponge_alone<F::rate>(message, out.data(), words(out.size()));
  } else {
    run_sponge_across<F::rate>(group, message, out.data(), words(out.size()));
  }
}

}  // namespace gbp::detail::sha3
