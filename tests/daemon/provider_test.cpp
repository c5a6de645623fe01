// The provider as the daemon's client, where jobs sleep on timers and do a worker's part.

#include <array>
#include <atomic>
#include <deque>
#include <numeric>
#include <optional>

#include "job_stack.hpp"
#include "kem.hpp"
#include "process_state.hpp"
#include "raw_client.hpp"
#include "support/rsa.hpp"
#include "support/tls.hpp"

namespace gbp::test {
namespace {

struct AsClient : SocketFolder, WithProvider {
  [[nodiscard]] Library join(Library::Settings settings = {}) const {
    settings.insert({{"GBP_BACKEND", "daemon"},
                     {"GBP_SOCKET", socket()},
                     {"GBP_OFFLOAD", "always"},
                     {"GBP_DEADLINE", "60s"},
                     {"GBP_STOCK_MEMORY", "64K"}});
    return load(settings);
  }

  // Some handshakes at once, whose servers pause. Throws if one fails.
  void shake_hands(const Library& library, std::size_t count) const {
    const auto server = support::server_context(library, unmodified, certificate_key, "X25519");
    const auto client = support::client_context(unmodified, "X25519");
    std::deque<support::Connection> connections;
    std::vector<support::Connection*> all(count);
    for (auto& one : all)
      one = &connections.emplace_back(client.get(), server.get(), support::Waking::descriptor);
    support::shake_hands(all);
    for (auto* one : all) CHECK(one->transfer(100));
  }

  const support::Key certificate_key = evp::generate_p256(unmodified);
};

struct Joined : AsClient {
  Server server{socket()};
  const Library library = join({{"GBP_FALLBACK", "no"}});
  const support::KeyContext context = exchange(library);
  int right = 0;

  Joined() { REQUIRE(support::derive(context) == secret); }

