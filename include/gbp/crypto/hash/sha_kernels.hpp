// SHA-1, SHA-2 and their HMACs over many messages, with a lane for each.
#pragma once

#include <cstddef>
#include <span>

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/hash/sha_message.hpp"

namespace gbp::sha {

// A digest or a MAC on the card, and zeros after it. N is 32 up to SHA-256, and else 64.
template <std::size_t N>
using DeviceDigest = Bytes<N, struct DeviceDigestTag>;

}  // namespace gbp::sha

namespace gbp::hmac {

// A request whose bytes are on the card.
struct DeviceKeyAndMessage {
  Slice key;
  Slice message;

  [[nodiscard]] constexpr auto gbp_bounds() const {
    return detail::SliceBounds::of({key, message});
  }
};

}  // namespace gbp::hmac

namespace gbp::detail::fips180 {

// Hashes with one compression function share a kernel.
struct HashInput {
  Slice message;
  Hash hash;
};
struct HmacInput {
  Slice key;
  Slice message;
  Hash hash;
};

template <class F>
using Output = sha::DeviceDigest<8 * sizeof(typename F::Word)>;

template <class F>
struct HashStage {
  static constexpr int lanes = 1;

  GBP_HD static Status run(auto /*group*/, auto item) {
    const auto [message, hash] = item.in();
    if (!F::has(hash) || !item.has_input(message)) return Status::invalid_input;
    if (message.size > longest_message) return Status::too_large;
    store_digest(item.out().data(), finish<F>(F::initial_state(hash), 0, item.input(message)),
                 hash);
    return Status::ok;
  }
};

template <class F>
struct HashKernel {
  using In = HashInput;
  using Out = Output<F>;
  using Throughput = Stages<HashStage<F>>;
};

// FIPS 198-1, section 4. Returns the outer hash's final state.
template <class F>
GBP_HD typename F::State authenticate(Hash hash, std::span<const u8> key,
                                      std::span<const u8> message) {
  using Word = typename F::Word;
  const typename F::State initial = F::initial_state(hash);
  const Block<Word> padded_key = key.size() > block_size<Word>
                                     ? truncate<16>(finish<F>(initial, 0, key), hash)
                                     : reverse_each(load_block<Word>(key));

  // The outer state comes first, and moves aside. A loop keeps the code to one compression.
  typename F::State outer{};
  typename F::State inner{};
  GBP_NO_UNROLL
  for (int turn = 0; turn < 2; ++turn) {
    const Word mask = ~Word{0} / 0xff * (turn == 0 ? 0x5c : 0x36);
    Block<Word> block = padded_key;
    GBP_UNROLL
    for (std::size_t i = 0; i < block.size(); ++i) block[i] ^= mask;
    outer = inner;
    inner = initial;
    F::compress(inner, block);
  }

  const std::size_t size = sha::size_of(hash);
  Block<Word> last = truncate<16>(finish<F>(inner, block_size<Word>, message), hash);
  pad(last, static_cast<i64>(size), block_size<Word> + size);
  F::compress(outer, last);
  return outer;
}

template <class F>
struct HmacStage {
  static constexpr int lanes = 1;

  GBP_HD static Status run(auto /*group*/, auto item) {
    const auto [key, message, hash] = item.in();
    if (!F::has(hash) || !item.has_input(key) || !item.has_input(message)) {
      return Status::invalid_input;
    }
    if (key.size > longest_message || message.size > longest_message) return Status::too_large;
    store_digest(item.out().data(), authenticate<F>(hash, item.input(key), item.input(message)),
                 hash);
    return Status::ok;
  }
};

template <class F>
struct HmacKernel {
  using In = HmacInput;
  using Out = Output<F>;
  using Throughput = Stages<HmacStage<F>>;
};

}  // namespace gbp::detail::fips180
