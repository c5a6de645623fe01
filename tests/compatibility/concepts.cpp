#include <gbp/concepts.hpp>

#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>

#include "check.hpp"

using gbp::Dependency;
using gbp::Status;

static_assert(count_from_zero(Dependency::zero, Dependency::partial, Dependency::full));
static_assert(count_from_zero(gbp::Arenas::none, gbp::Arenas::input, gbp::Arenas::both));

namespace {

struct MakePad {
  using In = gbp::Draw;
  using Out = std::uint32_t;
  GBP_HD static Status run(const In& draw, Out& pad) {
    pad = 1000U + draw.seed[0] % 10U;
    return Status::ok;
  }
};

struct Offline {
  static constexpr Dependency dependency = Dependency::zero;
  using Kernel = MakePad;
  using Request = gbp::Nothing;
  using Response = std::uint32_t;
};

struct Hybrid {
  static constexpr Dependency dependency = Dependency::partial;
  using Kernel = MakePad;
  using Request = std::uint32_t;
  using Response = std::uint32_t;
  static Status finish(gbp::Once<Kernel::Out> pad, const Request& request,
                       Response& response) noexcept {
    response = *pad + request;
    return Status::ok;
  }
};

struct Halve {
  using In = int;
  using Out = int;
  GBP_HD static Status run(const In& in, Out& out) {
    out = in / 2;
    return in % 2 == 0 ? Status::ok : Status::invalid_input;
  }
};

// With every optional member. It adds one before the kernel, and a hundred after.
template <int HalfOfEight>
struct Online {
  static constexpr std::string_view name = "online";
  static constexpr Dependency dependency = Dependency::full;
  static constexpr gbp::Arenas arenas = gbp::Arenas::none;
  static constexpr gbp::Priority priority = gbp::Priority::confined;
  static constexpr std::uint32_t largest_batch = 2;
  static constexpr std::uint32_t arena_bytes = 4096;
  static constexpr std::uint32_t long_arena_bytes = 8192;
  using Kernel = Halve;
  using Request = int;
  using Response = int;
  using DeviceRequest = Halve::In;
  using DeviceResponse = Halve::Out;

  static Status screen(const Request& request) noexcept {
    return request > 1000 ? Status::too_large : Status::ok;
  }
  static bool is_long(const Request& request) noexcept { return request > 100; }
  static Status pack(const Request& request, Halve::In& in, gbp::Packer& /*packer*/) {
    in = request + 1;
    return Status::ok;
  }
  static Status unpack(const Halve::Out& out, gbp::Unpacker /*unpacker*/,
                       const Request& /*request*/, Response& response) {
    response = out + 100;
    return Status::ok;
  }

  struct SelfTest {
    static void pack(Halve::In& in, gbp::Packer& /*packer*/) { in = 2; }
    static bool check(const Halve::Out& out, gbp::Unpacker /*unpacker*/) { return out == 1; }
    static void pack_bad(Halve::In& in, gbp::Packer& /*packer*/) { in = 3; }
    struct Also {
      static void pack(Halve::In& in, gbp::Packer& /*packer*/) { in = 8; }
      static bool check(const Halve::Out& out, gbp::Unpacker /*unpacker*/) {
        return out == HalfOfEight;
      }
    };
  };
};

static_assert(gbp::Kernel<Halve> && !gbp::Kernel<Offline>);
static_assert(gbp::Operation<Offline> && gbp::Operation<Hybrid> && !gbp::Operation<Halve>);
static_assert(gbp::Backend<gbp::Host, Halve> && !gbp::Backend<Offline, Halve>);

}  // namespace

int main() {
  gbp::Host host;
  gbp::Dispatcher<Hybrid, gbp::Host> hybrid{host, {.stock = 4}};
  CHECK(*hybrid.call(500U) / 10 == 150);

  gbp::Dispatcher<Online<4>, gbp::Host> online{host};
  CHECK(*online.call(5) == 103 && *online.call(199) == 200);
  CHECK(online.call(4).status() == Status::invalid_input);
  CHECK(online.call(1001).status() == Status::too_large);

  gbp::Dispatcher<Online<5>, gbp::Host> mistaken{host};
  CHECK(mistaken.call(5).status() == Status::self_test_failed);
  return 0;
}
