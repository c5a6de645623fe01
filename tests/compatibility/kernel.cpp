#include <gbp/kernel.hpp>

#include <array>
#include <concepts>
#include <gbp/host.hpp>
#include <span>
#include <thread>
#include <type_traits>
#include <utility>

#include "check.hpp"

using gbp::Status;

static_assert(count_from_zero(gbp::Shape::automatic, gbp::Shape::throughput, gbp::Shape::latency));
static_assert(gbp::Slice::alignment == 16 && gbp::Seed{}.size() == 32);
static_assert(gbp::Slice{1, 2}.size == 2 && gbp::Slice{.offset = 1, .size = 2}.offset == 1);
static_assert(gbp::Draw{{}, 3}.index == 3 && gbp::Draw{.seed = {}, .index = 3}.seed[0] == 0);
static_assert(std::is_empty_v<gbp::Nothing>);

namespace {

using Key = gbp::Bytes<3, struct KeyTag>;
using Salt = gbp::Bytes<3, struct SaltTag>;
static_assert(alignof(Key) == 16 && Key{}.size() == 3 && !std::convertible_to<Key, Salt>);

// Writes the squares of four bytes backwards, and gives their sum and which bytes are odd.
struct Squares {
  struct In {
    gbp::Slice bytes;
    gbp::Slice squares;
  };
  struct Out {
    std::uint32_t sum;
    std::uint32_t odd;
  };
  struct Scratch {
    std::array<std::uint32_t, 4> squares;
    std::uint32_t odd;
  };
  struct Table {
    std::array<std::uint32_t, 256> square;
    void build() {
      for (std::uint32_t i = 0; i < square.size(); ++i) square[i] = i * i;
    }
  };
  [[maybe_unused]] static constexpr bool rereads_input = true;

  struct Screen {
    static constexpr int lanes = gbp::whole_wave;
    GBP_HD static Status run(auto group, gbp::Item<Squares> item) {
      static_assert(decltype(group)::width == 32 || decltype(group)::width == 64);
      const In& in = item.in();
      const bool fits = item.has_input(in.bytes) && item.has_output(in.squares);
      return fits && in.bytes.size == 4 && in.squares.size == 4 ? Status::ok
                                                                : Status::invalid_input;
    }
  };
  struct Square {
    static constexpr int lanes = 2;
    static constexpr int tasks = 2;
    GBP_HD static void run(auto group, auto item, int task) {
      gbp::split<2>(group, [&](auto half, int part) {
        const auto i = static_cast<unsigned>(2 * task + part);
        const std::uint8_t byte = item.input(item.in().bytes)[i];
        half.each([&](int /*lane*/) { item.scratch().squares[i] = item.table().square[byte]; });
      });
    }
  };
  struct FindOdd {
    static constexpr int lanes = 4;
    GBP_HD static void run(auto group, auto item, int /*task*/) {
      const auto bytes = item.input(item.in().bytes);
      const std::uint64_t odd =
          group.ballot([&](int lane) { return bytes[static_cast<unsigned>(lane)] % 2 == 1; });
      group.each([&](int lane) {
        if (lane == 0) item.scratch().odd = static_cast<std::uint32_t>(odd);
      });
    }
  };
  struct Gather {
    static constexpr int lanes = 4;
    GBP_HD static Status run(auto group, auto item) {
      const gbp::PerLane<decltype(group), std::uint32_t> own =
          group.each([&](int lane) { return item.scratch().squares[static_cast<unsigned>(lane)]; });
      const auto mirrored = group.shuffle(own, [](int lane) { return 3 - lane; });
      std::uint32_t sum = 0;
      if (group.any_in_wave(item.in().bytes.size != 0)) {
        for (int lane = 0; lane < lanes; ++lane) sum += group.broadcast(own, lane);
      }
      group.sync();
      group.each([&](int lane) {
        const auto square = static_cast<std::uint8_t>(mirrored[lane]);
        item.output(item.in().squares)[static_cast<unsigned>(lane)] = square;
        if (lane == 0) item.out() = {sum, item.scratch().odd};
      });
      return Status::ok;
    }
  };

  using Throughput = gbp::Stages<Screen, gbp::SideBySide<Square, FindOdd>, Gather>;
  using Latency = gbp::Stages<Screen, gbp::SideBySide<FindOdd, Square>, Gather>;
  struct Fp64 {
    using Throughput = Squares::Latency;
    using Latency = Squares::Throughput;
  };
};

struct Tidy {
  using In = std::uint32_t;
  using Out = std::uint32_t;
  using Scratch = std::uint32_t;
  static constexpr bool wipes_scratch = true;

  struct Only {
    static constexpr int lanes = 1;
    GBP_HD static Status run(auto /*group*/, auto item) {
      item.out() = item.in();
      item.scratch() = 0;
      return Status::ok;
    }
  };
  using Throughput = gbp::Stages<Only>;
};
static_assert(gbp::Kernel<Tidy>);

void run_squares(const gbp::HostOptions& options, gbp::Shape shape) {
  gbp::Host host{options};
  const gbp::Extent extent{2, 16, 16};
  const auto channel = std::move(*host.open<Squares>({extent}));
  const gbp::Staging staging = channel->staging();
  auto* in = static_cast<Squares::In*>(staging.in);
  in[0] = {{0, 4}, {0, 4}};
  in[1] = {{14, 4}, {4, 4}};
  for (std::uint8_t i = 0; i < 4; ++i) staging.input_arena[i] = i + 1;

  channel->launch(extent, shape);
  while (channel->poll() == Status::pending) std::this_thread::yield();
  const auto* out = static_cast<const Squares::Out*>(staging.out);
  CHECK(staging.status[0] == Status::ok && out[0].sum == 30 && out[0].odd == 0b0101);
  CHECK(spells(std::span{staging.output_arena, 4}, "10090401"));
  CHECK(staging.status[1] == Status::invalid_input && out[1].sum == 0);
}

}  // namespace

int main() {
  const Key key{{1, 2, 3}};
  CHECK(key == Key{{1, 2, 3}} && key != Key{} && spells(key, "010203"));

  for (const gbp::Shape shape : {gbp::Shape::throughput, gbp::Shape::latency}) {
    run_squares({}, shape);
    run_squares({.wide_wave = true, .lanes_backwards = true, .fp64 = false}, shape);
  }
  return 0;
}
