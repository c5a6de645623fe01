// Tests that the provider survives what a program may do to it.

#include <sys/eventfd.h>

#include <openssl/kdf.h>

#include <array>
#include <atomic>
#include <thread>
#include <vector>

#include "faulty_fixture.hpp"

namespace gbp::test {
namespace {

using Progress = support::Connection::Progress;

struct Guest : WithFaults {
  // Keys are made on demand, so a server's first turn always pauses.
  const Library library = load_faulty({{"GBP_OFFLOAD", "always"},
                                       {"GBP_PRECOMPUTE", "no"},
                                       {"GBP_FALLBACK", "no"},
                                       {"GBP_MAX_ABANDONED", "20"}});
  const Site site{library, unmodified, certificate_key};

  Guest() { site.shake_hands(1); }

  [[nodiscard]] std::uint64_t abandoned() const {
    return library.metric("gbp_abandoned_jobs_total");
  }
};

TEST_CASE_FIXTURE(Guest, "a server may resume a handshake that is not ready") {
  for (const Waking waking : {Waking::descriptor, Waking::callback}) {
    inject(Fault::lost_batches);
    site.begin(waking, [&](support::Connection& connection) {
      for (int i = 0; i < 100; ++i) REQUIRE(connection.step_server() == Progress::paused);
      inject(Fault::none);
      while (connection.step_server() == Progress::paused) {
      }
      CHECK(connection.step_client() == Progress::done);
      CHECK(connection.step_server() == Progress::done);
      CHECK(connection.transfer(100));
    });
  }
  CHECK(abandoned() == 0);
}

TEST_CASE_FIXTURE(Guest, "SSL_free during a pause is counted, and leaves no descriptor") {
  const auto descriptors = open_descriptors();
  inject(Fault::lost_batches);
  leaking_jobs([&] {
    for (int i = 0; i < 5; ++i) {
      CHECK(site.abandon(Waking::descriptor));
      CHECK(site.abandon(Waking::callback));
    }
  });
  inject(Fault::none);
  site.shake_hands(4);
  CHECK(abandoned() == 10);
  CHECK(open_descriptors() == descriptors);
}

TEST_CASE_FIXTURE(Guest,
                  "an abandoned job's key is wiped, and its descriptor's number left alone") {
  const support::KeyContext context = exchange(library);
  const auto key = std::span{keys.mine}.subspan(4, 24);
  int number = -1;
  inject(Fault::lost_batches);
  leaking_jobs([&] {
    Job job{[&] { support::derive(context); }};
    CHECK(job.run());
    number = job.descriptor();
  });
  const detail::Descriptor successor{::eventfd(0, EFD_CLOEXEC)};
  REQUIRE(successor.get() == number);
  inject(Fault::none);
  CHECK(eventually([&] { return !secret_memory_holds(key); }));
  site.shake_hands(1);
  CHECK_FALSE(readable(number, 0));

  inject(Fault::lost_batches);  // This shows that the search can find a key in flight.
  Job job{[&] { support::derive(context); }};
  CHECK(job.run());
  CHECK(secret_memory_holds(key));
  inject(Fault::none);
  CHECK(eventually([&] { return !job.run(); }));
}

TEST_CASE_FIXTURE(Guest, "past its budget of abandoned jobs, gbp holds jobs back") {
  const CapturedLog log;
  leaking_jobs([&] {
    for (int i = 0; i < 21; ++i) CHECK(site.abandon(Waking::descriptor));
    CHECK_FALSE(site.abandon(Waking::descriptor));
  });
  site.shake_hands(2);
  CHECK(abandoned() == 21);
  CHECK(log.text() ==
        "gbp: more paused jobs were abandoned than max_abandoned allows, and OpenSSL leaks each; "
        "fewer may pause until that has eased\n");

  const Library automatic = load_faulty({{"GBP_OFFLOAD", "auto"}, {"GBP_MAX_ABANDONED", "0"}});
  const support::KeyContext context = exchange(automatic);
  leaking_jobs([&] {
    const auto derive_often = [&] {
      for (int i = 0; i < 500; ++i) support::derive(context);
    };
    CHECK(eventually([&] { return Job{derive_often}.run(); }));
    CHECK_FALSE(Job{derive_often}.run());
  });
  CHECK(on_cpu(automatic, "x25519_derive", "abandoned_jobs") == 500);
}

TEST_CASE_FIXTURE(WithFaults,
                  "a process may exit while its card is stuck" * doctest::test_suite("fork")) {
  for (const Fault fault : {Fault::lost_batches, Fault::blocked_driver}) {
    CHECK(in_child([&]() -> bool {
            // It runs after gbp's exit handler, and before a sanitizer's.
            if (std::atexit([] { std::_Exit(0); }) != 0) return false;
            const Library library = load_faulty(
                {{"GBP_BACKEND", "host"}, {"GBP_OFFLOAD", "always"}, {"GBP_DEADLINE", "300ms"}});
            const support::KeyContext context = exchange(library);
            if (!eventually(
                    [&] { return support::derive(context) && derives(library).backend > 0; })) {
              return false;
            }
            inject(fault);
            Job job{[&] { support::derive(context); }};
            if (!job.run()) return false;
            std::exit(3);  // NOLINT(concurrency-mt-unsafe): that is the test
          }) == 0);
  }
}

TEST_CASE_FIXTURE(WithProvider, "a hundred loads and unloads leave nothing behind") {
  const auto use_once = [&] {
    const Library library = load({{"GBP_OFFLOAD", "always"}, {"GBP_DEADLINE", "100s"}});
    CHECK(support::derive(library, keys) == secret);
    CHECK(derives(library) == Counts{.backend = 1});
  };
  use_once();
  const auto descriptors = open_descriptors();
  const auto threads = entries_in("/proc/self/task");
  const auto memory = secret_memory();
  for (int i = 0; i < 100; ++i) use_once();
  CHECK(open_descriptors() == descriptors);
  CHECK(eventually(
      [&] { return entries_in("/proc/self/task") <= threads && secret_memory() <= memory; }));
}

TEST_CASE_FIXTURE(WithProvider, "two library contexts have their own settings, counters and ends") {
  const Library::Settings always{{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}};
  const Library survivor = load(always);
  const support::KeyContext context = exchange(survivor);
  std::optional<x25519::SharedSecret> derived;
  Job job{[&] { derived = support::derive(context); }};
  for (const bool offloads : {true, false}) {
    {
      const Library other = offloads ? load(always) : load({{"GBP_OFFLOAD", "never"}});
      CHECK(support::derive(other, keys) == secret);
      REQUIRE(job.run());
      CHECK(derives(other) == (offloads ? Counts{.backend = 1} : Counts{.cpu = 1}));
    }
    CHECK(eventually([&] { return !job.run(); }));
    CHECK(std::exchange(derived, std::nullopt) == secret);
  }
  CHECK(derives(survivor) == Counts{.backend = 2});
}

TEST_CASE_FIXTURE(WithProvider, "a query for fips=yes never finds gbp") {
  const Library library = load();
  CHECK(library.provider_of("X25519") == "gbp");
  REQUIRE(EVP_default_properties_enable_fips(library.get(), 1) == 1);
  for (const char* type : {"X25519", "EC", "ED25519", "RSA", "ML-KEM-768", "X25519MLKEM768"}) {
    CHECK(library.provider_of(type) == "");
  }
  CHECK(EVP_KDF_fetch(library.get(), "TLS13-KDF", nullptr) == nullptr);
  ERR_clear_error();
}

TEST_CASE_FIXTURE(WithProvider, "ten thousand short-lived threads need no more than the first few" *
                                    doctest::test_suite("threads")) {
  const Library library = load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
  std::atomic<int> right{0};
  const auto visit = [&] {
    std::thread{[&] {
      const support::KeyContext context = exchange(library);
      Job job{[&] { right += support::derive(context) == secret ? 1 : 0; }};
      while (job.run() && readable(job.descriptor(), 60000)) {
      }
    }}.join();
  };
  visit();
  const auto descriptors = open_descriptors();
  const auto memory = secret_memory();
  for (int i = 1; i < 10'000; ++i) visit();
  CHECK(right == 10'000);
  CHECK(derives(library) == Counts{.backend = 10'000});
  CHECK(open_descriptors() == descriptors);
  CHECK(secret_memory() == memory);
}

}  // namespace
}  // namespace gbp::test
