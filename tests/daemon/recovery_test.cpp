// Clients of a daemon that is absent, dies, hangs, or starts again.

#include <fcntl.h>

#include <atomic>
#include <optional>

#include "gbp/any_backend.hpp"
#include "server.hpp"

namespace gbp::test {
namespace {

using std::chrono::milliseconds;

TEST_CASE_FIXTURE(SocketFolder, "a client finds a daemon that starts after it") {
  Deriver client{{socket()}};
  CHECK_FALSE(client.daemon.connect());
  CHECK(client.derive() == Status::no_device);
  CHECK(client.daemon.last_error() == "gbpd is not listening at its socket");

  Host host;
  AnyBackend either{&client.daemon, &host};
  CHECK(*Dispatcher<x25519::Derive, decltype(either)>{either}.call(client.request) ==
        client.answer);

  const Server server{socket()};
  CHECK(client.comes_back());
  CHECK(client.daemon.last_error().empty());
}

TEST_SUITE("fork") {
  TEST_CASE_FIXTURE(SocketFolder,
                    "a session ends with its process, though a child holds its socket") {
    const ServerProcess server{socket(), {.clients = 1}};
    std::array<int, 2> pipe{};
    REQUIRE(::pipe(pipe.data()) == 0);
    const detail::Descriptor reader{pipe[0]};
    const detail::Descriptor writer{pipe[1]};
    CHECK(in_child([&] {
            Deriver parent{{socket()}, {.own_threads = false}};
            const Status derived = parent.derive();
            if (::fork() == 0) {  // it lives until the test ends
              ::close(writer.get());
              readable(reader.get(), -1);
            }
            std::_Exit(derived == Status::ok ? 0 : 1);
            return false;
          }) == 0);
    CHECK(Deriver{{socket()}}.comes_back());
  }

  TEST_CASE_FIXTURE(SocketFolder,
                    "requests in flight fail when the daemon dies, and later ones find the next") {
    for (const bool own_threads : {true, false}) {
      std::optional<ServerProcess> server{socket()};
      Deriver client{{.socket = socket(), .patience = std::chrono::hours{1}},
                     {.own_threads = own_threads}};
      REQUIRE(client.derive() == Status::ok);
      server->stop();
      std::atomic<Status> ended{Status::pending};
      REQUIRE(client.dispatcher.submit(client.request,
                                       [&](auto&& secret) { ended = secret.status(); }));
      server.reset();
      CHECK(eventually([&] { return client.dispatcher.advance(), ended == Status::no_device; }));
      CHECK(client.derive() == Status::no_device);
      server.emplace(socket());
      CHECK(client.comes_back());
    }
  }

  // The time after which a client looks at its socket again.
  void let_idle() { std::this_thread::sleep_for(milliseconds{5}); }

  TEST_CASE_FIXTURE(SocketFolder, "no request fails for a restart that is over") {
    for (const bool own_threads : {true, false}) {
      std::optional<ServerProcess> server{socket()};
      Deriver client{{.socket = socket(), .patience = std::chrono::hours{1}},
                     {.own_threads = own_threads}};
      for (int restarts = 0; restarts < 3; ++restarts) {
        CHECK(client.derive() == Status::ok);
        CHECK(client.dispatcher.health() == Status::ok);
        server.reset();
        server.emplace(socket());
        let_idle();
      }
      // A dispatcher that has no channel yet shares the session that has ended.
      Dispatcher<x25519::Keygen, Daemon> keys{client.daemon, {.stock = 0}};
      CHECK(keys.call());
    }
  }

  // A Router goes by prepare(), and so keeps requests from waiting for the new daemon.
  TEST_CASE_FIXTURE(SocketFolder, "prepare() says pending while a restarted daemon is joined") {
    const auto key = *mldsa::SigningKey<44>::prepare(mldsa::PrivateKey<44>{});
    for (const bool own_threads : {true, false}) {
      std::optional<ServerProcess> server{socket()};
      Daemon daemon{{.socket = socket(), .patience = std::chrono::hours{1}}};
      Dispatcher<mldsa::Sign<44>, Daemon> signer{daemon, {.own_threads = own_threads}};
      const auto signs_short_and_long = [&] {
        return signer.call({key, {std::string(10, 'a')}}) &&
               signer.call({key, {std::string(100'000, 'a')}});
      };
      REQUIRE(signs_short_and_long());
      server.reset();
      server.emplace(socket());
      server->stop();
      let_idle();
      CHECK(eventually([&] { return signer.prepare() == Status::pending; }));
      server->resume();
      CHECK(eventually([&] { return signer.prepare() == Status::ok; }));
      CHECK(signs_short_and_long());
    }
  }

  TEST_CASE_FIXTURE(SocketFolder, "a daemon that hangs is given up on, even without a deadline") {
    const ServerProcess server{socket()};
    Deriver client{{.socket = socket(), .patience = milliseconds{300}}};
    REQUIRE(client.comes_back());
    server.stop();
    CHECK(client.derive() == Status::timed_out);
    CHECK(client.derive() == Status::timed_out);  // now it is the greeting that gets no answer
    CHECK(client.daemon.last_error() == "gbpd does not answer");
    server.resume();
    CHECK(client.comes_back());
  }

  TEST_CASE_FIXTURE(SocketFolder, "a deadline is kept while the daemon is only slow") {
    for (const bool own_threads : {true, false}) {
      const ServerProcess server{socket()};
      Deriver client{{.socket = socket(), .patience = std::chrono::hours{1}},
                     {.deadline = milliseconds{200}, .own_threads = own_threads}};
      REQUIRE(client.comes_back());
      server.stop();
      CHECK(client.derive() == Status::timed_out);
      server.resume();
      CHECK(eventually([&] { return client.dispatcher.prepare() == Status::ok; }));
      CHECK(client.comes_back());
    }
  }

  TEST_CASE_FIXTURE(SocketFolder,
                    "without the path, only a child comes in, by the inherited connection") {
    const ServerProcess server{socket()};
    Deriver client{{socket()}};
    REQUIRE(client.daemon.connect());
    std::filesystem::remove(socket());
    CHECK(in_child([&] { return client.derive() == Status::ok; }) == 0);
    CHECK(Deriver{{socket()}}.derive() == Status::no_device);
  }

  // Any user can take an abstract name, and root in another container that shares the network.
  TEST_CASE_FIXTURE(SocketFolder, "a client does not connect to an abstract name") {
    const std::string name = std::string{'\0'} + "gbpd:" + socket();
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    REQUIRE(name.size() <= sizeof address.sun_path);
    std::ranges::copy(name, std::begin(address.sun_path));
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size());
    const detail::Descriptor listener{::socket(AF_UNIX, wire::socket_type, 0)};
    REQUIRE(::bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), size) == 0);
    REQUIRE(::listen(listener.get(), 1) == 0);
    CHECK(Deriver{{socket()}}.derive() == Status::no_device);
    CHECK_FALSE(readable(listener.get(), 0));
  }

  TEST_CASE_FIXTURE(SocketFolder,
                    "a descriptor number that a server has used again is left alone") {
    const ServerProcess server{socket()};
    Deriver client{{socket()}};
    const int number =
        detail::PrivateDescriptor{detail::Descriptor{::open("/dev/null", O_RDONLY | O_CLOEXEC)}}
            .get();
    REQUIRE(client.daemon.connect());
    REQUIRE(wire::peer_of(number));
    CHECK(in_child([&] {
            std::array<int, 2> ends{};
            ::socketpair(AF_UNIX, wire::socket_type, 0, ends.data());
            ::dup2(ends[0], number);
            return client.derive() == Status::ok && !readable(ends[1], 0) &&
                   wire::send(number, wire::bytes_of(number)) && readable(ends[1], 0);
          }) == 0);
  }
}

}  // namespace
}  // namespace gbp::test
