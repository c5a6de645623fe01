#include "gbp/statistics.hpp"

#include <fcntl.h>

#include <array>
#include <filesystem>
#include <string>

#include "testing.hpp"

namespace gbp::test {
namespace {

constexpr std::array<std::string_view, 2> names{"first", "second"};

std::string seen_from_outside() {
  std::error_code error;
  return Statistics::format(Statistics::totals_of(::getpid(), error));
}

TEST_CASE("counters are Prometheus text, with a line for each operation and path") {
  Statistics statistics{names};
  statistics.count(0, Path::stock);
  statistics.count(1, Path::cpu);
  statistics.count(1, Path::cpu);
  CHECK(Statistics::format(statistics.totals()) ==
        "# HELP gbp_operations_total Operations served, by the path that served them.\n"
        "# TYPE gbp_operations_total counter\n"
        "gbp_operations_total{op=\"first\",path=\"backend\"} 0\n"
        "gbp_operations_total{op=\"first\",path=\"stock\"} 1\n"
        "gbp_operations_total{op=\"first\",path=\"cpu\"} 0\n"
        "gbp_operations_total{op=\"second\",path=\"backend\"} 0\n"
        "gbp_operations_total{op=\"second\",path=\"stock\"} 0\n"
        "gbp_operations_total{op=\"second\",path=\"cpu\"} 2\n");
}

TEST_CASE("a process's counters are summed from outside, and vanish with their owners") {
  {
    Statistics one{names};
    Statistics two{names};
    one.count(0, Path::backend);
    two.count(0, Path::backend);
    const std::string line =
        R"({op="first",path="backend",pid=")" + std::to_string(::getpid()) + "\"} 2\n";
    CHECK(seen_from_outside().find(line) != std::string::npos);
  }
  CHECK(seen_from_outside().find("first") == std::string::npos);
}

TEST_CASE("nobody can write to the counters from outside") {
  const Statistics statistics{names};
  int pages = 0;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
    if (!std::filesystem::read_symlink(entry).string().starts_with("/memfd:gbp-statistics"))
      continue;
    const detail::Descriptor page{::open(entry.path().c_str(), O_RDWR)};
    CHECK(::write(page.get(), "x", 1) == -1);
    CHECK(::ftruncate(page.get(), 0) == -1);
    ++pages;
    break;
  }
  CHECK(pages == 1);
}

TEST_CASE("a child counts from zero, apart from its parent" * doctest::test_suite("fork")) {
  Statistics statistics{names};
  statistics.count(0, Path::backend);
  CHECK(in_child([&] {
          const bool hides_the_parents = seen_from_outside().find("first") == std::string::npos;
          statistics.count(0, Path::cpu);
          const auto totals = statistics.totals();
          return hides_the_parents && totals[0].count == 0 && totals[2].count == 1 &&
                 seen_from_outside().find("first") != std::string::npos;
        }) == 0);
  CHECK(statistics.totals()[0].count == 1);
  CHECK(statistics.totals()[2].count == 0);
}

}  // namespace
}  // namespace gbp::test
