// The daemon's decisions about held keys that depend on load and on faults.

#include <atomic>
#include <chrono>
#include <future>
#include <vector>

#include "server.hpp"
#include "signing/key_signer.hpp"

namespace gbp::test {
namespace {

using std::chrono::microseconds;

TEST_CASE("the daemon's CPU signs only for a caller that wants the quicker answer, if it is that") {
  const auto chooses_cpu = [](bool is_blocking, bool is_light, int cpu, unsigned rounds) {
    return daemon::prefers_cpu(
        {is_blocking, is_light, microseconds{cpu}, microseconds{1000}, rounds});
  };
  CHECK(chooses_cpu(true, false, 300, 1));
  CHECK(chooses_cpu(false, true, 300, 1));
  CHECK(chooses_cpu(true, false, 300, 3));
  CHECK_FALSE(chooses_cpu(true, false, 300, 4));
  CHECK_FALSE(chooses_cpu(true, true, 2200, 1));
  CHECK_FALSE(chooses_cpu(false, false, 20, 1));
}

TEST_CASE("a task waits for one of each other flow's, and not for a whole backlog") {
  std::vector<int> order;
  std::promise<void> go;
  std::promise<void> done;
  daemon::FairQueue queue{1};
  queue.push({0, 0, 1}, [&](bool) { go.get_future().wait(); });
  for (int i = 0; i < 100; ++i) queue.push({0, 0, 1}, [&](bool) { order.push_back(1); });
  queue.push({0, 0, 1}, [&](bool) { done.set_value(); });
  queue.push({0, 0, 2}, [&](bool) { order.push_back(2); });
  go.set_value();
  done.get_future().wait();
  REQUIRE(order.size() == 101);
  CHECK(std::ranges::find(order, 2) - order.begin() <= 1);

  queue.stop();
  bool was_stopping = false;
  queue.push({}, [&](bool is_stopping) { was_stopping = is_stopping; });
  CHECK(was_stopping);
}

TEST_CASE("a card is lost only if it has worked, and then fails every test") {
  const SocketFolder folder;
  Server server{folder.socket()};
  const auto users = server.users();
  Deriver client{{folder.socket()}};
  daemon::LostCardDetector at_once{{}};

  SUBCASE("one that never worked") {
    server.card[0].set_fault(FakeCard::Fault::batch_fails);
    CHECK(client.derive() != Status::ok);
    CHECK_FALSE(at_once.is_lost(users));
    CHECK_FALSE(at_once.is_lost(users));
  }
  SUBCASE("one that has") {
    REQUIRE(client.derive() == Status::ok);
    CHECK_FALSE(at_once.is_lost(users));
    CHECK_FALSE(at_once.is_lost(users));
    server.card[0].set_fault(FakeCard::Fault::batch_fails);
    CHECK(client.derive() == Status::device_error);
    CHECK(at_once.is_lost(users));
    CHECK_FALSE(daemon::LostCardDetector{}.is_lost(users));

    // The detector's own probes find that it has recovered, with no request.
    server.card[0].set_fault(FakeCard::Fault::none);
    CHECK(eventually([&] { return !at_once.is_lost(users); }));
  }
}

}  // namespace
}  // namespace gbp::test
