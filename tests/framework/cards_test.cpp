// Several cards as one back end.

#include "gbp/cards.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <numeric>
#include <vector>

#include "fake_runtime.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

struct TwoCards {
  TwoCards() {
    for (FakeCard& one : card) cards.add({}, {&one});
  }

  std::size_t launches(std::size_t which) { return card.at(which).launches().size(); }

  std::array<FakeCard, 2> card;
  Cards<FakeRuntime> cards;
};

struct TestedSquare : Square {
  struct SelfTest {
    static void pack(Kernel::In& in, Packer& /*packer*/) { in = {7}; }
    static bool check(const Kernel::Out& out, Unpacker /*unpacker*/) { return out == square_of(7); }
  };
};

bool squares(auto& dispatcher) {
  const auto answer = dispatcher.call({5});
  return answer && *answer == square_of(5);
}

TEST_CASE("a batch goes to the card that has less to do") {
  TwoCards two;
  Dispatcher<Square, Cards<FakeRuntime>> squarer{two.cards, {.workers = 1}};
  std::atomic<int> done{0};
  const auto launch_on = [&](std::size_t which) {
    const std::size_t before = two.launches(which);
    REQUIRE(squarer.submit({1}, [&](auto&& result) { done += result ? 1 : 100; }));
    return eventually([&] { return two.launches(which) == before + 1; });
  };

  // Four batches that overlap leave two channels on each card.
  for (FakeCard& card : two.card) card.hold(true);
  for (std::size_t i = 0; i < 4; ++i) REQUIRE(launch_on(i % 2));
  for (FakeCard& card : two.card) card.hold(false);
  REQUIRE(eventually([&] { return done == 4; }));

  // With each card busy in turn, its idle channel is passed over, wherever that stands in line.
  two.card[0].hold(true);
  REQUIRE(launch_on(0));
  two.card[1].hold(true);
  REQUIRE(launch_on(1));
  two.card[1].hold(false);
  REQUIRE(eventually([&] { return done == 5; }));
  two.card[1].hold(true);
  Dispatcher<Square, Cards<FakeRuntime>> other{two.cards, {.workers = 1}};
  REQUIRE(launch_on(1));
  REQUIRE(launch_on(0));  // a tie
  CHECK(two.launches(0) == 4);
  two.card[1].hold(false);
  REQUIRE(eventually([&] { return done == 6; }));
  for (int i = 0; i < 20; ++i) CHECK((squares(squarer) && squares(other)));
  CHECK(two.launches(0) == 4);
  two.card[0].hold(false);
  CHECK(eventually([&] { return done == 8; }));
}

TEST_CASE("a card that does not start, or fails its test, is passed over at once") {
  using enum FakeCard::Fault;
  for (const auto fault : {absent, wrong_output, batch_fails, does_nothing}) {
    TwoCards two;
    two.card[0].set_fault(fault);
    Dispatcher<TestedSquare, Cards<FakeRuntime>> squarer{two.cards};
    for (int i = 0; i < 10; ++i) CHECK(squares(squarer));
    CHECK(squarer.health() == Status::ok);
    CHECK(two.launches(1) >= 10);
  }
}

TEST_CASE("a card that fails drops out for every dispatcher, and is tried again later") {
  TwoCards two;
  Dispatcher<Square, Cards<FakeRuntime>> first{two.cards};
  REQUIRE(squares(first));
  two.card[1].set_fault(FakeCard::Fault::batch_fails);
  Dispatcher<Square, Cards<FakeRuntime>> second{two.cards};
  CHECK(second.call({1}).status() == Status::device_error);
  const std::size_t tried = two.launches(1);
  for (int i = 0; i < 10; ++i) CHECK((squares(first) && squares(second)));
  CHECK(two.launches(1) == tried);

  two.card[1].set_fault(FakeCard::Fault::none);
  CHECK(eventually([&] {
    Dispatcher<Square, Cards<FakeRuntime>> fresh{two.cards};
    return squares(fresh) && two.launches(1) > tried;
  }));
}

TEST_CASE("the last card stays in service") {
  TwoCards two;
  Dispatcher<Square, Cards<FakeRuntime>> squarer{two.cards};
  for (FakeCard& card : two.card) card.set_fault(FakeCard::Fault::batch_fails);
  for (int i = 0; i < 4; ++i) CHECK(squarer.call({1}).status() == Status::device_error);
  for (FakeCard& card : two.card) card.set_fault(FakeCard::Fault::none);
  CHECK(squares(squarer));
}

TEST_CASE("a card that hangs drops out, and its batch is wiped when it ends") {
  TwoCards two;
  Dispatcher<Square, Cards<FakeRuntime>> squarer{two.cards,
                                                 {.deadline = std::chrono::milliseconds{300}}};
  two.card[0].hold(true);
  CHECK(squarer.call({3}).status() == Status::timed_out);
  CHECK(eventually([&] { return squarer.prepare() == Status::ok && squares(squarer); }));
  CHECK(two.launches(0) == 1);
  CHECK(two.card[0].live_resources() != 0);

  two.card[0].hold(false);
  CHECK(eventually([&] {
    Dispatcher<Square, Cards<FakeRuntime>> fresh{two.cards};
    return squares(fresh) && two.card[0].memory_is_zero();
  }));
}

TEST_CASE("one card may be listed twice") {
  FakeCard card;
  {
    Cards<FakeRuntime> cards{{0, 0}, {&card}};
    CHECK(cards.start()->find(", ") != std::string::npos);
    Dispatcher<TestedSquare, Cards<FakeRuntime>> squarer{cards, {.max_batch = 16}};
    std::vector<Square::Request> requests(2000);
    std::iota(requests.begin(), requests.end(), 5000U);
    const auto answers = run_all(squarer, requests);
    CHECK(answers.overall == Status::ok);
    CHECK(std::ranges::equal(answers.responses, requests, {}, {}, &square_of));
  }
  CHECK(card.live_resources() == 0);
}

}  // namespace
}  // namespace gbp::test