  std::function<void()> derive() {
    return [this] { right += support::derive(context) == secret ? 1 : 0; };
  }
};

TEST_CASE_FIXTURE(AsClient, "auto prefers a daemon that is listening") {
  const Server server{socket()};
  const Library library = join({{"GBP_BACKEND", "auto"}});
  shake_hands(library, 40);
  CHECK(library.parameter("backend") == "daemon");
  CHECK(derives(library) == Counts{.backend = 40});
  CHECK(keygens(library) == Counts{.stock = 40});
  CHECK(server.service<x25519::Derive>().items == 40);
}

std::string metrics_of(const std::string& socket) {
  const RawClient client{socket, wire::bytes_of(wire::Hello{.purpose = wire::Purpose::statistics})};
  REQUIRE(wire::wait_for_message(client.socket.get(), RawClient::limit));
  std::string text(1U << 16, '\0');
  text.resize(wire::receive(client.socket.get(), std::as_writable_bytes(std::span{text})).size);
  return text;
}

TEST_CASE_FIXTURE(AsClient, "the CPU computes what the daemon has in another format") {
  for (const auto field : format_fields) {
    const Server server{socket(), {}, 1, {}, [&](daemon::Services& services) {
                          auto entry = services.extract(wire::format_of<x25519::Derive>);
                          entry.key().*field += 16;
                          services.insert(std::move(entry));
                        }};
    const CapturedLog log;
    const Library library = join({{"GBP_FALLBACK", "no"}});  // so a failed request would show
    shake_hands(library, 8);
    CHECK(derives(library) == Counts{.cpu = 8});
    CHECK(on_cpu(library, "x25519_derive", "unsupported") == 8);
    CHECK(keygens(library) == Counts{.stock = 8});  // the same session serves the other kernels
    CHECK(server.service<x25519::Keygen>().items > 0);
    CHECK(log.text().find("does not run this kernel; using the CPU") != std::string::npos);
    const std::string metrics = metrics_of(socket());
    CHECK(metrics.find("\ngbpd_clients 1\n") != std::string::npos);
    CHECK(metrics.find("\ngbpd_expelled_clients_total 0\n") != std::string::npos);
  }
}

TEST_CASE_FIXTURE(Joined, "a job's timer rings until the answer is there, and is silent after") {
  server.card[0].hold(true);
  Job job{derive()};
  REQUIRE(job.run());
  const int timer = job.descriptor();
  for (int i = 0; i < 5; ++i) CHECK((readable(timer, 60000) && job.run()));
  CHECK(job.run());  // resumed early
  server.card[0].hold(false);
  finish(job);
  CHECK(right == 1);
  CHECK(job.descriptor() == timer);
  CHECK_FALSE(readable(timer, 30));
}

TEST_CASE_FIXTURE(Joined,
                  "more jobs than channels are all answered, and abandoned ones do no harm") {
  const auto descriptors = open_descriptors();
  server.card[0].hold(true);
  leaking_jobs([&] {
    for (int i = 0; i < 20; ++i) CHECK(Job{derive()}.run());
  });
  CHECK(open_descriptors() == descriptors);
  std::deque<Job> jobs;
  while (jobs.size() < 60) REQUIRE(jobs.emplace_back(derive()).run());
  server.card[0].hold(false);
  for (Job& job : jobs) finish(job);
  CHECK(right == 60);
  CHECK(library.metric("gbp_abandoned_jobs_total") == 20);
  CHECK(eventually([&] { return derive()(), server.service<x25519::Derive>().items > 81; }));
}

TEST_CASE_FIXTURE(Joined, "several threads' jobs collect each other's answers") {
  {
    const auto serve = [&] { shake_hands(library, 10); };
    const std::array threads{std::jthread{serve}, std::jthread{serve}, std::jthread{serve}};
  }
  CHECK(derives(library) == Counts{.backend = 31});
}

TEST_CASE_FIXTURE(Joined,
                  "a job that wants a callback does not pause, as no thread could call it") {
  std::atomic<bool> woken{false};
  CHECK_FALSE(Job{derive(), &woken}.run());
  CHECK(right == 1);
}

TEST_CASE_FIXTURE(AsClient, "a job that does not pause leaves no descriptor in its context") {
  const Library library = join({{"GBP_FALLBACK", "no"}});  // the request fails as it is submitted
  const support::KeyContext context = exchange(library);
  const auto descriptors = open_descriptors();
  Job job{[&] { CHECK_FALSE(support::derive(context)); }};
  CHECK_FALSE(job.run());
  CHECK(job.descriptor() == -1);
  CHECK(open_descriptors() == descriptors);
  ERR_clear_error();
}

TEST_CASE_FIXTURE(Joined, "packing a request leaves no key on the job's stack") {
  const support::RsaNumbers numbers = support::seeded_rsa_numbers(2048);
  const support::Key rsa_key = import_key(library, numbers);
  const evp::Scheme scheme{rsa_key, "SHA256"};
  evp::Blob seed(64);
  std::iota(seed.begin(), seed.end(), 101);
  const support::Key kem_key = evp::generate_from(library, "ML-KEM-1024", seed);
  const evp::Blob message(seed.rbegin(), seed.rbegin() + 32);

  const auto check = [&](const evp::Blob& secret_part, const std::function<void()>& body) {
    body();  // opens the channel, so that the job's own request is packed at once
    server.card[0].hold(true);
    leaking_jobs([&] {
      CHECK_FALSE(holds(stack_left_by(body), {secret_part.begin() + 8, secret_part.begin() + 24}));
    });
    server.card[0].hold(false);
  };
  check(numbers.p, [&] { std::ignore = scheme.sign(library, message); });
  check(seed, [&] { evp::generate_from(library, "ML-KEM-1024", seed); });
  check(message, [&] { evp::encapsulate(library, kem_key, message); });
}

// How far below the body's first frame it writes.
[[gnu::no_sanitize_address]] std::size_t depth_of(const std::function<void()>& body,
                                                  bool may_pause) {
  constexpr std::size_t watched = 30U << 10;  // of 32 KiB
  constexpr std::uint8_t paint = 0xa5;
  volatile std::uint8_t* bottom = nullptr;
  std::atomic<bool> woken{false};
  Job job{[&] {
            bottom = static_cast<std::uint8_t*>(__builtin_frame_address(0)) - watched;
            for (std::size_t i = 0; i < watched - 1024; ++i) bottom[i] = paint;
            body();
          },
          may_pause ? nullptr : &woken};
  finish(job);
  std::size_t untouched = 0;
  while (bottom[untouched] == paint) ++untouched;
  return watched - untouched;
}

TEST_SUITE("stack") {
  TEST_CASE_FIXTURE(Joined, "the deepest requests leave a job's stack room for libssl") {
    const evp::Blob seed(64, 7);
    const support::Key key = evp::generate_from(library, "ML-KEM-1024", seed);
    const support::Key bare =
        evp::from_octets(library, "ML-KEM-1024", {{"priv", evp::octets(key, "priv")}});
    const support::Key rsa_key = import_key(library, support::seeded_rsa_numbers(2048));
    const std::array<std::function<void()>, 4> bodies{
        [&] { evp::generate_from(library, "ML-KEM-1024", seed); },
        [&] { evp::encapsulate(library, key); },
        [&] { evp::decapsulate(library, bare, evp::Blob(1568)); },
        [&] { std::ignore = evp::Scheme{rsa_key, "SHA256"}.sign(library, seed); }};
    for (const auto& body : bodies) {
      for (const bool may_pause : {true, false}) {
        const std::size_t depth = depth_of(body, may_pause);
        CHECK(depth > 8U << 10);
        CHECK(depth < 26U << 10);
      }
    }
  }
}

TEST_SUITE("fork") {
  TEST_CASE_FIXTURE(AsClient,
                    "no handshake fails while the daemon is absent, hangs, dies and returns") {
    const CapturedLog log;
    const auto threads = entries_in("/proc/self/task");
    const Library library = join({{"GBP_DEADLINE", "300ms"}});
    const auto is_served = [&] {
      const std::uint64_t before = derives(library).backend;
      shake_hands(library, 4);
      return derives(library).backend == before + 4;
    };
    CHECK_FALSE(is_served());
    CHECK(log.text() ==
          "gbp: no usable device (gbpd is not listening at its socket); using the CPU\n");

    std::optional<ServerProcess> server{socket()};
    CHECK(eventually(is_served));
    server->stop();
    CHECK_FALSE(is_served());
    CHECK(on_cpu(library, "x25519_derive", "deadline") >= 4);
    server->resume();
    CHECK(eventually(is_served));
    server.reset();
    CHECK_FALSE(is_served());
    server.emplace(socket());
    CHECK(eventually(is_served));
    CHECK(entries_in("/proc/self/task") <= threads);
  }
}

}  // namespace
}  // namespace gbp::test
