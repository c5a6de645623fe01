// Tests of paused jobs that are woken by a descriptor or by a callback.

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <numeric>
#include <set>
#include <tuple>
#include <vector>

#include "job_stack.hpp"
#include "kem.hpp"
#include "support/rsa.hpp"

namespace gbp::test {
namespace {

struct Pausing : WithProvider {
  const Library library = load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
  const support::KeyContext context = exchange(library);
  int right = 0;

  std::function<void()> derive_times(int times) {
    return [this, times] {
      for (int i = 0; i < times; ++i) right += support::derive(context) == secret ? 1 : 0;
    };
  }
};

TEST_CASE_FIXTURE(Pausing,
                  "a wait context keeps one descriptor of its own, drained after each pause") {
  int descriptor = -1;
  {
    Job job{derive_times(20)};
    REQUIRE(job.run());
    descriptor = job.descriptor();
    Job other{derive_times(1)};
    REQUIRE(other.run());
    CHECK(other.descriptor() != descriptor);

    for (Job* paused : {&other, &job}) {
      REQUIRE(readable(paused->descriptor(), 60000));
      finish(*paused);
    }
    CHECK(job.descriptor() == descriptor);
    CHECK_FALSE(readable(descriptor, 0));
  }
  CHECK(::fcntl(descriptor, F_GETFD) == -1);
  CHECK(right == 21);
  CHECK(derives(library) == Counts{.backend = 21});
}

TEST_CASE_FIXTURE(Pausing,
                  "a callback wakes the job once for each pause, and no descriptor is made") {
  std::atomic<bool> woken{false};
  Job job{derive_times(20), &woken};
  int pauses = 0;
  for (; job.run(); ++pauses) REQUIRE(eventually([&] { return woken.exchange(false); }));
  CHECK(pauses == 20);
  CHECK(right == 20);
  CHECK(job.descriptor() == -1);
}

TEST_CASE_FIXTURE(Pausing, "a job that is resumed early pauses again") {
  Job job{derive_times(20)};
  while (job.run()) {
  }
  CHECK(right == 20);
  CHECK_FALSE(readable(job.descriptor(), 0));
}

TEST_CASE_FIXTURE(Pausing, "a job that may not pause waits") {
  Job job{[&] {
    ASYNC_block_pause();
    derive_times(3)();
    ASYNC_unblock_pause();
  }};
  CHECK(finish(job) == 0);
  CHECK(right == 3);
}

TEST_CASE_FIXTURE(Pausing, "a paused job may be abandoned") {
  std::vector<std::atomic<bool>> woken(50);
  std::vector<bool> when_abandoned;
  leaking_jobs([&] {
    for (auto& flag : woken) {
      CHECK(Job{derive_times(1)}.run());
      CHECK(Job{derive_times(1), &flag}.run());
      when_abandoned.push_back(flag);
    }
  });
  Job survivor{derive_times(5)};
  finish(survivor);
  CHECK(right == 5);
  CHECK(std::ranges::equal(woken, when_abandoned, std::equal_to<bool>{}));
}

TEST_CASE_FIXTURE(WithProvider, "an abandoned signature leaves no key on the job's stack") {
  const Library library =
      load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}, {"GBP_PRECOMPUTE", "no"}});
  evp::Blob seed(32);
  std::iota(seed.begin(), seed.end(), 101);
  evp::Blob expanded(64);
  REQUIRE(EVP_Q_digest(unmodified.get(), "SHA512", nullptr, seed.data(), seed.size(),
                       expanded.data(), nullptr) == 1);
  const evp::Blob prefix{expanded.begin() + 32, expanded.end()};
  const evp::Blob message(130);
  const auto abandon = [&](const char* curve, const evp::Blob& secret_part) {
    const support::Key key = evp::import(library, curve, {}, seed);
    const evp::Scheme scheme{key};
    leaking_jobs([&] {
      const evp::Blob stack = stack_left_by([&] { std::ignore = scheme.sign(library, message); });
      CHECK_FALSE(holds(stack, secret_part));
    });
  };
  abandon(nullptr, prefix);
  abandon("P-256", seed);
}

TEST_CASE_FIXTURE(WithProvider, "an RSA key that a job prepares is not left on its stack") {
  const Library library = load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
  const support::RsaNumbers numbers = support::seeded_rsa_numbers(2048);
  const support::Key key = import_key(library, numbers);
  const evp::Scheme scheme{key, "SHA256"};
  const evp::Blob message(130);
  leaking_jobs([&] {
    const evp::Blob stack = stack_left_by([&] { std::ignore = scheme.sign(library, message); });
    for (const evp::Blob& secret_part :
         {numbers.p, numbers.q, numbers.dp, numbers.dq, numbers.qinv}) {
      CHECK_FALSE(holds(stack, {secret_part.begin() + 32, secret_part.begin() + 48}));
    }
  });
}

