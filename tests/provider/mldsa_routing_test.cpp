// Where ML-DSA is computed: in jobs and handshakes, on their small stacks, and under faults.

#include <array>
#include <deque>
#include <functional>
#include <future>
#include <set>

#include "faulty_fixture.hpp"
#include "job_stack.hpp"
#include "mldsa.hpp"
#include "stack_gauge.hpp"

namespace gbp::test::evp {
namespace {

TEST_SUITE_BEGIN("mldsa");

TEST_CASE_FIXTURE(WithMlDsa, "a server with an ML-DSA certificate pauses for its signature") {
  for (const MlDsaType& type : mldsa_types) {
    const Terms terms{.groups = "X25519MLKEM768", .mldsa = type.name};
    CHECK(shake_hands(unmodified, offloaded, unmodified, terms).pauses == 2);
    CHECK(counts(offloaded, type.counter("sign")) == Counts{.backend = 1});
    CHECK(shake_hands(offloaded, unmodified, unmodified, terms).offered_schemes ==
          shake_hands(unmodified, unmodified, unmodified, terms).offered_schemes);
    CHECK(counts(offloaded, type.counter("verify")) == Counts{.backend = 1});
  }
  const Terms mutual{.by_callback = true, .mutual = true, .mldsa = "ML-DSA-87"};
  CHECK(shake_hands(unmodified, offloaded, unmodified, mutual).pauses == 3);
  CHECK(shake_hands(unmodified, load({{"GBP_MLDSA", "no"}}), unmodified, mutual).pauses == 0);
  CHECK(shake_hands(unmodified, load({{"GBP_OFFLOAD", "never"}}), unmodified, mutual).pauses == 0);
}

TEST_CASE_FIXTURE(WithMlDsa, "offload = auto pauses a busy thread's job for ML-DSA, and no other") {
  const Library library = load({{"GBP_FALLBACK", "no"}});
  const Key mine = key(unmodified);
  Output made = sign_message(library, mine, message);
  CHECK(test::on_cpu(library, "mldsa44_sign", "cannot_pause") == 1);
  CHECK(library.parameter("backend") == "none");

  CHECK(pauses_under_load([&] { made = sign_message(library, mine, message); }));
  CHECK(verify_message(unmodified, mine, made.bytes, message) == 1);
  CHECK(counts(library, "mldsa44_sign").backend == 1);
}

TEST_CASE_FIXTURE(WithMlDsa,
                  "jobs that wait together get ML-DSA keys and signatures of their own") {
  std::array<Output, 8> made;
  const auto work = [&](const Library& library, std::size_t job) {
    const auto index = static_cast<std::uint8_t>(job);
    const Key mine = generate_from(library, "ML-DSA-87", Blob(32, index));
    return sign_message(library, mine, Blob(100, index), deterministic);
  };
  std::deque<Job> jobs;
  for (std::size_t i = 0; i < made.size(); ++i) {
    REQUIRE(jobs.emplace_back([&, i] { made.at(i) = work(offloaded, i); }).run());
  }
  for (Job& job : jobs) REQUIRE((readable(job.descriptor(), 60000) && job.run()));
  for (Job& job : jobs) finish(job);
  for (std::size_t i = 0; i < made.size(); ++i) CHECK(made.at(i) == work(unmodified, i));
  CHECK(counts(offloaded, "mldsa87_keygen") == Counts{.backend = 8});
  CHECK(counts(offloaded, "mldsa87_sign") == Counts{.backend = 8});
}

TEST_CASE_FIXTURE(WithMlDsa, "threads share an ML-DSA key from its first use") {
  const Key mine = generate(offloaded, "ML-DSA-44");
  std::array<std::future<Output>, 4> threads;
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] { return sign_message(offloaded, mine, message); });
  }
  std::set<Blob> distinct;
  for (auto& thread : threads) distinct.insert(thread.get().bytes);
  CHECK(distinct.size() == threads.size());
  for (const Blob& made : distinct) CHECK(verify_message(unmodified, mine, made, message) == 1);
}

