// How the CPU back ends share their threads.

#include <atomic>
#include <memory>

#include "gbp/host.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

// Numbers the items in the order that they run. The first waits to be let go.
struct TurnKernel {
  using In = std::uint32_t;
  using Out = std::uint32_t;
  static inline std::atomic<Out> turns{0};
  static inline std::atomic<bool> may_go{false};

  static Status run(const In& /*in*/, Out& turn) {
    turn = turns++;
    may_go.wait(false);
    return Status::ok;
  }
};

TEST_CASE("a long batch on the CPU does not keep one of a lower priority waiting") {
  Host host{{.threads = 1}};
  const auto flood = std::move(*host.open<TurnKernel>({{10000}, Priority::foreground}));
  const auto slow = std::move(*host.open<TurnKernel>({{1}, Priority::background}));
  flood->launch({10000}, Shape::automatic);
  slow->launch({1}, Shape::automatic);
  TurnKernel::may_go = true;
  TurnKernel::may_go.notify_all();
  REQUIRE(eventually([&] { return flood->poll() == Status::ok && slow->poll() == Status::ok; }));
  CHECK(*static_cast<const TurnKernel::Out*>(slow->staging().out) < 200);
}

}  // namespace
}  // namespace gbp::test
