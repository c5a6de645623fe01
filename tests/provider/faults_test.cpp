// Each fault must end on the CPU with no failed handshake and one line in the log, and the card
// must be used again once the fault is over.

#include <deque>
#include <list>
#include <string>

#include "faulty_fixture.hpp"
#include "kem.hpp"
#include "support/rsa.hpp"

namespace gbp::test {
namespace {

TEST_SUITE_BEGIN("faults");

struct Failing : WithFaults {
  // Runs handshakes, and enough other work to make offload = auto try the card.
  [[nodiscard]] bool serves_until(const Library& library, auto condition) const {
    const Site site{library, unmodified, certificate_key};
    const support::KeyContext context = exchange(library);
    const auto derive = [&] { return support::derive(context) == secret; };
    return eventually([&] {
      site.shake_hands(8, Waking::descriptor);
      site.shake_hands(8, Waking::callback);
      support::measure({1, 4, std::chrono::milliseconds{60}}, [&] { return derive; });
      return condition();
    });
  }

  [[nodiscard]] bool uses_the_card(const Library& library) const {
    const Counts before = derives(library);
    const Counts keys_before = keygens(library);
    return serves_until(library, [&] {
      return derives(library).backend > before.backend &&
             keygens(library).stock > keys_before.stock &&
             library.metric(R"(gbp_device_healthy{op="x25519_derive",fault="none"})") == 1;
    });
  }

  struct Case {
    Fault fault;
    bool from_the_start;
    const char* reason;
    const char* line;
  };

