// Kernels, operations and a back end of a user's own, with every optional member.

#include <array>
#include <gbp/channel.hpp>
#include <gbp/concepts.hpp>
#include <gbp/conformance.hpp>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <gbp/kernel.hpp>
#include <gbp/packer.hpp>
#include <memory>
#include <span>
#include <sstream>

#include "check.hpp"

using gbp::Dependency;
using gbp::Priority;
using gbp::Status;

static_assert(count_from_zero(gbp::Shape::automatic, gbp::Shape::throughput, gbp::Shape::latency));
static_assert(count_from_zero(Dependency::zero, Dependency::partial, Dependency::full));
static_assert(count_from_zero(gbp::Arenas::none, gbp::Arenas::input, gbp::Arenas::both));
static_assert(count_from_zero(Priority::foreground, Priority::background, Priority::confined));
static_assert(gbp::Slice{1, 2}.offset == 1 && gbp::Slice{1, 2}.size == 2 &&
              gbp::Slice::alignment == 16);
static_assert(gbp::Draw{gbp::Seed{{1}}, 3}.index == 3 && gbp::Draw{}.seed.size() == 32);

namespace {

// Writes the squares of four bytes backwards, and gives their sum and which bytes are odd.
struct Squares {
  struct In {
    gbp::Slice bytes;
    gbp::Slice squares;
    gbp::Draw draw;
  };
  struct Out {
    gbp::Slice squares;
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
        if (lane == 0) item.out() = {item.in().squares, sum, item.scratch().odd};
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

// Squares a request's bytes, or bytes that it shares with others.
struct SquareBytes {
  static constexpr Dependency dependency = Dependency::full;
  static constexpr gbp::Arenas arenas = gbp::Arenas::both;
  static constexpr Priority priority = Priority::confined;
  static constexpr std::uint32_t largest_batch = 2;
  static constexpr std::uint32_t arena_bytes = 4096;
  static constexpr std::uint32_t long_arena_bytes = 8192;
  using Kernel = Squares;
  struct Request {
    std::vector<std::uint8_t> bytes;
    std::shared_ptr<const std::array<std::uint8_t, 4>> shared;
  };
  struct Response {
    Squares::Out totals{};
    std::vector<std::uint8_t> squares;
  };
  using DeviceRequest = Squares::In;
  using DeviceResponse = Squares::Out;

  static Status screen(const Request& request) noexcept {
    return request.bytes.size() > 1000 ? Status::too_large : Status::ok;
  }
  static bool is_long(const Request& request) noexcept { return request.bytes.size() > 100; }
  static Status pack(const Request& request, Squares::In& in, gbp::Packer& packer) {
    in.bytes = request.shared ? packer.shared_input(request.shared) : packer.input(request.bytes);
    in.squares = packer.output(4);
    packer.draw(in.draw);
    return Status::ok;
  }
  static Status unpack(const Squares::Out& out, gbp::Unpacker unpacker, const Request& /*request*/,
                       Response& response) {
    const std::span<const std::uint8_t> squares = unpacker.output(out.squares);
    response = {out, {squares.begin(), squares.end()}};
    return Status::ok;
  }
};

// Adds a precomputed number to the request.
struct AddPad {
  static constexpr Dependency dependency = Dependency::partial;
  struct Kernel {
    using In = gbp::Draw;
    using Out = std::uint32_t;
    using Scratch = std::uint32_t;
    static constexpr bool wipes_scratch = true;
    struct Only {
      static constexpr int lanes = 1;
      GBP_HD static Status run(auto /*group*/, auto item) {
        item.out() = 1000U + item.in().seed[0] % 10U;
        item.scratch() = 0;
        return Status::ok;
      }
    };
    using Throughput = gbp::Stages<Only>;
  };
  using Request = std::uint32_t;
  using Response = std::uint32_t;
  static Status finish(gbp::Once<Kernel::Out> pad, const Request& request,
                       Response& response) noexcept {
    response = *pad + request;
    return Status::ok;
  }
};

struct Halve {
  static constexpr std::string_view name = "halve";
  static constexpr Dependency dependency = Dependency::full;
  struct Kernel {
    using In = int;
    using Out = int;
    GBP_HD static Status run(const In& in, Out& out) {
      out = in % 2 == 0 ? in / 2 : 0;
      return in % 2 == 0 ? Status::ok : Status::invalid_input;
    }
  };
  using Request = int;
  using Response = int;

