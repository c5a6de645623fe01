// Several cards as one back end.

#include "gbp/cards.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <numeric>
#include <thread>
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

  void hold(bool first, bool second) {
    card[0].hold(first);
    card[1].hold(second);
  }

  // Which card gets the batch that this causes.
  std::size_t card_for(auto cause) {
    const std::array before{launches(0), launches(1)};
    cause();
    REQUIRE(eventually([&] { return before != std::array{launches(0), launches(1)}; }));
    return launches(1) - before[1];
  }

  std::array<FakeCard, 2> card;
  Cards<Gpu<FakeRuntime>> cards;
};

struct TestedSquare : Square {
  struct SelfTest {
    static void pack(Kernel::In& in, Packer& /*packer*/) { in = {7}; }
    static bool check(const Kernel::Out& out, Unpacker /*unpacker*/) { return out == square_of(7); }
  };
};

// Like RSA, it checks each result, and 13 stands for a bad key.
struct CheckedSquare : TestedSquare {
  using UncheckedKeys = void;
  static Status unpack(u64 out, Unpacker /*unpacker*/, u32 in, u64& square) {
    square = out;
    return in != 13 && out == square_of(in) ? Status::ok : Status::wrong_result;
  }
};

bool squares(auto& dispatcher) {
  const auto answer = dispatcher.call({5});
  return answer && *answer == square_of(5);
}

// A card that is held for long seems stalled, so on a slow machine a scene may need another take.
TEST_CASE("a batch goes to the card that has less to do") {
  CHECK(eventually([] {
    TwoCards two;
    Dispatcher<Square, Cards<Gpu<FakeRuntime>>> squarer{two.cards, {.workers = 1}};
    std::vector<std::size_t> chosen;
    std::atomic<int> done{0};
    const auto launch = [&] {
      chosen.push_back(
          two.card_for([&] { REQUIRE(squarer.submit({1}, [&](auto&&) { ++done; })); }));
    };

    // Four batches that overlap leave two channels on each card.
    two.hold(true, true);
    for (int i = 0; i < 4; ++i) launch();
    two.hold(false, false);
    REQUIRE(eventually([&] { return done == 4; }));

    // Another dispatcher keeps the first card busy, so its channels are passed over, though one of
    // them is first in line.
    Dispatcher<Square, Cards<Gpu<FakeRuntime>>> other{two.cards};
    two.hold(true, true);
    chosen.push_back(two.card_for([&] { REQUIRE(other.submit({1}, [](auto&&) {})); }));
    launch();
    two.hold(false, false);
    REQUIRE(eventually([&] { return done == 5; }));
    return chosen == std::vector<std::size_t>{0, 1, 0, 1, 0, 1};
  }));
}

TEST_CASE("a card that does not start, or fails its test, is passed over at once") {
  using enum FakeCard::Fault;
  for (const auto fault : {absent, wrong_output, batch_fails, does_nothing}) {
    TwoCards two;
    two.card[0].set_fault(fault);
    Dispatcher<TestedSquare, Cards<Gpu<FakeRuntime>>> squarer{two.cards};
    for (int i = 0; i < 10; ++i) CHECK(squares(squarer));
    CHECK(squarer.health() == Status::ok);
    CHECK(two.launches(1) >= 10);
  }
}

TEST_CASE("a card that fails drops out for every dispatcher, and is tried again later") {
  TwoCards two;
  Dispatcher<Square, Cards<Gpu<FakeRuntime>>> first{two.cards};
  REQUIRE(squares(first));
  two.card[1].set_fault(FakeCard::Fault::batch_fails);
  Dispatcher<Square, Cards<Gpu<FakeRuntime>>> second{two.cards};
  CHECK(second.call({1}).status() == Status::device_error);
  const std::size_t tried = two.launches(1);
  for (int i = 0; i < 10; ++i) CHECK((squares(first) && squares(second)));
  CHECK(two.launches(1) == tried);

  two.card[1].set_fault(FakeCard::Fault::none);
  CHECK(eventually([&] {
    Dispatcher<Square, Cards<Gpu<FakeRuntime>>> fresh{two.cards};
    return squares(fresh) && two.launches(1) > tried;
  }));
}

TEST_CASE("the last card stays in service") {
  TwoCards two;
  Dispatcher<Square, Cards<Gpu<FakeRuntime>>> squarer{two.cards};
  for (FakeCard& card : two.card) card.set_fault(FakeCard::Fault::batch_fails);
  for (int i = 0; i < 4; ++i) CHECK(squarer.call({1}).status() == Status::device_error);
  for (FakeCard& card : two.card) card.set_fault(FakeCard::Fault::none);
  CHECK(squares(squarer));
}

TEST_CASE("a card that hangs drops out, and its batch is wiped when it ends") {
  TwoCards two;
  Dispatcher<Square, Cards<Gpu<FakeRuntime>>> squarer{two.cards,
                                                      {.deadline = std::chrono::milliseconds{300}}};
  two.card[0].hold(true);
  CHECK(squarer.call({3}).status() == Status::timed_out);
  CHECK(eventually([&] { return squarer.prepare() == Status::ok && squares(squarer); }));
  CHECK(two.launches(0) == 1);
  CHECK(two.card[0].live_resources() != 0);

  two.card[0].hold(false);
  CHECK(eventually([&] { return squares(squarer) && two.card[0].live_resources() == 0; }));
}

TEST_CASE("a card that hangs in a channel's test drops out") {
  TwoCards two;
  two.card[0].hold(true);
  Dispatcher<TestedSquare, Cards<Gpu<FakeRuntime>>> squarer{two.cards};
  CHECK(squares(squarer));
  CHECK(two.launches(0) == 1);
  two.card[0].hold(false);
  CHECK(eventually([&] { return squares(squarer) && two.card[0].live_resources() == 0; }));
}

TEST_CASE("a card that has stalled gets no new channel, though the other has more to do") {
  CHECK(eventually([] {
    TwoCards two;
    Dispatcher<Square, Cards<Gpu<FakeRuntime>>> squarer{two.cards};
    const auto launch = [&] {
      return two.card_for([&] { REQUIRE(squarer.submit({1}, [](auto&&) {})); });
    };
    two.hold(true, true);
    const std::size_t stalled = launch();
    std::this_thread::sleep_for(std::chrono::milliseconds{300});
    const std::array later{launch(), launch(), launch()};
    two.hold(false, false);
    return std::ranges::count(later, stalled) == 0;
  }));
}

TEST_CASE("with unchecked keys, a wrong result counts against a card only if it fails its test") {
  TwoCards two;
  Dispatcher<CheckedSquare, Cards<Gpu<FakeRuntime>>> squarer{two.cards};
  CHECK(squarer.call({13}).status() == Status::wrong_result);
  CHECK(squares(squarer));
  CHECK(two.launches(1) == 0);
  two.card[0].set_fault(FakeCard::Fault::wrong_output);
  CHECK(eventually([&] { return squares(squarer); }));
  CHECK(two.launches(1) != 0);
}

TEST_CASE("one card may be listed twice") {
  FakeCard card;
  {
    Cards<Gpu<FakeRuntime>> cards{{0, 0}, {&card}};
    CHECK(std::ranges::count(cards.start(), Status::ok, &Result<DeviceInfo>::status) == 2);
    Dispatcher<TestedSquare, Cards<Gpu<FakeRuntime>>> squarer{cards, {.max_batch = 16}};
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
