// Tests what an abandoned job leaks, and the limit on how many may be abandoned.

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "async/leak_budget.hpp"
#include "faulty_fixture.hpp"

namespace gbp::test {
namespace {

using provider::LeakBudget;

TEST_CASE("a leak budget that has run dry lets as many jobs pause as it has tokens") {
  using std::chrono::seconds;
  LeakBudget budget{900};  // It regains one token a second.
  const LeakBudget::Clock::time_point start{seconds{5}};
  for (int i = 0; i < 900; ++i) REQUIRE_FALSE(budget.charge(start));
  CHECK_FALSE(budget.is_limited());
  // These jobs were already paused when the budget ran out.
  for (int i = 0; i < 50; ++i) REQUIRE(budget.charge(start));
  CHECK(budget.is_limited());
  CHECK_FALSE(budget.has_room(0, start));
  CHECK(budget.next_token() == start + seconds{1});
  CHECK(budget.has_room(24, start + seconds{25}));
  CHECK_FALSE(budget.has_room(25, start + seconds{25}));
  CHECK(budget.has_room(1'000'000, start + seconds{900}));
  CHECK_FALSE(budget.is_limited());
}

TEST_CASE("clients that abandon every job that may pause get no more than the stated rate") {
  LeakBudget budget{1000};
  LeakBudget::Clock::time_point now{};
  while (!budget.charge(now)) {
  }
  int leaked = 0;
  for (const auto end = now + std::chrono::hours{1}; now < end; now += std::chrono::seconds{7}) {
    std::uint64_t paused = 0;
    while (budget.has_room(paused, now)) ++paused;
    for (; paused != 0; --paused, ++leaked) budget.charge(now);
  }
  CHECK((leaked > 3980 && leaked <= 4000));
}

TEST_CASE("a leak budget may have no tokens, or more than can be counted") {
  const LeakBudget::Clock::time_point now{std::chrono::hours{1}};
  LeakBudget none{0};
  CHECK(none.charge(now));
  CHECK_FALSE(none.has_room(0, now + std::chrono::hours{100}));
  LeakBudget endless{UINT64_MAX};
  for (int i = 0; i < 1000; ++i) REQUIRE_FALSE(endless.charge(now));
}

struct Abandoning : WithFaults {
  const Library library = load_faulty({{"GBP_OFFLOAD", "always"}, {"GBP_MAX_ABANDONED", "300"}});
  const support::KeyContext context = exchange(library);

  Abandoning() { REQUIRE(support::derive(context) == secret); }

  [[nodiscard]] bool is_reported(const std::string& fault, int healthy) const {
    const std::string line = R"(gbp_device_healthy{op="x25519_derive",fault=")" + fault + "\"} ";
    return library.parameter("stats").find(line + std::to_string(healthy)) != std::string::npos;
  }
};

TEST_CASE_FIXTURE(Abandoning, "an abandoned job's stack is wiped, and its pages given back") {
  constexpr std::size_t size = std::size_t{12} << 10;
  const std::uint8_t* on_stack = nullptr;
  leaking_jobs([&] {
    // AddressSanitizer would move these bytes off the stack.
    Job job{[&]() __attribute__((no_sanitize_address)) {
      auto* const bytes = static_cast<std::uint8_t*>(__builtin_alloca(size));
      on_stack = std::fill_n(bytes, size, 0xa5) - size;
      support::derive(context);
    }};
    REQUIRE(job.run());
    CHECK(on_stack[size / 2] == 0xa5);
  });
  const auto page = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  const std::uint8_t* const middle = on_stack + size / 2;
  unsigned char is_resident = 1;
  REQUIRE(
      ::mincore(const_cast<std::uint8_t*>(middle - reinterpret_cast<std::uintptr_t>(middle) % page),
                1, &is_resident) == 0);
  CHECK(is_resident == 0);
  CHECK(std::count(on_stack, on_stack + size, 0) == size);
}

TEST_CASE_FIXTURE(Abandoning, "health is down while jobs are held back, and pausing comes back") {
  CHECK(is_reported("none", 1));
  leaking_jobs([&] {
    while (Job{[&] { support::derive(context); }}.run()) {
    }
  });
  CHECK(library.metric("gbp_abandoned_jobs_total") > 300);
  CHECK(on_cpu(library, "x25519_derive", "abandoned_jobs") == 1);
  CHECK(is_reported("abandoned_jobs", 0));

  Job later{[&] { CHECK(support::derive(context) == secret); }};
  CHECK(eventually([&] { return finish(later) != 0; }));
  CHECK(eventually([&] { return is_reported("none", 1); }));
}

}  // namespace
}  // namespace gbp::test
