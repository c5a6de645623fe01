// The daemon's limits, and clients that get the protocol wrong.

#include <fcntl.h>
#include <netinet/in.h>

#include <deque>
#include <random>
#include <sstream>
#include <vector>

#include "raw_client.hpp"

namespace gbp::test {
namespace {

using wire::Verdict;

// Whatever a test does, a well-behaved client must be served after it.
struct Guarded : SocketFolder {
  Guarded() = default;
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;
  ~Guarded() { CHECK(bystander.derive() == Status::ok); }

  Server server{socket(), {.client_memory = 1U << 20}};
  Deriver bystander{{socket()}, {.max_batch = 16}};
};

template <class... Op>
struct Listing {
  static std::string text() {
    std::ostringstream out;
    ((out << Op::name << ' ' << sizeof(detail::InOf<Op>) << ' ' << sizeof(detail::OutOf<Op>)
          << ", "),
     ...);
    return out.str();
  }
};

TEST_CASE("the operations' numbers and record sizes are those of version 1") {
  const std::string listed = wire::Catalogue::Apply<Listing>::text();
  INFO(listed);
  CHECK(listed.starts_with(
      "kyber768_keygen 48 1248, kyber768_keygen 64 2400, kyber768_encaps 1248 1120, "
      "kyber768_decaps 1152 32, kyber768_decaps 3488 32, x25519_keygen 48 64, "
      "x25519_derive 64 32, p256_keygen 48 96, p256_ecdh 96 32, "
      "p256_sign 48 64, p256_sign 112 64, p256_verify 160 1, "
      "ed25519_keygen 48 64, ed25519_sign 144 64, ed25519_verify 144 1, "
      "rsa2048_private 320 256, rsa3072_private 448 384, rsa4096_private 576 512, "
      "rsa2048_public 264 256, rsa3072_public 392 384, rsa4096_public 520 512, "
      "mlkem512_keygen 48 864, mlkem512_keygen 64 1632, mlkem512_encaps 864 800, "
      "mlkem512_decaps 832 32, mlkem512_decaps 2400 32, mlkem768_keygen 48 1248, "
      "mlkem768_keygen 64 2400, mlkem768_encaps 1248 1120, mlkem768_decaps 1152 32, "
      "mlkem768_decaps 3488 32, mlkem1024_keygen 48 1632, mlkem1024_keygen 64 3168, "
      "mlkem1024_encaps 1632 1600, mlkem1024_decaps 1632 32, mlkem1024_decaps 4736 32, "
      "x25519mlkem768_encaps 1264 1184, "
      "mldsa44_keygen 48 1344, mldsa44_keygen 32 3872, mldsa44_sign 80 2432, mldsa44_verify 3776 "
      "1, "
      "mldsa65_keygen 48 1984, mldsa65_keygen 32 5984, mldsa65_sign 80 3312, mldsa65_verify 5296 "
      "1, "
      "mldsa87_keygen 48 2624, mldsa87_keygen 32 7488, mldsa87_sign 80 4640, mldsa87_verify 7264 "
      "1, "));
}

TEST_CASE_FIXTURE(Guarded, "a wrong greeting is refused with its reason") {
  const auto verdict_on = [&](const auto& message) {
    return RawClient{socket(), wire::bytes_of(message)}.reply.verdict;
  };
  CHECK(verdict_on(wire::Hello{}) == Verdict::welcome);
  CHECK(verdict_on(wire::Hello{.version = 0}) == Verdict::wrong_version);
  CHECK(verdict_on(std::array<std::uint32_t, 500>{wire::magic, wire::version + 1}) ==
        Verdict::wrong_version);
  CHECK(verdict_on(wire::Hello{.magic = 1}) == Verdict::malformed);
  CHECK(verdict_on(std::array<std::uint32_t, 3>{wire::magic, wire::version, 9}) ==
        Verdict::malformed);
  CHECK(verdict_on(std::array<std::uint32_t, 4>{wire::magic, wire::version, 1}) ==
        Verdict::malformed);
  CHECK(verdict_on(std::array<std::uint32_t, 2>{wire::magic, wire::version}) == Verdict::malformed);
  CHECK(verdict_on('x') == Verdict::malformed);
}

TEST_CASE_FIXTURE(Guarded,
                  "a greeting without a socket is dropped, and the control socket stays open") {
  const RawClient client{socket()};
  std::array<int, 2> pipe{};
  REQUIRE(::pipe2(pipe.data(), O_CLOEXEC) == 0);
  const detail::Descriptor reader{pipe[0]};
  CHECK(wire::send(client.control.get(), wire::bytes_of(wire::Hello{})));
  CHECK(wire::send(client.control.get(), wire::bytes_of(wire::Hello{}),
                   detail::Descriptor{pipe[1]}.get()));
  char none = 0;
  CHECK(::read(reader.get(), &none, 1) == 0);  // the daemon has closed its copy

  const auto next = wire::greet(client.control.get(), {});
  REQUIRE(wire::wait_for_message(next.get(), RawClient::limit));
  wire::Reply reply;
  CHECK(wire::receive(next.get(), std::as_writable_bytes(std::span{&reply, 1})).enclosed);
}

TEST_CASE_FIXTURE(SocketFolder,
                  "a descriptor that is slow to close does not hold up the next client" *
                      doctest::test_suite("fork")) {
  const ServerProcess server{socket()};

  // A connection on loopback, with more data to send than its peer will ever read.
  const detail::Descriptor listener{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  REQUIRE((::bind(listener.get(), generic, size) == 0 && ::listen(listener.get(), 1) == 0 &&
           ::getsockname(listener.get(), generic, &size) == 0));
  detail::Descriptor slow{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  REQUIRE(::connect(slow.get(), generic, size) == 0);
  const std::vector<char> data(1U << 16);
  while (::send(slow.get(), data.data(), data.size(), MSG_DONTWAIT) > 0) {
  }
  const linger long_time{1, 100};
  REQUIRE(::setsockopt(slow.get(), SOL_SOCKET, SO_LINGER, &long_time, sizeof long_time) == 0);

  const RawClient client{socket()};
  server.stop();  // so that its reference is the last
  REQUIRE(wire::send(client.control.get(), wire::bytes_of('x'), slow.get()));
  slow = detail::Descriptor{};
  server.resume();
  CHECK(wire::wait_for_message(wire::greet(client.control.get(), {}).get(), RawClient::limit));
}

TEST_CASE_FIXTURE(SocketFolder, "a client names a daemon of another version") {
  const daemon::Listeners listeners{{socket()}, {}};
  const std::jthread newer{[&] {
    const int listener = listeners.all().front().get();
    wire::wait_for_message(listener, RawClient::limit);
    const detail::Descriptor control{::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)};
    wire::wait_for_message(control.get(), RawClient::limit);
    std::array<std::byte, 64> room{};
    wire::send(daemon::receive_with_sender(control.get(), room).received.enclosed.get(),
               wire::bytes_of(wire::Reply{.version = wire::version + 1}));
  }};
  Deriver client{{socket()}};
  CHECK(client.derive() == Status::no_device);
  CHECK(client.daemon.last_error() == describe(Verdict::wrong_version));
}

TEST_CASE_FIXTURE(SocketFolder, "a client beyond the limit is refused, until one leaves") {
  const Server server{socket(), {.clients = 2}};
  std::deque<RawClient> clients;
  for (int i = 0; i < 2; ++i)
    CHECK(clients.emplace_back(socket()).reply.verdict == Verdict::welcome);
  Deriver late{{socket()}};
  CHECK(late.derive() == Status::no_device);
  CHECK(late.daemon.last_error() == describe(Verdict::full));
  clients.pop_back();
  CHECK(late.comes_back());
}

TEST_CASE_FIXTURE(SocketFolder, "one process cannot take all the places") {
  const Server server{socket()};
  std::deque<RawClient> clients;
  while (clients.size() < daemon::Limits::for_one_process) {
    REQUIRE(clients.emplace_back(socket()).reply.verdict == Verdict::welcome);
  }
  CHECK(RawClient{socket()}.reply.verdict == Verdict::full);  // of control sockets
  for (RawClient& client : clients) client.control = detail::Descriptor{};
  CHECK(RawClient{socket()}.reply.verdict == Verdict::full);  // of sessions
}

TEST_CASE_FIXTURE(Guarded, "each client has memory of its own, which it cannot resize") {
  const RawClient one{socket()};
  const RawClient other{socket()};
  CHECK(one.memory.bytes().size() == 1U << 20);
  CHECK(::ftruncate(one.file.get(), 4096) != 0);
  CHECK(::ftruncate(one.file.get(), 2 << 20) != 0);
  CHECK(::fcntl(one.file.get(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE) != 0);

  const wire::Command command = RawClient::command_for<x25519::Derive>(1);
  one.at<x25519::Exchange>(command.in) = bystander.request;
  CHECK(one.run(command) == Status::ok);
  CHECK(one.at<x25519::SharedSecret>(command.out) == bystander.answer);
  CHECK(std::ranges::all_of(other.memory.bytes(),
                            [](std::byte byte) { return byte == std::byte{}; }));
}

TEST_CASE_FIXTURE(Guarded, "a command that reaches outside the heap ends the session") {
  using wire::Command;
  for (const auto field : {&Command::items, &Command::input_bytes, &Command::in,
                           &Command::input_arena, &Command::out, &Command::status}) {
    for (const std::uint32_t value : {(1U << 20) - 1, 1U << 26, 0xffffffffU}) {
      const RawClient client{socket()};
      Command command = RawClient::command_for<x25519::Derive>(2);
      command.*field = value;
      client.launch(command);
      CHECK(client.is_dropped());
      CHECK(client.answer() == Status::pending);
    }
  }
}

TEST_CASE_FIXTURE(
    Guarded, "an unknown operation is declined, and a slot that is in use is not taken again") {
  const RawClient client{socket()};
  CHECK(client.run({.operation = 9999}) == Status::unsupported);
  REQUIRE(client.run(RawClient::command_for<x25519::Derive>(0)) == Status::ok);
  server.card[0].hold(true);
  const std::size_t before = server.card[0].launches().size();
  client.launch(RawClient::command_for<x25519::Derive>(1));
  REQUIRE(eventually([&] { return server.card[0].launches().size() > before; }));
  client.launch(RawClient::command_for<x25519::Derive>(1));
  CHECK(client.is_dropped());
  server.card[0].hold(false);
}

TEST_CASE_FIXTURE(Guarded, "a record with a bad slice or flag fails alone") {
  using In = detail::InOf<ed25519::Sign>;
  const RawClient client{socket()};
  const wire::Command command = RawClient::command_for<ed25519::Sign>(6);
  const std::array<Slice, 6> messages{{{0, 4096},
                                       {0, 4097},
                                       {command.input_bytes - 1, 2},
                                       {0xffffffff, 2},
                                       {command.input_bytes, 0},
                                       {0, 1}}};
  for (std::size_t i = 0; i < messages.size(); ++i)
    client.at<In>(command.in, i).message = messages[i];
  std::memset(&client.at<In>(command.in, 5).prefix_is_nonce, 2, 1);
  REQUIRE(client.run(command) == Status::ok);
  for (std::size_t i = 0; i < messages.size(); ++i) {
    CHECK(client.at<Status>(command.status, i) ==
          (i % 4 == 0 ? Status::ok : Status::invalid_input));
  }
}

TEST_CASE_FIXTURE(Guarded, "a bad RSA key fails its own item, and the card is not blamed") {
  using Op = rsa::Private<2048>;
  using Key = detail::pkcs1::PrivateKey<2048>;
  const detail::pkcs1::KnownCase<2048> known;
  const RawClient client{socket()};
  const wire::Command command = RawClient::command_for<Op>(7);
  const auto key = [&](std::size_t i) -> Key& { return client.at<Key>(command.input_arena, i); };
  const auto record = [&](std::size_t i) -> auto& {
    return client.at<detail::InOf<Op>>(command.in, i);
  };
  for (std::uint32_t i = 0; i < command.items; ++i) {
    key(i) = known.key;
    record(i) = {known.power, {}, {i * std::uint32_t{sizeof(Key)}, sizeof(Key)}};
  }
  key(1).halves[1].exponent[0] ^= 2;
  key(2).public_key.e.bits = 2049;
  key(3).halves[0].prime.value[0] ^= 1;
  record(4).x = known.key.public_key.n.value;
  record(5).key.size = 8;
  record(6).key.offset = command.input_bytes - 8;
  REQUIRE(client.run(command) == Status::ok);
  CHECK(client.at<Status>(command.status) == Status::ok);
  CHECK(client.at<detail::OutOf<Op>>(command.out).value == known.root);
  CHECK(client.at<Status>(command.status, 1) == Status::wrong_result);
  CHECK(client.at<detail::OutOf<Op>>(command.out, 1).value == detail::OutOf<Op>{}.value);
  for (std::size_t i = 2; i < command.items; ++i)
    CHECK(client.at<Status>(command.status, i) == Status::invalid_input);
  CHECK(server.service<Op>().wrong_results == 1);
  CHECK(client.run(RawClient::command_for<Op>(0)) == Status::ok);
}

TEST_CASE_FIXTURE(Guarded, "a bad ML-DSA record or key fails its own item") {
  using namespace detail::fips204;
  using Op = mldsa::Sign<44>;
  using Key = PreparedKey<MlDsa<44>>;
  const RawClient client{socket()};
  const wire::Command command = RawClient::command_for<Op>(8);
  const auto record = [&](std::size_t i) -> auto& {
    return client.at<detail::InOf<Op>>(command.in, i);
  };
  detail::BatchPacker packer{{.input_arena = &client.at<std::uint8_t>(command.input_arena)},
                             {1, command.input_bytes}};
  Op::SelfTest::pack(record(0), packer);
  for (std::size_t i = 1; i < command.items; ++i) record(i) = record(0);
  record(1).key.offset = command.input_bytes - std::uint32_t{sizeof(Key)};
  std::memset(&client.at<Key>(command.input_arena + record(1).key.offset), 0x5a, sizeof(Key));
  record(2).key.size -= 16;
  record(3).context = {0, 256};
  record(4).message = {command.input_bytes - 1, 2};
  record(5).form = Form::mu;
  std::memset(&record(6).form, 3, 1);
  std::memset(&record(7).is_drawn, 2, 1);
  REQUIRE(client.run(command) == Status::ok);
  CHECK(Op::SelfTest::check(client.at<detail::OutOf<Op>>(command.out), Unpacker{{}}));
  CHECK(client.at<Status>(command.status, 1) == Status::wrong_result);
  for (std::size_t i = 2; i < command.items; ++i)
    CHECK(client.at<Status>(command.status, i) == Status::invalid_input);
  CHECK(client.run(RawClient::command_for<Op>(0)) == Status::ok);
}

TEST_CASE_FIXTURE(Guarded, "a client may leave with requests in flight") {
  REQUIRE(bystander.derive() == Status::ok);
  server.card[0].hold(true);
  const std::size_t before = server.card[0].launches().size();
  {
    const RawClient client{socket()};
    client.launch(RawClient::command_for<x25519::Derive>(1000));
    REQUIRE(eventually([&] { return server.card[0].launches().size() > before; }));
  }
  std::this_thread::sleep_for(std::chrono::milliseconds{50});
  server.card[0].hold(false);
  CHECK(bystander.derive() == Status::ok);
  CHECK(server.service<x25519::Derive>().items < 1000);  // what it had not submitted is dropped
}

TEST_CASE_FIXTURE(Guarded, "a client that floods, or stalls, leaves the others their share") {
  const detail::Descriptor silent =
      wire::Address::in_files(socket())->connect();  // NOLINT(bugprone-unchecked-optional-access)
  const RawClient flooder{socket()};
  REQUIRE(bystander.derive() == Status::ok);
  for (std::size_t slot = 0; slot < wire::ControlBlock::slot_count; ++slot) {
    flooder.launch(RawClient::command_for<x25519::Derive>(1000), slot);
  }
  const auto& items = server.service<x25519::Derive>().items;
  REQUIRE(eventually([&] { return items > 10; }));
  for (int i = 0; i < 10; ++i) {
    for (int ring = 0; ring < 100; ++ring) flooder.ring();
    CHECK(bystander.derive() == Status::ok);
  }
  CHECK(flooder.answer(100) == Status::pending);  // a tenth of the flood, which came first
}

TEST_CASE_FIXTURE(Guarded, "a client may scribble over its memory while the daemon reads it") {
  std::mt19937 random{7};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose
  const RawClient client{socket()};
  for (int round = 0; round < 10; ++round) {
    const wire::Command command = RawClient::command_for<ed25519::Sign>(20);
    client.launch(command);
    while (client.answer() == Status::pending) {
      client.at<detail::InOf<ed25519::Sign>>(command.in, random() % command.items).message = {
          static_cast<std::uint32_t>(random() >> random() % 32),
          static_cast<std::uint32_t>(random() >> random() % 32)};
      std::this_thread::yield();
    }
    CHECK(client.answer() == Status::ok);
  }
  for (std::byte& byte : client.memory.bytes()) byte = static_cast<std::byte>(random());
  client.launch({.operation = wire::number_of<x25519::Derive::Kernel>});
  CHECK(client.is_dropped());
}

}  // namespace
}  // namespace gbp::test
