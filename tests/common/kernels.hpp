// Small kernels, one for each thing that the concepts promise. Compiled for the host, CUDA and HIP.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gbp/crypto/random/chacha20.hpp"
#include "gbp/kernel.hpp"

namespace gbp::test {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

// The plainest kind. It writes its output even when it fails, which the framework must undo.
struct SquareKernel {
  static constexpr u32 poison = 0xbad;
  using In = u32;
  using Out = u64;

  GBP_HD static Status run(const In& in, Out& out) {
    out = u64{in} * in + 1;
    return in == poison ? Status::invalid_input : Status::ok;
  }
};

// Eight lanes, and every word of their vocabulary.
struct LanesKernel {
  using In = std::array<u32, 8>;
  struct Out {
    std::array<u32, 8> running_sum;
    std::array<u32, 8> reversed;
    u32 total;
    u32 odd_lanes;
  };
  using Scratch = std::array<u32, 8>;

  struct Stage {
    static constexpr int lanes = 8;

    GBP_HD static Status run(auto group, auto item) {
      const auto at = [](int lane) { return static_cast<std::size_t>(lane); };
      auto sum = group.each([&](int lane) { return item.in()[at(lane)]; });
      const u64 odd = group.ballot([&](int lane) { return sum[lane] % 2 == 1; });
      for (int distance = 1; distance < lanes; distance *= 2) {
        const auto below = group.shuffle(sum, [&](int lane) { return lane - distance; });
        group.each([&](int lane) { sum[lane] += lane >= distance ? below[lane] : 0; });
      }
      const u32 total = group.broadcast(sum, lanes - 1);

      group.each([&](int lane) { item.scratch()[at(lane)] = item.in()[at(lane)]; });
      group.sync();
      group.each([&](int lane) {
        item.out().running_sum[at(lane)] = sum[lane];
        item.out().reversed[at(lane)] = item.scratch()[at(lanes - 1 - lane)];
        if (lane == 3) item.out().total = total;
        if (lane == 5) item.out().odd_lanes = static_cast<u32>(odd);
      });
      return total == 0 ? Status::invalid_input : Status::ok;
    }
  };
  using Throughput = Stages<Stage>;
};

// Three stages of different widths, with scratch and a table: the sum of the cubes of four bytes.
// The first stage turns away a zero, on which the last would write `ok`.
struct StagedKernel {
  using In = u32;
  using Out = u32;
  using Scratch = std::array<u32, 4>;
  struct Table {
    std::array<u32, 256> cubes;
    void build() {
      for (u32 i = 0; i < cubes.size(); ++i) cubes[i] = i * i * i;
    }
  };

  struct Split {
    static constexpr int lanes = 1;
    GBP_HD static Status run(auto /*group*/, auto item) {
      for (u32 i = 0; i < 4; ++i) item.scratch()[i] = item.in() >> (8 * i) & 0xff;
      return item.in() == 0 ? Status::invalid_input : Status::ok;
    }
  };
  struct Cube {
    static constexpr int lanes = 4;
    GBP_HD static Status run(auto group, auto item) {
      const auto cubes = group.each(
          [&](int lane) { return item.table().cubes[item.scratch()[static_cast<u32>(lane)]]; });
      const auto swapped = group.shuffle(cubes, [](int lane) { return lane ^ 1; });
      group.each([&](int lane) { item.scratch()[static_cast<u32>(lane)] = swapped[lane]; });
      return Status::ok;
    }
  };
  struct Sum {
    static constexpr int lanes = 1;
    GBP_HD static Status run(auto /*group*/, auto item) {
      item.out() = item.scratch()[0] + item.scratch()[1] + item.scratch()[2] + item.scratch()[3];
      return Status::ok;
    }
  };
  using Throughput = Stages<Split, Cube, Sum>;
};

// Parts of three widths, before and after a stage that turns away a zero: the sum of x, of the
// numbers from x to x + 4, and of twice x.
struct PartsKernel {
  using In = u32;
  using Out = u32;
  using Scratch = std::array<u32, 7>;

