// Each user's and each client's share of the daemon.

#include <deque>
#include <vector>

#include "raw_client.hpp"

namespace gbp::test {
namespace {

struct Holder {
  daemon::ClientId client;
  int active_at;
  [[nodiscard]] int last_active() const { return active_at; }
};

TEST_CASE("when all places are taken, the user who has most gives up an idle one") {
  std::vector<Holder> holders{
      {{.user = 1}, 5}, {{.user = 1}, 3}, {{.user = 1}, 9}, {{.user = 2}, 1}};
  int evicted = 0;
  const auto admits = [&](uid_t user, std::size_t limit) {
    return daemon::make_room(holders, limit, {.user = user},
                             [&](const Holder& idle) { evicted = idle.active_at; });
  };
  CHECK(admits(1, 5));
  CHECK_FALSE(admits(1, 4));
  CHECK(evicted == 0);
  CHECK(admits(2, 4));
  CHECK(evicted == 3);
  holders[1].client.user = 2;
  CHECK_FALSE(admits(1, 4));
  CHECK_FALSE(admits(2, 4));
  CHECK(admits(3, 4));
}

TEST_CASE_FIXTURE(SocketFolder, "a user's clients together get no more memory than its quota") {
  const Server server{socket(), {.client_memory = 1U << 20, .user_memory = 1U << 20}};
  const wire::Command command = RawClient::command_for<x25519::Derive>(1);  // reaches 320 KiB
  std::deque<RawClient> clients;
  for (int i = 0; i < 3; ++i) CHECK(clients.emplace_back(socket()).run(command) == Status::ok);
  const RawClient late{socket()};
  CHECK(late.run(command) == Status::no_resources);
  CHECK(clients.front().run(command) == Status::ok);
  clients.pop_back();
  CHECK(eventually([&] { return late.run(command) == Status::ok; }));
}

TEST_CASE_FIXTURE(SocketFolder, "sockets that only the daemon holds keep no place") {
  const Server server{socket(), {.clients = 3}};
  const RawClient client{socket()};
  const auto hand_over = [&](int socket) {
    REQUIRE(wire::send(client.control.get(), wire::bytes_of(wire::Hello{}), socket));
  };
  std::array<int, 2> ends{};
  REQUIRE(::socketpair(AF_UNIX, wire::socket_type, 0, ends.data()) == 0);
  for (const int end : ends) hand_over(detail::Descriptor{end}.get());
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
  hand_over(wire::Address::in_files(socket())->connect().get());
  // The daemon takes a control socket's messages in order, so it has seen those before it answers
  // this.
  const auto later = wire::greet(client.control.get(), {.purpose = wire::Purpose::statistics});
  REQUIRE(wire::wait_for_message(later.get(), RawClient::limit));

  std::deque<RawClient> others;
  CHECK(eventually([&] {
    if (others.emplace_back(socket()).reply.verdict != wire::Verdict::welcome) others.pop_back();
    return others.size() == 2;
  }));
}

TEST_CASE_FIXTURE(SocketFolder, "a key with a long exponent is in no batch with others") {
  using Op = rsa::Private<2048>;
  using Key = detail::pkcs1::PrivateKey<2048>;
  const Server server{socket()};
  const detail::pkcs1::KnownCase<2048> known;
  Key slow = known.key;
  slow.public_key.e.bits = 65;
  using Reader = daemon::Reader<Op::Kernel>;
  CHECK_FALSE(daemon::RecordOperation<Op>::is_long({{}, std::make_shared<Key>(known.key)}));
  CHECK(daemon::RecordOperation<Op>::is_long(Reader::Request{{}, std::make_shared<Key>(slow)}));

  const RawClient client{socket()};
  const wire::Command command = RawClient::command_for<Op>(1);
  client.at<Key>(command.input_arena) = slow;  // leading zeros change no result
  client.at<detail::InOf<Op>>(command.in) = {known.power, {}, {0, sizeof(Key)}};
  REQUIRE(client.run(command) == Status::ok);
  CHECK(client.at<detail::OutOf<Op>>(command.out).value == known.root);
}

TEST_CASE_FIXTURE(SocketFolder,
                  "a daemon that is alive but behind is no fault of the client's device") {
  Server server{socket()};
  Deriver client{{socket()}, {.deadline = std::chrono::milliseconds{1500}}};
  REQUIRE(client.comes_back());
  server.card[0].hold(true);
  CHECK(client.derive() == Status::timed_out);
  CHECK(client.dispatcher.health() == Status::ok);
  server.card[0].hold(false);
  CHECK(client.comes_back());
}

}  // namespace
}  // namespace gbp::test
