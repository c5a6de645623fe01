#include <gbp/report.hpp>

#include <unistd.h>

#include <array>
#include <chrono>
#include <string_view>
#include <system_error>

#include "check.hpp"

using gbp::Path;
using gbp::Reason;
using gbp::Report;

namespace {

void check_counts(const Report& report) {
  CHECK(report.abandoned_jobs == 1 && report.operations.size() == 1);
  const Report::Operation& sign = report.operations.front();
  CHECK(sign.name == "sign" && !sign.stock && sign.health == gbp::Status::pending);
  CHECK(sign.count(Path::backend) == 1 && sign.count(Path::cpu) == 1 && sign.by_path[0] == 1);
  CHECK(sign.count(Reason::disabled) == 1 && sign.by_reason[1] == 1);
  CHECK(sign.batch_items.counts[2] == 1 && sign.batch_items.sum == 3);
  CHECK(sign.batch_microseconds.counts[1] == 1 && sign.batch_microseconds.sum == 2);
}

}  // namespace

int main() {
  constexpr std::array<std::string_view, 2> names{"sign", "sign"};  // which are added up
  gbp::Statistics statistics{names};
  statistics.count(0, Path::backend);
  statistics.count(1, Reason::disabled);
  statistics.count_abandoned_job();
  gbp::Statistics::Feed{statistics, 0}.landed(3, std::chrono::microseconds{2});

  const Report own = Report::of(statistics);
  CHECK(own.pid == 0);
  check_counts(own);

  std::error_code error;
  const Report from_outside = Report::of(::getpid(), error);
  CHECK(!error && from_outside.pid == ::getpid());
  check_counts(from_outside);
  CHECK(Report::of(-1, error).operations.empty() && error);

  const Report::Histogram items{{0, 0, 1}, 3};
  const Report::Histogram times{.counts = {0, 1}, .sum = 2};
  const Report::Operation in_order{"sign", {1, 0, 1},           {0, 1}, items, times,
                                   {},     gbp::Status::pending};
  const Report::Operation by_name{.name = "sign",
                                  .by_path = {1, 0, 1},
                                  .by_reason = {0, 1},
                                  .batch_items = items,
                                  .batch_microseconds = times,
                                  .stock = {},
                                  .health = gbp::Status::pending};
  check_counts({7, 1, {in_order}});
  check_counts({.pid = 7, .abandoned_jobs = 1, .operations = {by_name}});
  return 0;
}