  struct Count {
    static constexpr int lanes = 2;
    static constexpr int tasks = 5;
    GBP_HD static void run(auto group, auto item, int task) {
      const auto number = static_cast<u32>(task);
      detail::store(group, item.scratch()[number], item.in() + number);
    }
  };
  struct Echo {
    static constexpr int lanes = whole_wave;
    template <class Group>
    GBP_HD static void run(Group group, auto item, int /*task*/) {
      const auto values =
          group.each([&](int lane) { return lane == Group::width - 1 ? item.in() : 0; });
      detail::store(group, item.scratch()[5], group.broadcast(values, Group::width - 1));
    }
  };
  struct Refuse {
    static constexpr int lanes = 1;
    GBP_HD static Status run(auto /*group*/, auto item) {
      return item.in() == 0 ? Status::invalid_input : Status::ok;
    }
  };
  struct Double {
    static constexpr int lanes = 1;
    GBP_HD static void run(auto /*group*/, auto item, int /*task*/) {
      item.scratch()[6] = 2 * item.in();
      item.out() = 1;  // which a failed item must not get
    }
  };
  struct Sum {
    static constexpr int lanes = 1;
    GBP_HD static Status run(auto /*group*/, auto item) {
      item.out() = 0;
      for (const u32 term : item.scratch()) item.out() += term;
      return Status::ok;
    }
  };
  using Throughput = Stages<SideBySide<Count, Echo>, Refuse, SideBySide<Double>, Sum>;
};

// A whole wave reverses a message of any length, and counts its zero bytes.
struct ReverseKernel {
  struct In {
    Slice message;
    Slice room;
  };
  struct Out {
    Slice reversed;
    u32 zeros;
  };

  struct Stage {
    static constexpr int lanes = whole_wave;

    template <class Group>
    GBP_HD static Status run(Group group, auto item) {
      const auto message = item.input(item.in().message);
      const auto reversed = item.output(item.in().room);
      u32 zeros = 0;
      for (std::size_t first = 0; first < message.size(); first += Group::width) {
        u64 votes = group.ballot([&](int lane) {
          const std::size_t i = first + static_cast<u32>(lane);
          if (i >= message.size()) return false;
          reversed[message.size() - 1 - i] = message[i];
          return message[i] == 0;
        });
        for (; votes != 0; votes &= votes - 1) ++zeros;
      }
      group.each([&](int lane) {
        if (lane == Group::width - 1) item.out() = {item.in().room, zeros};
      });
      return Status::ok;
    }
  };
  using Throughput = Stages<Stage>;
};

// Stands in for a key or a nonce.
struct TokenKernel {
  using In = Draw;
  using Out = detail::U256;

  GBP_HD static Status run(const In& draw, Out& out) {
    out = detail::expand(draw).low;
    return Status::ok;
  }
};

// A State in a stage, and an output that depends on its item's place in the arena.
struct ScaledKernel {
  struct State {
    u32 factor;
    u32 offset;
  };
  using In = Slice;
  struct Out {
    u32 sum;
    Slice read;
  };

  struct Sum {
    static constexpr int lanes = 1;
    GBP_HD static Status run(auto /*group*/, auto item) {
      item.out() = {0, item.in()};
      for (const std::uint8_t byte : item.input(item.in()))
        item.out().sum += byte * item.state().factor;
      return Status::ok;
    }
  };
  using Throughput = Stages<Sum>;
};

// A State in a plain kernel that precomputes.
struct BelowKernel {
  using State = u64;
  using In = Draw;
  using Out = u64;

  GBP_HD static Status run(const State& bound, const In& draw, Out& out) {
    out = Rng{draw}.below(bound);
    return Status::ok;
  }
};

struct RandomKernel {
  using In = Draw;
  struct Out {
    Bytes<80, struct FirstTag> first;
    Bytes<64, struct BlockTag> second, other_stream;
  };

  GBP_HD static Status run(const In& draw, Out& out) {
    Rng rng{draw};
    out.first = rng.next<decltype(out.first)>();
    out.second = rng.next<decltype(out.second)>();
    out.other_stream = Rng{draw, 7}.next<decltype(out.second)>();
    return Status::ok;
  }
};

}  // namespace gbp::test