  struct SelfTest {
    static void pack(int& in, gbp::Packer& /*packer*/) { in = 8; }
    static bool check(const int& out, gbp::Unpacker /*unpacker*/) { return out == 4; }
    static void pack_bad(int& in, gbp::Packer& /*packer*/) { in = 3; }
    static void vary(int& in, gbp::Packer& /*packer*/, unsigned n) {
      in += 2 * static_cast<int>(n);
    }
    struct Also {
      static void pack(int& in, gbp::Packer& /*packer*/) { in = 2; }
      static bool check(const int& out, gbp::Unpacker /*unpacker*/) { return out == 1; }
    };
  };
};

// Runs each batch inside launch().
template <class K>
class AtOnce final : public gbp::Channel {
 public:
  explicit AtOnce(gbp::Extent capacity)
      : in_(capacity.items),
        out_(capacity.items),
        status_(capacity.items),
        input_(capacity.input_bytes),
        output_(capacity.output_bytes),
        staging_{.in = in_.data(),
                 .out = out_.data(),
                 .status = status_.data(),
                 .input_arena = input_.data(),
                 .output_arena = output_.data()} {}

  [[nodiscard]] gbp::Staging staging() const noexcept override { return staging_; }
  void launch(gbp::Extent extent, gbp::Shape /*shape*/) noexcept override {
    for (std::uint32_t i = 0; i < extent.items; ++i) status_[i] = K::run(in_[i], out_[i]);
  }
  [[nodiscard]] Status poll() noexcept override { return Status::ok; }

 private:
  std::vector<typename K::In> in_;
  std::vector<typename K::Out> out_;
  std::vector<Status> status_;
  std::vector<std::uint8_t> input_;
  std::vector<std::uint8_t> output_;
  gbp::Staging staging_;
};

struct OwnBackend {
  template <gbp::Kernel K>
  gbp::Result<std::unique_ptr<gbp::Channel>> open(const gbp::ChannelOptions& options) {
    return {std::make_unique<AtOnce<K>>(options.capacity)};
  }
};

static_assert(gbp::Kernel<Squares> && gbp::Operation<AddPad> &&
              gbp::Backend<OwnBackend, Halve::Kernel>);

void square(gbp::Host& host, gbp::Shape shape) {
  gbp::Dispatcher<SquareBytes, gbp::Host> squares{host, {.shape = shape}};
  const auto own = squares.call({hex("01020304")});
  CHECK(spells(own->squares, "10090401") && own->totals.sum == 30 && own->totals.odd == 0b0101);
  CHECK(squares.call({{}, std::make_shared<std::array<std::uint8_t, 4>>()})->totals.sum == 0);
  CHECK(squares.call({std::vector<std::uint8_t>(200)}).status() == Status::invalid_input);
  CHECK(squares.call({std::vector<std::uint8_t>(2000)}).status() == Status::too_large);
}

}  // namespace

int main() {
  using Key = gbp::Bytes<3, struct KeyTag>;
  const Key key{{1, 2, 3}};
  CHECK(alignof(Key) == 16 && key == Key{{1, 2, 3}} && key != Key{} && spells(key, "010203"));
  CHECK(spells(gbp::Unpacker{key}.output({1, 2}), "0203"));

  gbp::Host host{{.wide_wave = true, .lanes_backwards = true}};
  square(host, gbp::Shape::throughput);
  square(host, gbp::Shape::latency);
  gbp::Dispatcher<AddPad, gbp::Host> add{host, {.stock = 4}};
  CHECK(*add.call(500U) / 10 == 150);

  OwnBackend backend;
  const gbp::Conformance found = gbp::check_conformance<Halve>(backend);
  CHECK(found && found.passed.at(0) == "halve" && found.declined.empty() && found.failed.empty());
  std::ostringstream text;
  text << gbp::Conformance{{"a"}, {"b"}, {"what broke"}};
  CHECK(text.str().find("what broke") != std::string::npos);

  const gbp::ChannelOptions options{{1, 2, 3}, Priority::confined, true};
  CHECK(options.capacity.input_bytes == 2 && options.priority == Priority::confined);
  CHECK(options.is_for_long_requests);
}
