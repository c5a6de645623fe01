// Each GBP_MISUSE_... macro makes one mistake. With none, this compiles.

#include "gbp/dispatcher.hpp"
#include "gbp/host.hpp"

namespace {

struct Double {
  using In = int;
#ifndef GBP_MISUSE_RECORDS
  using Out = int;
#endif
#ifndef GBP_MISUSE_RUN
#if defined(GBP_MISUSE_RUN_BY_VALUE)
  static gbp::Status run(const int& in, int out) {
#elif defined(GBP_MISUSE_RUN_BY_DEDUCED_VALUE)
  static gbp::Status run(const int& in, auto out) {
#else
  static gbp::Status run(const int& in, auto&& out) {
#endif
    out = 2 * in;
    return gbp::Status::ok;
  }
#endif
#ifdef GBP_MISUSE_PARTS
  struct Part {
    static constexpr int lanes = 1;
    static void run(auto /*group*/, auto /*item*/, int /*task*/) {}
  };
  using Throughput = gbp::Stages<gbp::SideBySide<Part>>;
#endif
};

struct Doubling {
#if defined(GBP_MISUSE_STRATEGY)
  static constexpr gbp::Dependency dependency = gbp::Dependency::zero;
#elif !defined(GBP_MISUSE_DEPENDENCY)
  static constexpr gbp::Dependency dependency = gbp::Dependency::full;
#endif
  using Kernel = Double;
  using Request = int;
#ifdef GBP_MISUSE_RESPONSE
  using Response = long;
#else
  using Response = int;
#endif
#ifdef GBP_MISUSE_PACK
  static void pack(const Request& request, int& in, gbp::Packer& /*packer*/) { in = request + 1; }
#endif
#ifdef GBP_MISUSE_UNPACK
  static gbp::Status unpack(const int& /*out*/, Response& /*response*/) { return gbp::Status::ok; }
#endif
#ifdef GBP_MISUSE_PACK_BY_VALUE
  static gbp::Status pack(const Request& request, int in, gbp::Packer& packer);
#endif
#ifdef GBP_MISUSE_UNPACK_BY_VALUE
  static gbp::Status unpack(const int& out, gbp::Unpacker, const Request&, Response response);
#endif
#ifdef GBP_MISUSE_FINISH
  static gbp::Status finish(gbp::Once<int> part, const Request& /*request*/, int& out) noexcept {
    out = *part;
    return gbp::Status::ok;
  }
#endif
  static constexpr int largest_batch = 64;
  struct SelfTest {
#ifdef GBP_MISUSE_TEST_BY_VALUE
    static void pack(int in, gbp::Packer& packer);
#else
    static void pack(int& in, gbp::Packer& /*packer*/) { in = 3; }
#endif
#ifdef GBP_MISUSE_BAD_ITEM_BY_VALUE
    static void pack_bad(int in, gbp::Packer& packer);
#endif
#ifdef GBP_MISUSE_CHECK
    static bool check(const int& out) { return out == 6; }
#else
    static bool check(const int& out, gbp::Unpacker /*unpacker*/) { return out == 6; }
#endif
#ifdef GBP_MISUSE_BAD_ITEM
    static void pack_bad(int& in) { in = -1; }
#endif
  };
#ifdef GBP_MISUSE_LONG
  static bool is_long(const Request& request) noexcept { return request > 9; }
#endif
};

template <class Output>
struct Hybrid {
  struct Kernel {
    using In = gbp::Draw;
    using Out = int;
    static gbp::Status run(const In& in, Out& out);
  };
  static constexpr gbp::Dependency dependency = gbp::Dependency::partial;
  using Request = int;
  using Response = int;
  static gbp::Status finish(gbp::Once<int> part, const Request& request, Output response) noexcept;
};
static_assert(gbp::Operation<Hybrid<int&>> && !gbp::Operation<Hybrid<int>> &&
              !gbp::Operation<Hybrid<const int&>>);

#ifdef GBP_MISUSE_BACKEND
struct Backend {};
#else
using Backend = gbp::Host;
#endif

}  // namespace

int main() {
  Backend backend;
  const gbp::Dispatcher<Doubling, Backend> doubler{backend};
#ifdef GBP_MISUSE_TAGS
  return gbp::Bytes<8, struct Private>{} == gbp::Bytes<8, struct Public>{} ? 0 : 1;
#endif
#ifdef GBP_MISUSE_DEVICE
  gbp::Dispatcher<Doubling, Backend>{backend}.run({}, {}, {}, gbp::DeviceCall{});
#endif
}
