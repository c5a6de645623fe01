// SHA-3 and SHAKE (FIPS 202) for a kernel, on one lane or on 32. The time depends on lengths alone.
#pragma once

#include <cstddef>
#include <span>

#include "gbp/crypto/hash/keccak.hpp"
#include "gbp/crypto/util/memory.hpp"

namespace gbp::detail::fips202 {

// In words.
GBP_HD constexpr unsigned rate_for(unsigned security_bits) {
  return keccak::words - security_bits / 32;
}

template <unsigned SecurityBits, u64 Suffix>
struct Function {
  static constexpr unsigned rate = rate_for(SecurityBits);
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

// A sponge's input is any type with these two members: `whole_words` of message, one more that
// holds its last bytes and the suffix, and then zeros. This one is two strings of whole words.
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

// Algorithm 8, counted in words. for_each_word(f) calls f(i, word) for the state's words below
// `rate`. read(at)(i) is word at + i of the message, its suffix and then zeros, of which
// `whole_words` hold message alone. write(position, word) takes the output.
GBP_HD void run_sponge(u32 rate, auto for_each_word, auto permute, u32 whole_words, auto read,
                       u32 out_words, auto write) {
  u32 written = 0;
  GBP_NO_UNROLL
  for (u32 at = 0; written < out_words; at += rate) {
    const bool ends = at + rate > whole_words;
    if (at <= whole_words) {
      const auto block = read(at);
      const u32 last = ends ? rate - 1 : keccak::words;
      for_each_word(
          [&](u32 i, u64& word) { word ^= block(i) ^ (i == last ? last_padding_bit : 0); });
    }
    permute();
    if (!ends) continue;
    for_each_word([&](u32 i, u64& word) {
      if (written + i < out_words) write(written + i, word);
    });
    written += rate;
  }
}

// The same from and to aligned words.
template <unsigned Rate>
GBP_HD void run_sponge(auto for_each_word, auto permute, const auto& message, u8* out,
                       u32 out_words) {
  const auto read = [&](u32 at) { return [&message, at](u32 i) { return message[at + i]; }; };
  const auto write = [&](u32 i, u64 word) { store_word(out + std::size_t{8} * i, word); };
  run_sponge(Rate, for_each_word, permute, message.whole_words, read, out_words, write);
}

template <unsigned Rate, class Input>
GBP_HD_CALLED void run_sponge_alone(Input message, u8* out, u32 out_words) {
  keccak::Whole state{};
  const auto for_each_word = [&](auto visit) {
    GBP_UNROLL
    for (u32 i = 0; i < Rate; ++i) visit(i, state[i]);
  };
  run_sponge<Rate>(for_each_word, [&] { keccak::permute(state); }, message, out, out_words);
}

template <unsigned Rate>
GBP_HD void run_sponge_across(auto group, const auto& message, u8* out, u32 out_words) {
  auto state = group.each([](int /*lane*/) { return u64{0}; });
  const auto for_each_word = [&](auto visit) {
    group.each([&](int lane) {
      if (static_cast<u32>(lane) < Rate) visit(static_cast<u32>(lane), state[lane]);
    });
  };
  run_sponge<Rate>(for_each_word, [&] { keccak::permute(group, state); }, message, out, out_words);
  group.sync();
}

// Fills `out`, which is one or more whole words at a multiple of 8, and then every lane sees it.
template <class F, class Group>
GBP_HD void hash_padded(Group group, std::span<u8> out, const auto& message) {
  const auto out_words = static_cast<u32>(out.size() / 8);
  if constexpr (Group::width == 1) {
    run_sponge_alone<F::rate>(message, out.data(), out_words);
  } else {
    run_sponge_across<F::rate>(group, message, out.data(), out_words);
  }
}

// The same with F(head || body || tail). Both spans are whole words at multiples of 8.
template <class F>
GBP_HD void hash(auto group, std::span<u8> out, std::span<const u8> head,
                 std::span<const u8> body = {}, Tail tail = {}) {
  const auto words = [](std::size_t bytes) { return static_cast<u32>(bytes / 8); };
  hash_padded<F>(group, out,
                 Padded{head.data(), body.data(), words(head.size()),
                        words(head.size() + body.size()), last_word<F>(tail)});
}

}  // namespace gbp::detail::fips202