TEST_CASE_FIXTURE(Pausing, "an abandoned KEM leaves no key or message on the job's stack") {
  const support::Key key = evp::generate(library, "ML-KEM-768");
  const evp::Blob seed = evp::octets(key, "seed");
  const evp::Blob expanded = evp::octets(key, "priv");
  const evp::Blob message{seed.begin() + 16, seed.begin() + 48};
  const evp::Blob ciphertext(1088);
  const auto abandon = [&](const evp::Blob& secret_bytes, const std::function<void()>& body) {
    leaking_jobs([&] {
      CHECK_FALSE(holds(stack_left_by(body), {secret_bytes.begin(), secret_bytes.begin() + 16}));
    });
  };
  const support::Key bare = evp::from_octets(library, "ML-KEM-768", {{"priv", expanded}});
  abandon(seed, [&] { evp::decapsulate(library, key, ciphertext); });
  abandon(expanded, [&] { evp::decapsulate(library, bare, ciphertext); });
  abandon(message, [&] { evp::encapsulate(library, key, message); });
  abandon(seed, [&] { evp::generate_from(library, "ML-KEM-768", seed); });
}

TEST_CASE_FIXTURE(Pausing, "one wait context takes responses of any size, in any order") {
  const support::Key small = evp::generate(library, "ML-KEM-512");
  const support::Key large = evp::generate(library, "ML-KEM-1024");
  Job job{[&] {
    for (const support::Key* key : {&small, &large, &small}) {
      const evp::Encapsulated sent = evp::encapsulate(library, *key);
      derive_times(1)();
      right += evp::decapsulate(library, *key, sent.ciphertext).bytes == sent.secret ? 1 : 0;
    }
  }};
  CHECK(finish(job) == 9);
  CHECK(right == 6);
}

TEST_CASE_FIXTURE(Pausing, "Ed25519 jobs may be abandoned, and their messages freed") {
  const support::Key key = evp::generate(library, "ED25519");
  const evp::Scheme scheme{key};
  const evp::Blob message(1000, 7);
  const evp::Blob signature = scheme.sign(unmodified, message).bytes;
  leaking_jobs([&] {
    for (int i = 0; i < 20; ++i) {
      const evp::Blob brief(message.size(), 7);
      CHECK(Job{[&] { std::ignore = scheme.sign(library, brief); }}.run());
      CHECK(Job{[&] { std::ignore = scheme.verify(library, signature, brief); }}.run());
    }
  });
  Job survivor{
      [&] { right = scheme.verify(library, scheme.sign(library, message).bytes, message); }};
  CHECK(finish(survivor) == 2);
  CHECK(right == 1);
}

TEST_CASE_FIXTURE(Pausing, "a second job on a wait context that is in use does not pause") {
  struct Turn {
    support::KeyContext context;
    std::optional<x25519::SharedSecret> derived{};
    ASYNC_JOB* job = nullptr;
  };
  const support::WaitContext shared{ASYNC_WAIT_CTX_new()};
  const auto run = [&](Turn* turn) {
    const auto body = [](void* argument) {
      Turn& own = **static_cast<Turn**>(argument);
      own.derived = support::derive(own.context);
      return 1;
    };
    int unused = 0;
    return ASYNC_start_job(&turn->job, shared.get(), &unused, body, static_cast<void*>(&turn),
                           sizeof(void*));
  };
  const x25519::Exchange other_keys{bob.private_key, bob.public_key};
  Turn first{exchange(library)};
  Turn second{support::exchange(library, support::import_key(library, other_keys.mine),
                                support::import_key(library, other_keys.theirs))};
  CHECK(run(&first) == ASYNC_PAUSE);
  CHECK(run(&second) == ASYNC_FINISH);
  CHECK(eventually([&] { return run(&first) == ASYNC_FINISH; }));
  CHECK(first.derived == secret);
  CHECK(second.derived == support::derive(unmodified, other_keys));
}

TEST_CASE_FIXTURE(Pausing, "with no descriptor to be had, a job waits without pausing") {
  derive_times(1)();
  Job job{derive_times(1)};
  const NoDescriptors none;
  CHECK_FALSE(job.run());
  CHECK(right == 2);
  CHECK(derives(library) == Counts{.backend = 2});
}

TEST_CASE_FIXTURE(WithProvider, "with no descriptor and a fallback, a job does not block") {
  const Library library = load({{"GBP_OFFLOAD", "always"}});
  const support::KeyContext context = exchange(library);
  REQUIRE(support::derive(context) == secret);
  std::optional<x25519::SharedSecret> derived;
  Job job{[&] { derived = support::derive(context); }};
  const NoDescriptors none;
  CHECK_FALSE(job.run());
  CHECK(derived == secret);
  CHECK(on_cpu(library, "x25519_derive", "no_descriptor") == 1);
}

TEST_CASE_FIXTURE(Pausing, "outside the openssl command, no descriptor is ever shared") {
  rlimit limit{};
  REQUIRE(::getrlimit(RLIMIT_NOFILE, &limit) == 0);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 4096));
  REQUIRE(::setrlimit(RLIMIT_NOFILE, &limit) == 0);
  std::deque<Job> jobs;
  std::set<int> descriptors;
  while (jobs.size() < 1100 && jobs.emplace_back(derive_times(1)).run()) {
    descriptors.insert(jobs.back().descriptor());
  }
  CHECK(descriptors.size() == 1100);
  for (Job& job : jobs) {
    REQUIRE(readable(job.descriptor(), 60000));
    CHECK_FALSE(job.run());
  }
  CHECK(right == 1100);
}

}  // namespace
}  // namespace gbp::test