  void check(const Case& one) const {
    for (const char* offload : {"always", "auto"}) {
      CAPTURE(std::string{offload});
      const CapturedLog log;
      const std::string reason = one.reason;
      Library::Settings settings{{"GBP_OFFLOAD", offload}};
      if (reason == "deadline") settings["GBP_DEADLINE"] = "300ms";
      const Library library = load_faulty(settings);
      if (!one.from_the_start) REQUIRE(uses_the_card(library));

      inject(one.fault);
      CHECK(serves_until(library, [&] { return on_cpu(library, "x25519_derive", reason) > 50; }));
      CHECK(library.parameter("stats").find(R"(gbp_device_healthy{op="x25519_derive",fault=")" +
                                            reason + "\"} 0\n") != std::string::npos);
      inject(Fault::none);
      CHECK(uses_the_card(library));
      CHECK(log.text() == "gbp: " + std::string{one.line} + "; using the CPU\n");
    }
  }
};

TEST_CASE_FIXTURE(Failing, "no driver") {
  check({Fault::no_driver, true, "no_device", "no usable device (the driver is gone)"});
}

TEST_CASE_FIXTURE(Failing, "no card") {
  check({Fault::no_card, true, "no_device", "no usable device (the card is gone)"});
}

TEST_CASE_FIXTURE(Failing, "no pinned memory") {
  check({Fault::no_pinned_memory, true, "no_memory",
         "cannot pin memory for the device (none is left)"});
}

TEST_CASE_FIXTURE(Failing, "a failed self-test") {
  check({Fault::wrong_arithmetic, true, "self_test", "the back end failed its known-answer test"});
}

TEST_CASE_FIXTURE(Failing, "failed batches") {
  check({Fault::failed_batches, false, "device_error", "the device failed (it fell over)"});
}

TEST_CASE_FIXTURE(Failing, "batches that do not return") {
  check({Fault::lost_batches, false, "deadline", "the back end missed its deadline"});
}

TEST_CASE_FIXTURE(Failing, "a driver call that does not return") {
  check({Fault::blocked_driver, false, "deadline", "the back end missed its deadline"});
}

TEST_CASE_FIXTURE(Failing, "a driver call that does not return, in a server that only uses stock") {
  const CapturedLog log;
  const Library library = load_faulty({{"GBP_OFFLOAD", "auto"}, {"GBP_DEADLINE", "300ms"}});
  const auto generator = support::key_generator(library);
  const auto generates_until = [&](auto condition) {
    return eventually([&] {
      for (int i = 0; i < 100; ++i) REQUIRE(support::generate(generator));
      return condition();
    });
  };
  REQUIRE(generates_until([&] { return keygens(library).stock > 0; }));
  inject(Fault::blocked_driver);
  CHECK(generates_until([&] { return on_cpu(library, "x25519_keygen", "deadline") > 0; }));
  inject(Fault::none);
  const Counts before = keygens(library);
  CHECK(generates_until([&] { return keygens(library).stock > before.stock; }));
  CHECK(log.text() == "gbp: the back end missed its deadline; using the CPU\n");
}

TEST_CASE_FIXTURE(Failing, "a missing card is not called slow by an operation that comes later") {
  inject(Fault::no_card);
  const CapturedLog log;
  const Library library = load_faulty({{"GBP_OFFLOAD", "auto"}});
  REQUIRE(serves_until(library, [&] { return on_cpu(library, "x25519_keygen", "no_device") > 0; }));
  std::this_thread::sleep_for(std::chrono::milliseconds{2100});
  evp::generate(library, "ED25519");
  CHECK(log.text() == "gbp: no usable device (the card is gone); using the CPU\n");
}

TEST_CASE_FIXTURE(Failing, "a three-second start is not waited for, unless offload = always") {
  inject(Fault::slow_start);
  const CapturedLog log;
  const Library library = load_faulty({{"GBP_OFFLOAD", "auto"}});
  CHECK(uses_the_card(library));
  CHECK(on_cpu(library, "x25519_keygen", "starting") > 0);

  const Library patient = load_faulty({{"GBP_OFFLOAD", "always"}, {"GBP_DEADLINE", "2s"}});
  CHECK(support::derive(patient, keys) == secret);
  CHECK(derives(patient) == Counts{.backend = 1});
  CHECK(log.text() == "gbp: the device is slow to start; using the CPU meanwhile\n");
}

TEST_CASE_FIXTURE(Failing, "a wrong result is caught, and the fault passes") {
  const CapturedLog log;
  const Library library = load_faulty({{"GBP_OFFLOAD", "always"}});
  const Site site{library, unmodified, import_key(unmodified, support::seeded_rsa_numbers(2048))};
  site.shake_hands(1);
  inject(Fault::one_wrong_rsa_key);
  site.shake_hands(1);
  CHECK(counts(library, "rsa2048_private") == Counts{.backend = 1, .cpu = 1});
  CHECK(on_cpu(library, "rsa2048_private", "wrong_result") == 1);
  CHECK(eventually([&] {
    site.shake_hands(1);
    return counts(library, "rsa2048_private").backend == 2;
  }));
  CHECK(log.text() == "gbp: a result failed its check, and was withheld; using the CPU\n");
}

TEST_CASE_FIXTURE(Failing, "the CPU takes the overflow of a card that falls behind") {
  const CapturedLog log;
  const Library library = load_faulty({{"GBP_OFFLOAD", "auto"}});
  REQUIRE(uses_the_card(library));
  const Counts before = derives(library);
  const std::uint64_t overflow_before = on_cpu(library, "x25519_derive", "overflow");
  std::size_t begun = 0;
  std::size_t right = 0;
  std::deque<Job> paused;
  const auto step = [&] { right += support::derive(library, keys) == secret ? 1U : 0U; };

  inject(Fault::lost_batches);
  CHECK(eventually([&] {
    for (int i = 0; i < 1000; ++i, ++begun) {
      if (!paused.emplace_back(step).run()) paused.pop_back();
    }
    return on_cpu(library, "x25519_derive", "overflow") > overflow_before;
  }));
  inject(Fault::none);
  for (Job& job : paused) REQUIRE(eventually([&] { return !job.run(); }));
  CHECK(right == begun);
  CHECK_FALSE(paused.empty());
  CHECK(derives(library).backend == before.backend + paused.size());
  CHECK(log.text().empty());
}

TEST_CASE_FIXTURE(Failing, "a secondary back end stands in for a missing card, with what it has") {
  inject(Fault::no_card);
  const CapturedLog log;
  const Library library = load_with_secondary({{"GBP_OFFLOAD", "auto"}});
  CHECK(serves_until(library,
                     [&] { return derives(library).backend > 0 && keygens(library).stock > 0; }));
  CHECK(library.parameter("backend") == "secondary");
  CHECK(library.metric(R"(gbp_device_healthy{op="x25519_derive",fault="no_device"})") == 0);
  CHECK(library.count("p256_sign", "backend") == 0);
  inject(Fault::none);
  CHECK(uses_the_card(library));
  CHECK(library.parameter("backend") != "secondary");
  CHECK(log.text() == "gbp: no usable device (the card is gone); using the CPU\n");
}

TEST_CASE_FIXTURE(Failing, "a secondary back end takes the overflow of a card that falls behind") {
  // Allow memory for only one channel. Testing another on this card would hold up the shared
  // worker.
  const Library library =
      load_with_secondary({{"GBP_OFFLOAD", "auto"}, {"GBP_PINNED_MEMORY", "256K"}});
  std::size_t wrong = 0;
  std::list<Job> paused;
  const auto resume_all = [&] { paused.remove_if([](Job& job) { return !job.run(); }); };
  const support::KeyContext context = exchange(library);
  const auto step = [&] { wrong += support::derive(context) == secret ? 0U : 1U; };
  REQUIRE(pauses_under_load(step));

  inject(Fault::lost_batches);
  CHECK(eventually([&] {
    const Counts before = derives(library);
    for (int i = 0; i < 1000; ++i) {
      if (!paused.emplace_back(step).run()) paused.pop_back();
    }
    resume_all();
    return derives(library).backend > before.backend;  // Only the secondary can have done this.
  }));
  inject(Fault::none);
  REQUIRE(eventually([&] { return resume_all(), paused.empty(); }));
  CHECK(wrong == 0);
}

TEST_CASE_FIXTURE(Failing,
                  "a hybrid's part that waits for the secondary back end reroutes no other job") {
  const Library library = load_with_secondary({{"GBP_OFFLOAD", "auto"}});
  const support::Key peer = evp::generate(library, "X25519MLKEM768");
  const auto encapsulate = [&] { CHECK(evp::encapsulate(library, peer).result == 1); };
  const auto overflows = [&] { return on_cpu(library, "x25519mlkem768_encaps", "overflow"); };

  // The secondary back end opens while the card is missing, because lost batches would hold up its
  // self-test.
  inject(Fault::no_card);
  const CapturedLog log;
  REQUIRE(pauses_under_load(encapsulate));
  inject(Fault::none);
  Job alone{encapsulate};
  REQUIRE(eventually([&] {
    for (int i = 0; i < 100; ++i) finish(alone);
    return library.count("x25519mlkem768_encaps", "backend") > 0;
  }));

  inject(Fault::lost_batches);
  std::list<Job> paused;
  CHECK(eventually([&] {
    for (int i = 0; i < 1000; ++i) {
      const std::uint64_t before = overflows();
      if (!paused.emplace_back(encapsulate).run()) {
        paused.pop_back();
      } else if (overflows() > before) {
        return true;
      }
    }
    return false;
  }));
  const support::Key signer = evp::generate(unmodified, "ED25519");
  paused.emplace_back([&] { CHECK(evp::Scheme{signer}.sign(library, {1}).result == 1); });
  if (!paused.back().run()) paused.pop_back();
  CHECK(on_cpu(library, "ed25519_sign", "overflow") == 0);

  inject(Fault::none);
  REQUIRE(eventually([&] {
    paused.remove_if([](Job& job) { return !job.run(); });
    return paused.empty();
  }));
}

TEST_CASE_FIXTURE(Failing, "no spare descriptor") {
  const CapturedLog log;
  const Library library = load_faulty({{"GBP_OFFLOAD", "auto"}});
  REQUIRE(uses_the_card(library));
  const Site site{library, unmodified, certificate_key};
  const support::KeyContext context = exchange(library);
  {
    const NoDescriptors none;
    CHECK(eventually([&] {
      site.shake_hands(2);
      bool right = true;
      Job job{[&] {
        for (int i = 0; i < 1000; ++i) right = right && support::derive(context) == secret;
      }};
      REQUIRE_FALSE(job.run());
      REQUIRE(right);
      return on_cpu(library, "x25519_derive", "no_descriptor") > 0;
    }));
  }
  CHECK(uses_the_card(library));
  CHECK(log.text() == "gbp: no spare file descriptor to wake a paused job with; using the CPU\n");
}

TEST_CASE_FIXTURE(Failing, "no spare descriptor for the driver") {
  const CapturedLog log;
  const Library library = load_faulty({{"GBP_OFFLOAD", "always"}});
  {
    const NoDescriptors none;
    CHECK(support::derive(library, keys) == secret);
    CHECK(on_cpu(library, "x25519_derive", "no_memory") == 1);
  }
  CHECK(uses_the_card(library));
  CHECK(log.text() ==
        "gbp: out of memory, threads, descriptors or randomness (too few file descriptors are "
        "spare for the driver); using the CPU\n");
}

TEST_CASE_FIXTURE(Failing, "with fallback = no, a fault is an error for just as long as it lasts") {
  const Library library = load_faulty({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
  CHECK(support::derive(library, keys) == secret);
  inject(Fault::failed_batches);
  CHECK_THROWS_WITH(support::require(support::derive(exchange(library)).has_value(), "derive"),
                    doctest::Contains("gbp: the device failed (it fell over)"));
  inject(Fault::none);
  CHECK(eventually([&] { return support::derive(library, keys) == secret; }));
  CHECK(derives(library).cpu == 0);
}

TEST_CASE_FIXTURE(Failing, "a provider can be unloaded while its card is stuck") {
  for (const Fault fault : {Fault::lost_batches, Fault::blocked_driver}) {
    {
      const Library library = load_faulty({{"GBP_OFFLOAD", "always"}, {"GBP_DEADLINE", "300ms"}});
      REQUIRE(eventually(
          [&] { return support::derive(library, keys) && derives(library).backend > 0; }));
      inject(fault);
      CHECK(support::derive(library, keys) == secret);
      CHECK(on_cpu(library, "x25519_derive", "deadline") > 0);
    }
    inject(Fault::none);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace gbp::test
