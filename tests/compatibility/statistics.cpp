#include <gbp/statistics.hpp>

#include <array>
#include <chrono>
#include <gbp/report.hpp>
#include <string_view>

#include "check.hpp"

static_assert(count_from_zero(gbp::Path::backend, gbp::Path::stock, gbp::Path::cpu));

int main() {
  constexpr std::array<std::string_view, 2> names{"first", "second"};
  gbp::Statistics statistics{names};
  gbp::Statistics::Feed feed{statistics, 1};
  gbp::Observer& observer = feed;
  observer.judged(gbp::Status::ok);
  observer.stocked(10);
  observer.landed(4, std::chrono::microseconds{100});

  statistics.count(1, gbp::Path::stock);
  statistics.count(1, gbp::Reason::overflow);
  CHECK(statistics.count_abandoned_job() == 1);

  const gbp::Report::Operation second = gbp::Report::of(statistics).operations.at(1);
  CHECK(second.name == "second" && second.health == gbp::Status::ok && second.stock == 9U);
  CHECK(second.batch_items.sum == 4 && second.batch_microseconds.sum == 100);
  CHECK(second.count(gbp::Path::stock) == 1 && second.count(gbp::Path::cpu) == 1);

  statistics.limit_pausing_until(std::chrono::steady_clock::now() + std::chrono::hours{1});
  const gbp::Report limited = gbp::Report::of(statistics);
  CHECK(limited.pausing_is_limited && limited.fault_of(second) == gbp::Reason::none);
  CHECK(limited.fault_of({.health = gbp::Status::ok}) == gbp::Reason::abandoned_jobs);
  return 0;
}
