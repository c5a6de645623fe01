// What the settings do, as the counters show it.

#include <array>
#include <set>
#include <string>

#include "fixture.hpp"

namespace gbp::test {
namespace {

TEST_CASE_FIXTURE(WithProvider, "offload = auto uses the back end inside a job alone") {
  const Library library = load();
  const auto context = exchange(library);
  CHECK(support::derive(context) == secret);
  CHECK(derives(library) == Counts{.cpu = 1});
  CHECK(library.parameter("backend") == "none");

  std::optional<x25519::SharedSecret> derived;
  Job job{[&] { derived = support::derive(context); }};
  CHECK(finish(job) == 1);
  CHECK(derived == secret);
  CHECK(derives(library) == Counts{.backend = 1, .cpu = 1});
  CHECK(library.parameter("backend").starts_with(backend));
}

TEST_CASE_FIXTURE(WithProvider,
                  "offload = auto never waits for a key, and a few keys open nothing") {
  const Library library = load();
  const auto generator = support::key_generator(library);
  for (int i = 0; i < 32; ++i) REQUIRE(support::generate(generator));
  CHECK(keygens(library) == Counts{.cpu = 32});
  CHECK(library.parameter("backend") == "none");

  Job job{[&] { support::generate(generator); }};
  CHECK(finish(job) == 0);
  CHECK(eventually([&] { return support::generate(generator) && keygens(library).stock > 0; }));
}

TEST_CASE_FIXTURE(WithProvider, "offload = always waits, also outside a job") {
  for (const bool precompute : {true, false}) {
    const Library library =
        load({{"GBP_OFFLOAD", "always"}, {"GBP_PRECOMPUTE", precompute ? "yes" : "no"}});
    const auto generator = support::key_generator(library);
    std::set<x25519::PrivateKey> distinct;
    for (int i = 0; i < 150; ++i) {
      const x25519::KeyPair pair = support::export_key(support::generate(generator));
      REQUIRE(support::is_pair(stock, pair.private_key, pair.public_key));
      distinct.insert(pair.private_key);
    }
    CHECK(distinct.size() == 150);
    CHECK(keygens(library) == (precompute ? Counts{.stock = 150} : Counts{.backend = 150}));
    CHECK(support::derive(library, keys) == secret);
    CHECK(derives(library) == Counts{.backend = 1});
  }
}

TEST_CASE_FIXTURE(WithProvider, "offload = never and backend = none stay on the CPU") {
  for (const Library::Settings& settings :
       {Library::Settings{{"GBP_OFFLOAD", "never"}},
        Library::Settings{
            {"GBP_BACKEND", "none"}, {"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}}}) {
    const Library library = load(settings);
    const auto context = exchange(library);
    std::optional<x25519::SharedSecret> derived;
    Job job{[&] { derived = support::derive(context); }};
    CHECK(finish(job) == 0);
    CHECK(derived == secret);
    CHECK(derives(library) == Counts{.cpu = 1});
  }
}

TEST_CASE_FIXTURE(WithProvider,
                  "a missing back end means the CPU, or with fallback = no an error") {
  const Library lenient = load({{"GBP_BACKEND", "daemon"}, {"GBP_OFFLOAD", "always"}});
  CHECK(support::derive(lenient, keys) == secret);
  CHECK(support::generate(support::key_generator(lenient)));
  CHECK(derives(lenient) == Counts{.cpu = 1});
  CHECK(keygens(lenient) == Counts{.cpu = 1});
  CHECK(ERR_peek_error() == 0);

  const Library strict =
      load({{"GBP_BACKEND", "daemon"}, {"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
  CHECK_THROWS_WITH(support::require(support::derive(exchange(strict)).has_value(), "derive"),
                    doctest::Contains("gbp: this build has no daemon back end"));
  CHECK_FALSE(support::generate(support::key_generator(strict)));
  CHECK(derives(strict) == Counts{});
  ERR_clear_error();
}

TEST_CASE_FIXTURE(WithProvider, "a bad value keeps the provider from loading") {
  for (const char* name :
       {"GBP_BACKEND", "GBP_OFFLOAD", "GBP_FALLBACK", "GBP_PRECOMPUTE", "GBP_SOCKET"}) {
    CHECK_THROWS_AS(static_cast<void>(load({{name, std::string(108, 'x')}})), std::runtime_error);
  }
}

TEST_CASE_FIXTURE(WithProvider,
                  "a process may exit with work in flight, and use gbp in an exit handler" *
                      doctest::test_suite("fork")) {
  CHECK(in_child([&]() -> bool {
          static const Library* library =
              new Library{load({{"GBP_BACKEND", "host"}, {"GBP_OFFLOAD", "always"}})};
          static const WithProvider* const fixture = this;
          const auto last_words = [] {
            const bool right = support::derive(*library, fixture->keys) == fixture->secret;
            std::_Exit(right && derives(*library) == Counts{.cpu = 1} ? 0 : 1);
          };
          if (std::atexit(last_words) != 0 || derives(*library) != Counts{}) return false;
          const auto context = exchange(*library);
          Job job{[&] { support::derive(context); }};
          if (!job.run()) return false;
          std::exit(3);  // NOLINT(concurrency-mt-unsafe): that is the test
        }) == 0);
}

TEST_CASE_FIXTURE(WithProvider, "a forked child works, with counters and keys of its own" *
                                    doctest::test_suite("fork")) {
  const Library library = load({{"GBP_OFFLOAD", "always"}});
  const auto generator = support::key_generator(library);
  REQUIRE(support::generate(generator));
  std::array<int, 2> pipe{};
  REQUIRE(::pipe(pipe.data()) == 0);
  std::this_thread::sleep_for(std::chrono::milliseconds{100});

  const bool on_card = backend != "host";  // which the parent has opened
  CHECK(in_child([&] {
          const auto key = support::export_key(support::generate(generator)).public_key;
          return ::write(pipe[1], key.data(), key.size()) == 32 &&
                 support::derive(library, keys) == secret &&
                 keygens(library) == (on_card ? Counts{.cpu = 1} : Counts{.stock = 1}) &&
                 derives(library) == (on_card ? Counts{.cpu = 1} : Counts{.backend = 1});
        }) == 0);
  ::close(pipe[1]);
  x25519::PublicKey childs{};
  CHECK(::read(pipe[0], childs.data(), childs.size()) == 32);
  ::close(pipe[0]);
  for (int i = 0; i < 100; ++i) {
    REQUIRE(support::export_key(support::generate(generator)).public_key != childs);
  }
  CHECK(keygens(library) == Counts{.stock = 101});
}

}  // namespace
}  // namespace gbp::test
