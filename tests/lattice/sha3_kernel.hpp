#pragma once

#include <cstdint>

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/hash/sha3.hpp"

namespace gbp::test {

// Any function of FIPS 202, of a message of any length. It branches on its item, so its latency
// shape is right only where a wave has 32 lanes.
struct Sha3Kernel {
  struct In {
    Slice message;
    Slice room;
    std::uint32_t bits;
    bool is_shake;
  };
  using Out = Slice;

  template <int Lanes>
  struct Stage {
    static constexpr int lanes = Lanes;

    GBP_HD static Status run(auto group, auto item) {
      using namespace detail::fips202;
      const In in = item.in();
      const auto message = item.input(in.message);
      const auto whole = message.first(message.size() / 8 * 8);
      Tail tail{0, in.message.size % 8};
      for (std::size_t i = message.size(); i > whole.size(); --i) {
        tail.bytes = tail.bytes << 8 | message[i - 1];
      }
      const std::size_t cut = whole.size() / 24 * 8;
      const auto with = [&]<class F>(F) {
        hash<F>(group, item.output(in.room), whole.first(cut), whole.subspan(cut), tail);
      };
      switch (in.is_shake ? in.bits + 1 : in.bits) {
        case 224: with(Sha3<224>{}); break;
        case 256: with(Sha3<256>{}); break;
        case 384: with(Sha3<384>{}); break;
        case 512: with(Sha3<512>{}); break;
        case 128 + 1: with(Shake<128>{}); break;
        case 256 + 1: with(Shake<256>{}); break;
        default: return Status::invalid_input;
      }
      detail::store(group, item.out(), in.room);
      return Status::ok;
    }
  };
  using Throughput = Stages<Stage<1>>;
  using Latency = Stages<Stage<32>>;
};

}  // namespace gbp::test
