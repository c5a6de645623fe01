// CTR and CBC (SP 800-38A), and GCM (SP 800-38D). Keys and plaintexts are secret; sizes are not.
#pragma once

#include <cstddef>

#include "gbp/base/status.hpp"
#include "gbp/crypto/aes/cipher.hpp"
#include "gbp/crypto/aes/ghash.hpp"

namespace gbp::detail::fips197 {

// An item that has passed its checks. Its input and output have the same size, and either the same
// address or no byte in common. Nothing else that is read lies in the output.
struct Job {
  Schedule schedule;
  Input iv;
  Input input;
  Output output;
};

// A group takes a message in passes of eight blocks a lane. Neighbouring lanes have neighbouring
// blocks, so their accesses join.
template <class Group>
struct Pass {
  static constexpr u32 stride = Group::width * block_size;
  static constexpr u32 size = 8 * stride;
};

// Adds to the low `Limbs` limbs of a counter, and wraps around in them.
template <std::size_t Limbs>
GBP_HD Block advanced(Block counter, u32 steps) {
  u64 carry = steps;
  GBP_UNROLL_EVERYWHERE
  for (std::size_t i = 0; i < Limbs; ++i) {
    carry += counter[i];
    counter[i] = static_cast<u32>(carry);
    carry >>= 32;
  }
  return counter;
}

// The counter is in limbs, and may be secret.
template <std::size_t Limbs, class Group>
GBP_HD void add_key_stream(Group group, const Job& job, const Block& counter) {
  constexpr u32 stride = Pass<Group>::stride;
  const auto size = static_cast<u32>(job.input.size());
  group.each([&](int lane) {
    GBP_NO_UNROLL
    for (u32 at = static_cast<u32>(lane) * block_size; at < size; at += Pass<Group>::size) {
      EightBlocks blocks{};
      GBP_UNROLL
      for (u32 k = 0; k < 8; ++k) {
        // Without the barrier, a compiler might use that secret as the loop variable, and branch on
        // it.
        blocks[k] =
            reversed(advanced<Limbs>(counter, ct::barrier(at / block_size) + k * Group::width));
      }
      blocks = encrypt(job.schedule, blocks);
      const EightBlocks text = load_blocks<8, stride>(job.input, at);
      GBP_UNROLL
      for (u32 k = 0; k < 8; ++k) blocks[k] = blocks[k] ^ text[k];
      store_blocks<8, stride>(job.output, at, blocks);
    }
  });
}

GBP_HD void ctr(auto group, const Job& job) {
  add_key_stream<4>(group, job, reversed(load_block(job.iv, 0)));
}

// On one lane. Requires whole blocks.
GBP_HD void cbc_encrypt(const Job& job) {
  const auto size = static_cast<u32>(job.input.size());
  Block chain = load_block(job.iv, 0);
  Block next = load_block(job.input, 0);
  GBP_NO_UNROLL
  for (u32 at = 0; at < size; at += block_size) {
    const Sliced state = slice(chain ^ next);
    next = load_blocks<1>(job.input, at + block_size)[0];  // arrives during the rounds
    chain = unslice(encrypt(job.schedule, state));
    store_blocks<1>(job.output, at, {chain});
  }
}

// Requires whole blocks. It goes backwards, so that in place no pass overwrites the block of
// ciphertext that another still needs.
template <class Group>
GBP_HD void cbc_decrypt(Group group, const Job& job) {
  constexpr u32 stride = Pass<Group>::stride;
  const auto size = static_cast<u32>(job.input.size());
  const Block iv = load_block(job.iv, 0);
  GBP_NO_UNROLL
  for (u32 passes = (size + Pass<Group>::size - 1) / Pass<Group>::size; passes > 0; --passes) {
    const auto start_of = [&](int lane) {
      return (passes - 1) * Pass<Group>::size + static_cast<u32>(lane) * block_size;
    };
    const auto plaintext = group.each([&](int lane) {
      const u32 at = start_of(lane);
      if (at >= size) return EightBlocks{};
      EightBlocks blocks = decrypt(job.schedule, load_blocks<8, stride>(job.input, at));
      const auto before = load_blocks<7, stride>(job.input, at + stride - block_size);
      blocks[0] = blocks[0] ^ (at == 0 ? Block{iv} : load_blocks<1>(job.input, at - block_size)[0]);
      GBP_UNROLL
      for (u32 k = 1; k < 8; ++k) blocks[k] = blocks[k] ^ before[k - 1];
      return blocks;
    });
    group.sync();
    group.each(
        [&](int lane) { store_blocks<8, stride>(job.output, start_of(lane), plaintext[lane]); });
  }
}

// One message's use of GCM. `shares` has a chunk for each lane.
template <class Group>
class Gcm {
 public:
  GBP_HD Gcm(Group group, const Job& job, Chunk* shares, Input associated_data)
      : group_{group},
        job_{job},
        shares_{shares},
        associated_data_{associated_data},
        key_{hash_key(encrypt_block(job.schedule, {}))},
        first_{first_counter_block()} {}

  // Algorithm 4. The tag has up to a block.
  GBP_HD void seal(Output tag) const {
    add_key_stream<1>(group_, job_, advanced<1>(reversed(first_), 1));
    group_.sync();
    const Block full = tag_of(job_.output);
    group_.each([&](int lane) {
      if (lane == 0) store_block(tag, 0, full);
    });
  }

  // Algorithm 5. It writes nothing unless the tag is right.
  [[nodiscard]] GBP_HD Status open(Input tag) const {
    Block difference = tag_of(job_.input) ^ load_block(tag, 0);
    const auto size = static_cast<u32>(tag.size());
    GBP_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      const u32 bytes = size > 4 * i ? size - 4 * i : 0;
      if (bytes < 4) difference[i] &= (1U << 8 * bytes) - 1;
    }
    // The verdict may be seen, because the status reports it.
    if (!ct::all_zero(difference).declassify()) return Status::bad_tag;
    add_key_stream<1>(group_, job_, advanced<1>(reversed(first_), 1));
    return Status::ok;
  }

 private:
  // The first counter block, J0. It is secret when it comes from hashing the IV.
  [[nodiscard]] GBP_HD Block first_counter_block() const {
    if (job_.iv.size() != 12) return ghash(group_, shares_, key_, {{}, job_.iv});
    Block block = load_block(job_.iv, 0);
    block[3] = 1U << 24;
    return block;
  }

  [[nodiscard]] GBP_HD Block tag_of(Input ciphertext) const {
    return ghash(group_, shares_, key_, {associated_data_, ciphertext}) ^
           encrypt_block(job_.schedule, first_);
  }

  Group group_;
  Job job_;
  Chunk* shares_;
  Input associated_data_;
  Block key_;
  Block first_;
};

}  // namespace gbp::detail::fips197
