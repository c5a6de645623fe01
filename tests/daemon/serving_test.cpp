// Well-behaved clients of a daemon that works.

#include <atomic>
#include <deque>
#include <fstream>
#include <iterator>

#include "operations.hpp"
#include "server.hpp"
#include "single_use.hpp"

namespace gbp::test {
namespace {

struct Serving : SocketFolder {
  Server server{socket()};
  Daemon daemon{{socket()}};
};

TEST_CASE_FIXTURE(Serving, "items fail one by one, in a call larger than a client's share") {
  Deriver client{{socket()}};
  std::vector requests(std::size_t{5} * Server::max_batch, client.request);
  requests[7].theirs = {};
  const auto answers = run_all(client.dispatcher, requests);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    CHECK(answers.statuses[i] == (i == 7 ? Status::invalid_input : Status::ok));
    CHECK(answers.responses[i] == (i == 7 ? x25519::SharedSecret{} : client.answer));
  }
  CHECK(client.dispatcher.health() == Status::ok);
  CHECK(eventually([&] { return server.card[0].memory_is_zero(); }));
}

TEST_CASE_FIXTURE(Serving, "one batch carries the requests of several clients") {
  std::deque<Deriver> clients;
  for (int i = 0; i < 12; ++i)
    REQUIRE(clients.emplace_back(DaemonOptions{socket()}).derive() == Status::ok);
  const auto& service = server.service<x25519::Derive>();
  const std::uint64_t before = service.batches;

  // Each client sends one, and there are more clients than the daemon has channels.
  server.card[0].hold(true);
  std::atomic<std::size_t> right{0};
  for (Deriver& client : clients) {
    REQUIRE(client.dispatcher.submit(
        client.request, [&](auto&& secret) { right += *secret == client.answer ? 1 : 0; }));
  }
  std::this_thread::sleep_for(std::chrono::milliseconds{500});
  server.card[0].hold(false);
  CHECK(eventually([&] { return right == clients.size(); }));
  CHECK(service.batches - before < clients.size());
}

TEST_CASE_FIXTURE(Serving, "a kernel that the daemon lacks is declined") {
  CHECK(Dispatcher<Square, Daemon>{daemon}.call({1}).status() == Status::unsupported);
  CHECK(Dispatcher<p256::Verify, Daemon>{daemon}.call().status() == Status::unsupported);
}

TEST_CASE_FIXTURE(Serving, "a client learns of the daemon's faults, and of their end") {
  server.card[0].set_fault(FakeCard::Fault::wrong_output);
  Deriver client{{socket()}};
  CHECK(client.derive() == Status::self_test_failed);
  server.card[0].set_fault(FakeCard::Fault::none);
  REQUIRE(client.comes_back());
  server.card[0].set_fault(FakeCard::Fault::batch_fails);
  CHECK(client.derive() == Status::device_error);
  CHECK(client.dispatcher.health() == Status::device_error);
}

TEST_CASE_FIXTURE(SocketFolder, "a card that fails drops out of the daemon") {
  Server server{socket(), {}, 2};
  Deriver client{{socket()}};
  REQUIRE(client.derive() == Status::ok);
  server.card[0].set_fault(FakeCard::Fault::batch_fails);
  CHECK(client.derive() == Status::device_error);
  for (int i = 0; i < 5; ++i) CHECK(client.derive() == Status::ok);
  CHECK(server.card[1].launches().size() >= 5);
}

TEST_CASE_FIXTURE(SocketFolder, "every command is answered while the daemon's worker is stuck") {
  Server server{socket(), {}, 1, std::chrono::milliseconds{300}};
  Deriver client{{socket()}, {.own_threads = false}};
  REQUIRE(client.comes_back());
  server.card[0].hold(true);  // the worker then hangs in the test of a further channel
  const auto answers =
      run_all(client.dispatcher, std::vector(std::size_t{8} * Server::max_batch, client.request));
  CHECK(answers.overall == Status::timed_out);
  server.card[0].hold(false);
}

TEST_CASE_FIXTURE(SocketFolder, "a channel that does not fit is refused, and memory comes back") {
  const Server server{socket(), {.client_memory = 1U << 20}};
  Deriver greedy{{socket()}};
  CHECK(greedy.derive() == Status::no_resources);
  CHECK(greedy.daemon.last_error().find("--client-memory") != std::string_view::npos);
  for (int i = 0; i < 10; ++i) {
    CHECK(Dispatcher<x25519::Derive, Daemon>{greedy.daemon, {.max_batch = 4096}}.call(
        greedy.request));
  }
}

TEST_CASE("options that cannot work are refused") {
  CHECK_THROWS_AS(Daemon{{""}}, std::invalid_argument);
  CHECK_THROWS_AS(Daemon{{"/" + std::string(107, 'x')}}, std::invalid_argument);
  CHECK_THROWS_AS((Daemon{{.socket = "/x", .patience = {}}}), std::invalid_argument);
}

TEST_CASE_TEMPLATE("through the daemon, nothing comes twice across threads", Op, SINGLE_USE) {
  Serving serving;
  Source<Op, Daemon>{serving.daemon}.check_threads();
}

TEST_CASE_TEMPLATE("through the daemon, nothing comes twice across a failed batch", Op,
                   SINGLE_USE) {
  Serving serving;
  Source<Op, Daemon>{serving.daemon}.check_failed_batches(serving.server.card[0]);
}

TEST_SUITE("fork") {
  TEST_CASE_TEMPLATE("through the daemon, nothing comes twice across forks", Op, SINGLE_USE) {
    const SocketFolder folder;
    const ServerProcess server{folder.socket()};
    Daemon daemon{{folder.socket()}};
    Source<Op, Daemon>{daemon}.check_forks();
  }

  TEST_CASE_TEMPLATE("nothing comes twice across the daemon's restart", Op, SINGLE_USE) {
    const SocketFolder folder;
    Daemon daemon{{folder.socket()}};
    Source<Op, Daemon> source{daemon};
    int served = 0;
    for (int life = 0; life < 2; ++life) {
      const ServerProcess server{folder.socket()};
      REQUIRE(eventually([&] { return source.take(1) == 1; }));
      served += 1 + source.take(40);
    }
    CHECK(served > 70);
    CHECK(source.ledger.all_distinct() == served);
  }

  TEST_CASE_FIXTURE(SocketFolder, "a child has neither its parent's mapping nor its file") {
    const auto has_session_memory = [] {
      std::ifstream maps{"/proc/self/maps"};
      std::string all{std::istreambuf_iterator<char>{maps}, {}};
      for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
        std::error_code ignored;
        all += std::filesystem::read_symlink(entry, ignored);
      }
      return all.find("gbpd-session") != std::string::npos;
    };
    const ServerProcess server{socket()};
    Deriver client{{socket()}};
    REQUIRE(client.derive() == Status::ok);
    CHECK(has_session_memory());
    CHECK(in_child([&] { return !has_session_memory() && client.derive() == Status::ok; }) == 0);
  }
}

}  // namespace
}  // namespace gbp::test
