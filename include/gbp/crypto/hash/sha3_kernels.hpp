// SHA-3 and SHAKE over many messages of any length and alignment, with a lane or a wave for each.
// The time depends on lengths and addresses alone.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/hash/sha3.hpp"

namespace gbp::sha3 {

// A digest on the card, and zeros after it.
using DeviceDigest = Bytes<64, struct Sha3DeviceDigest>;

// A request to SHAKE whose bytes are on the card.
struct DeviceMessageAndOutput {
  Slice message;
  Slice output;
};

}  // namespace gbp::sha3

namespace gbp::detail::fips202 {

struct DigestInput {
  Slice message;
  u32 bits;
};
struct ShakeInput {
  Slice message;
  Slice output;
  u32 bits;
};

GBP_HD constexpr bool is_digest_size(u32 bits) {
  return bits == 224 || bits == 256 || bits == 384 || bits == 512;
}
GBP_HD constexpr bool is_shake_strength(u32 bits) { return bits == 128 || bits == 256; }

// One evaluation, of up to `longest_message` bytes each way. Lanes of one wave may differ in all.
struct Job {
  u32 rate;
  u64 suffix;
  std::span<const u8> message;
  std::span<u8> output;

  // read(bytes)(i) is word i of `bytes`, or zero beyond their end.
  GBP_HD void run(auto for_each_word, auto permute, auto read, bool writes) const {
    const auto whole_words = static_cast<u32>(message.size() / 8);
    const u64 end = suffix << 8 * (message.size() % 8);
    const auto read_block = [&](u32 at) {
      return [=, block = read(bytes_from(message, std::size_t{8} * at))](u32 i) {
        return block(i) ^ (at + i == whole_words ? end : 0);
      };
    };
    const auto write = [&](u32 i, u64 word) {
      using Halves = std::array<u32, 2>;
      if (writes) store_words(output.subspan(std::size_t{8} * i), __builtin_bit_cast(Halves, word));
    };
    run_sponge(rate, for_each_word, permute, whole_words, read_block,
               static_cast<u32>((output.size() + 7) / 8), write);
  }

  GBP_HD void run_alone() const {
    constexpr std::size_t widest = Shake<128>::rate;
    keccak::Whole state{};
    u32 used = rate;
    const auto for_each_word = [&](auto visit) {
      GBP_UNROLL
      for (u32 i = 0; i < widest; ++i) {
        if (i < used) visit(i, state[i]);
      }
    };
    const auto read = [](std::span<const u8> bytes) {
      using Words = std::array<u64, widest>;
      return [words = __builtin_bit_cast(Words, load_words<2 * widest>(bytes))](u32 i) {
        return words[i];
      };
    };
    const auto permute = [&] {
      keccak::permute(state);
      used = ct::barrier(used);  // or each `i < used` would keep a register through the loop
    };
    run(for_each_word, permute, read, true);
  }

  // The second half of a wave of 64 only keeps step with the first.
  template <class Group>
  GBP_HD void run_on(Group group) const {
    if constexpr (Group::width == 1) {
      run_alone();
    } else {
      split<Group::width / 32>(group, [&](auto half, int part) { run_across(half, part == 0); });
    }
  }

  GBP_HD void run_across(auto group, bool writes) const {
    auto state = group.each([](int /*lane*/) { return u64{0}; });
    const auto for_each_word = [&](auto visit) {
      group.each([&](int lane) {
        if (static_cast<u32>(lane) < rate) visit(static_cast<u32>(lane), state[lane]);
      });
    };
    const auto read = [](std::span<const u8> bytes) {
      return [bytes](u32 i) { return load_u64_at(bytes, std::size_t{8} * i); };
    };
    run(for_each_word, [&] { keccak::permute(group, state); }, read, writes);
  }
};

template <int Lanes>
struct DigestStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const auto [message, bits] = item.in();
    if (!is_digest_size(bits) || !item.has_input(message)) return Status::invalid_input;
    if (message.size > longest_message) return Status::too_large;
    store(group, item.out(), {});
    group.sync();
    const std::span<u8> digest{item.out().data(), bits / 8};
    Job{rate_for(bits), Sha3<256>::suffix, item.input(message), digest}.run_on(group);
    return Status::ok;
  }
};

struct DigestKernel {
  using In = DigestInput;
  using Out = sha3::DeviceDigest;
  using Throughput = Stages<DigestStage<1>>;
  using Latency = Stages<DigestStage<whole_wave>>;
};

template <int Lanes>
struct ShakeStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const auto [message, output, bits] = item.in();
    if (!is_shake_strength(bits) || !item.has_input(message) || !item.has_output(output)) {
      return Status::invalid_input;
    }
    if (message.size > longest_message || output.size > longest_message) return Status::too_large;
    store(group, item.out(), output);
    Job{rate_for(bits), Shake<128>::suffix, item.input(message), item.output(output)}.run_on(group);
    return Status::ok;
  }
};

struct ShakeKernel {
  using In = ShakeInput;
  using Out = Slice;
  using Throughput = Stages<ShakeStage<1>>;
  using Latency = Stages<ShakeStage<whole_wave>>;
};

}  // namespace gbp::detail::fips202
