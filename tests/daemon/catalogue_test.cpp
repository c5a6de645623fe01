// Every operation, through the real gbpd that GBP_SOCKET names.

#include "server.hpp"

namespace gbp::test {
namespace {

template <class... Op>
struct KnownAnswersOf {
  static void check(Daemon& daemon) { (check_one<Op>(daemon), ...); }

  template <class One>
  static void check_one(Daemon& daemon) {
    constexpr Extent room{4, 1U << 14, 0};
    INFO(One::name);
    Result<std::unique_ptr<Channel>> opened = Status::pending;
    REQUIRE(eventually([&] {
      opened = daemon.open<detail::KernelOf<One>>({room});
      return opened.status() != Status::pending;
    }));
    REQUIRE(opened.status() == Status::ok);
    detail::StagedChannel channel{std::move(*opened),
                                  detail::RecordSizes::of<detail::KernelOf<One>>(), room};
    CHECK(detail::KnownAnswers::of<One>().test(channel) == Status::ok);
  }
};

TEST_SUITE("catalogue") {
  TEST_CASE("gbpd gives every operation's known answers") {
    if (environment("GBP_TEST_BACKEND", "") != "daemon") skip("this needs with_daemon.py");
    Daemon daemon{{environment("GBP_SOCKET", "")}};
    wire::Catalogue::Apply<KnownAnswersOf>::check(daemon);
  }
}

}  // namespace
}  // namespace gbp::test
