// The daemon's limits, and clients that get the protocol wrong.

#include <fcntl.h>
#include <netinet/in.h>

#include <deque>
#include <random>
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

// If a size here changes, raise that kernel's `layout_version`. tests/interface/test_protocol.py
// lays each version's records out by hand, and so also notices a change that keeps their sizes.
TEST_CASE("each kernel's sizes are those of its layout version") {
  const auto pinned = std::to_array<wire::KernelFormat>({
      {100, 1, 48, 64, 0},       {101, 1, 64, 32, 0},       {200, 1, 48, 96, 0},
      {201, 1, 96, 32, 0},       {202, 1, 112, 64, 0},      {203, 1, 48, 64, 0},
      {204, 1, 160, 1, 0},       {210, 1, 48, 144, 0},      {211, 1, 144, 48, 0},
      {212, 1, 144, 96, 0},      {213, 1, 48, 96, 0},       {214, 1, 240, 1, 0},
      {300, 1, 48, 64, 0},       {301, 1, 144, 64, 0},      {302, 1, 144, 1, 0},
      {400, 1, 320, 256, 1808},  {401, 1, 448, 384, 2704},  {402, 1, 576, 512, 3600},
      {410, 1, 264, 256, 784},   {411, 1, 392, 384, 1168},  {412, 1, 520, 512, 1552},
      {500, 1, 48, 864, 0},      {501, 1, 48, 1248, 0},     {502, 1, 48, 1632, 0},
      {503, 1, 48, 1248, 0},     {510, 1, 64, 1632, 0},     {511, 1, 64, 2400, 0},
      {512, 1, 64, 3168, 0},     {513, 1, 64, 2400, 0},     {520, 1, 864, 800, 0},
      {521, 1, 1248, 1120, 0},   {522, 1, 1632, 1600, 0},   {523, 1, 1248, 1120, 0},
      {530, 1, 832, 32, 0},      {531, 1, 1152, 32, 0},     {532, 1, 1632, 32, 0},
      {533, 1, 1152, 32, 0},     {540, 1, 2400, 32, 0},     {541, 1, 3488, 32, 0},
      {542, 1, 4736, 32, 0},     {543, 1, 3488, 32, 0},     {600, 1, 1264, 1184, 0},
      {700, 1, 48, 1344, 0},     {701, 1, 48, 1984, 0},     {702, 1, 48, 2624, 0},
      {710, 1, 32, 3872, 0},     {711, 1, 32, 5984, 0},     {712, 1, 32, 7488, 0},
      {720, 1, 80, 2432, 28768}, {721, 1, 80, 3312, 48224}, {722, 1, 80, 4640, 80992},
      {730, 1, 3776, 1, 0},      {731, 1, 5296, 1, 0},      {732, 1, 7264, 1, 0},
  });
  CHECK(pinned.size() == wire::ServedKernels::formats.size());
  for (const wire::KernelFormat& format : wire::ServedKernels::formats) {
    INFO("id ", format.id, ", version ", format.layout_version, ", sizes ", format.in_size, " ",
         format.out_size, " ", format.key_size);
    CHECK(std::ranges::count(pinned, format) == 1);
  }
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
  CHECK(wire::receive(next.get(), std::as_writable_bytes(std::span{&reply, 1})).attached);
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
    wire::send(wire::receive(control.get(), room).attached.get(),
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
  CHECK(client.run({.kernel = {.id = 9999}}) == Status::unsupported);
  REQUIRE(client.run(RawClient::command_for<x25519::Derive>(0)) == Status::ok);
  server.card[0].hold(true);
  const std::size_t before = server.card[0].launches().size();
  client.launch(RawClient::command_for<x25519::Derive>(1));
  REQUIRE(eventually([&] { return server.card[0].launches().size() > before; }));
  client.launch(RawClient::command_for<x25519::Derive>(1));
  CHECK(client.is_dropped());
  server.card[0].hold(false);
}

TEST_CASE_FIXTURE(Guarded, "a command in another format is declined, and the session goes on") {
  const RawClient client{socket()};
  const wire::Command right = RawClient::command_for<x25519::Derive>(1);
  client.at<x25519::Exchange>(right.in) = bystander.request;
  for (const auto field : format_fields) {
    wire::Command command = right;
    command.kernel.*field += 1U << 30;  // as a size, it would reach outside the client's memory
    CHECK(client.run(command) == Status::unsupported);
  }
  CHECK(client.at<x25519::SharedSecret>(right.out) == x25519::SharedSecret{});
  CHECK(client.run(right) == Status::ok);
}

TEST_CASE_FIXTURE(Guarded, "a message with several descriptors keeps none of them open") {
  std::array<int, 2> pipe{};
  REQUIRE(::pipe2(pipe.data(), O_CLOEXEC) == 0);
  const detail::Descriptor reader{pipe[0]};
  const RawClient client{socket()};
  {
    const detail::Descriptor writer{pipe[1]};
    const std::array numbers{pipe[1], pipe[1], pipe[1]};
    wire::Hello hello;
    wire::MessageHeader header{&hello, sizeof hello};
    header.msg_controllen = CMSG_LEN(sizeof numbers);
    cmsghdr& rights = *CMSG_FIRSTHDR(&header);
    rights.cmsg_len = CMSG_LEN(sizeof numbers);
    rights.cmsg_level = SOL_SOCKET;
    rights.cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(&rights), &numbers, sizeof numbers);
    REQUIRE(::sendmsg(client.control.get(), &header, 0) > 0);
  }
  REQUIRE(readable(reader.get(), 60000));
  char none = 0;
  CHECK(::read(reader.get(), &none, 1) == 0);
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
  client.launch({.kernel = wire::format_of<x25519::Derive>});
  CHECK(client.is_dropped());
}

}  // namespace
}  // namespace gbp::test