TEST_CASE_FIXTURE(WithMlDsa, "an abandoned job's stack holds no secret of an ML-DSA key") {
  leaking_jobs([&] {
    Blob hidden(32);
    std::mt19937 random{87};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose
    for (auto& byte : hidden) byte = static_cast<std::uint8_t>(random());
    const Key mine = from_octets(unmodified, "ML-DSA-44", {{"seed", hidden}});
    const Blob expanded = octets(mine, "priv");
    const KeyContext signer = message_signer(offloaded, mine);
    const Blob after_signing = stack_left_by([&] { sign(signer, message, mldsa_room); });
    CHECK_FALSE(holds(after_signing, hidden));
    CHECK_FALSE(holds(after_signing, {expanded.begin() + 32, expanded.begin() + 64}));  // K

    const KeyContext generator = support::key_generator(offloaded, "ML-DSA-44");
    set_octets(generator, "seed", hidden);
    CHECK_FALSE(holds(stack_left_by([&] { support::generate(generator); }), hidden));
  });
}

struct MlDsaFaults : WithMlDsa {
  const WithFaults card;
};

TEST_CASE_FIXTURE(MlDsaFaults, "after a fault ML-DSA is on the CPU, or with fallback = no fails") {
  const Key mine = key(unmodified);
  const Output right = sign_message(unmodified, mine, message, deterministic);
  for (const Fault fault : {Fault::no_card, Fault::wrong_arithmetic, Fault::failed_batches}) {
    for (const bool fallback : {true, false}) {
      CAPTURE(static_cast<int>(fault));
      const CapturedLog log;
      const Library library =
          card.load_faulty({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", fallback ? "yes" : "no"}});
      WithFaults::inject(fault);
      CHECK(sign_message(library, mine, message, deterministic) == (fallback ? right : Output{}));
      CHECK(verify_message(library, key(library), right.bytes, message) == (fallback ? 1 : -1));
      CHECK(exported(generate_from(library, "ML-DSA-44", seed)) ==
            exported(fallback ? key(unmodified) : nullptr));
      CHECK((generate(library, "ML-DSA-44") != nullptr) == fallback);
      CHECK((ERR_peek_error() == 0) == fallback);
      CHECK(counts(library, "mldsa44_sign") == Counts{.cpu = fallback ? 1U : 0U});
      CHECK(counts(library, "mldsa44_keygen") == Counts{.cpu = fallback ? 2U : 0U});
      CHECK(log.text().ends_with(fallback ? "using the CPU\n" : "as fallback = no\n"));
      WithFaults::inject(Fault::none);
      ERR_clear_error();
    }
  }
}

TEST_SUITE_END();

// Also run with the daemon, whose clients do a worker's part on the same stack.
TEST_SUITE_BEGIN("mldsa_stack");

TEST_CASE_FIXTURE(WithMlDsa, "ML-DSA-87 leaves a quarter of a job's stack unused") {
  const char* type = "ML-DSA-87";
  const Library on_cpu = load({{"GBP_BACKEND", "none"}});
  const Key model = key(unmodified, type);
  const Blob signature = sign_message(unmodified, model, message).bytes;
  const Blob hashed_here(64U << 10);
  for (const Library* library : {&on_cpu, &offloaded}) {
    const auto signs_from = [&](const char* form) {
      const Key mine = from_octets(*library, type, {{form, octets(model, form)}});
      return sign_message(*library, mine, message).result == 1;
    };
    const std::array<std::function<bool()>, 7> bodies{
        [&] { return !exported(generate(*library, type)).empty(); },
        [&] { return generate_from(*library, type, seed) != nullptr; },
        [&] { return signs_from("seed"); },
        [&] { return signs_from("priv"); },
        [&] { return verify_message(*library, key(*library, type), signature, message) == 1; },
        [&] { return sign_message(*library, key(*library, type), hashed_here).result == 1; },
        [&] { return verify_message(*library, key(*library, type), signature, hashed_here) == 0; }};
    for (const auto& body : bodies) {
      bool worked = false;
      const std::size_t depth = StackGauge::depth_of([&] { worked = body(); });
      INFO("body ", &body - bodies.data(), ": ", depth, " bytes");
      CHECK(worked);
      REQUIRE(depth < stack_limit);
      CHECK(StackGauge::depth_in_job([&] { worked = body(); }) < stack_limit);
      CHECK(worked);
    }
    const auto [client, server] =
        stack_depths(*library, unmodified, {.groups = "X25519MLKEM768", .mldsa = type});
    INFO("client ", client, " bytes, server ", server);
    CHECK(std::min(client, server) > 2048);
    CHECK(std::max(client, server) < stack_limit);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace gbp::test::evp
