#include <fcntl.h>

#include <array>
#include <filesystem>
#include <sstream>
#include <stdexcept>
#include <string>

#include "gbp/prometheus.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

constexpr std::array<std::string_view, 2> names{"first", "second"};

std::string seen_from_outside() {
  std::error_code error;
  return to_prometheus(std::array{Report::of(::getpid(), error)});
}

// Without its comments, and the middle of its histograms.
std::string samples_of(Statistics& statistics) {
  std::istringstream text{to_prometheus(std::array{Report::of(statistics)})};
  std::string samples;
  std::string last_count;
  for (std::string line; std::getline(text, line);) {
    const std::string count = line.substr(line.rfind(' '));
    const bool dull =
        line.find("le=\"") != std::string::npos && (count == last_count || count == " 0");
    if (!line.starts_with('#') && !dull) samples += line + "\n";
    last_count = count;
  }
  return samples;
}

TEST_CASE("an operation or a reason that does not exist is not looked up") {
  Statistics statistics{names};
  CHECK_THROWS_AS(statistics.count(names.size(), Path::cpu), std::out_of_range);
  CHECK_THROWS_AS(statistics.count(names.size(), Reason::overflow), std::out_of_range);
  CHECK_THROWS_AS((Statistics::Feed{statistics, names.size()}), std::out_of_range);
  const auto beyond = static_cast<Reason>(reason_names.size());
  CHECK_THROWS_AS(statistics.count(0, beyond), std::out_of_range);
  CHECK(name_of(beyond) == "unknown");
}

TEST_CASE("statistics are Prometheus text") {
  using std::chrono::microseconds;
  Statistics statistics{names};
  Statistics::Feed first{statistics, 0};
  statistics.count(0, Path::stock);
  first.stocked(10);
  statistics.count(0, Path::stock);
  first.judged(Status::ok);
  first.landed(4, microseconds{256});
  first.landed(5, microseconds{257});
  first.landed(1'000'000, std::chrono::seconds{2});
  Statistics::Feed{statistics, 1}.judged(Status::timed_out);
  statistics.count(1, Reason::overflow);
  statistics.count(1, Reason::deadline);
  statistics.count(1, Reason::deadline);
  CHECK(statistics.count_abandoned_job() == 1);
  CHECK(samples_of(statistics) == R"(gbp_operations_total{op="first",path="backend"} 0
gbp_operations_total{op="first",path="stock"} 2
gbp_operations_total{op="first",path="cpu"} 0
gbp_operations_total{op="second",path="backend"} 0
gbp_operations_total{op="second",path="stock"} 0
gbp_operations_total{op="second",path="cpu"} 3
gbp_cpu_operations_total{op="second",reason="overflow"} 1
gbp_cpu_operations_total{op="second",reason="deadline"} 2
gbp_batch_size_bucket{op="first",le="4"} 1
gbp_batch_size_bucket{op="first",le="8"} 2
gbp_batch_size_bucket{op="first",le="+Inf"} 3
gbp_batch_size_sum{op="first"} 1000009
gbp_batch_size_count{op="first"} 3
gbp_batch_latency_seconds_bucket{op="first",le="0.000256"} 1
gbp_batch_latency_seconds_bucket{op="first",le="0.000512"} 2
gbp_batch_latency_seconds_bucket{op="first",le="+Inf"} 3
gbp_batch_latency_seconds_sum{op="first"} 2.000513
gbp_batch_latency_seconds_count{op="first"} 3
gbp_stock_level{op="first"} 9
gbp_device_healthy{op="first",fault="none"} 1
gbp_device_healthy{op="second",fault="deadline"} 0
gbp_abandoned_jobs_total 1
)");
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
          const auto totals = Report::of(statistics).operations[0].by_path;
          return hides_the_parents && totals[0] == 0 && totals[2] == 1 &&
                 seen_from_outside().find("first") != std::string::npos;
        }) == 0);
  CHECK(Report::of(statistics).operations[0].count(Path::backend) == 1);
  CHECK(Report::of(statistics).operations[0].count(Path::cpu) == 0);
}

}  // namespace
}  // namespace gbp::test
