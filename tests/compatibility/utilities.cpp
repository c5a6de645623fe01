// The containers and the counters.

#include <unistd.h>

#include <array>
#include <chrono>
#include <gbp/buffer.hpp>
#include <gbp/keystore.hpp>
#include <gbp/once.hpp>
#include <gbp/pool.hpp>
#include <gbp/prometheus.hpp>
#include <gbp/report.hpp>
#include <gbp/spsc_ring.hpp>
#include <gbp/statistics.hpp>
#include <optional>
#include <span>
#include <string>
#include <system_error>

#include "check.hpp"

using gbp::Path;
using gbp::Reason;
using gbp::Report;
using namespace std::chrono_literals;

static_assert(count_from_zero(Path::backend, Path::stock, Path::cpu));

namespace {

void hold_secrets() {
  const std::array<std::uint8_t, 3> three{1, 2, 3};
  const gbp::Buffer from_array = three;
  const gbp::Buffer from_span = std::span{three}.first(2);
  const gbp::Buffer from_vector = std::vector<std::uint8_t>(gbp::Buffer::inline_size + 1);
  CHECK(spells(from_array.bytes(), "010203") && spells(from_span.bytes(), "0102"));
  CHECK(gbp::Buffer{}.bytes().empty() && from_vector.bytes().size() > gbp::Buffer::inline_size);

  std::array source{7};
  const gbp::Once once{source};
  CHECK(once && once->front() == 7 && source[0] == 0 && !gbp::Once<int>{});

  gbp::Keystore<int> store{2};
  std::array secrets{5, 6, 7};
  CHECK(store.capacity() == 2 && store.put(secrets) == 2 && secrets == std::array{0, 0, 0});
  CHECK(*store.take() == 5 && store.size() == 1);
}

void pass_objects() {
  using Pool = gbp::Pool<int>;
  Pool pool{1};
  const std::optional<Pool::Id> id = pool.acquire();
  CHECK(id && !pool.acquire() && pool.size() <= Pool::chunk_size && *pool.find(*id) == 0);
  CHECK(pool.release(*id) && pool.find(*id) == nullptr && pool.acquire() != id);

  gbp::SpscRing<int> ring{3};
  CHECK(ring.push(1) && ring.push_some(std::array{2, 3, 4}) == 2);
  int oldest = 0;
  std::array<int, 3> rest{};
  CHECK(ring.pop(oldest) && oldest == 1 && ring.pop_some(rest) == 2 && rest[1] == 3);
}

void check_counts(const Report& report) {
  const Report::Operation& sign = report.operations.at(0);
  CHECK(report.abandoned_jobs == 1 && sign.name == "sign" && sign.stock == 9U);
  CHECK(sign.count(Path::backend) == 1 && sign.by_path[2] == 1 && sign.health == gbp::Status::ok);
  CHECK(sign.count(Reason::disabled) == 1 && sign.by_reason[1] == 1);
  CHECK(sign.batch_items.counts[2] == 1 && sign.batch_microseconds.sum == 2);
  CHECK(report.pausing_is_limited && report.fault_of(sign) == Reason::none);
}

void count() {
  constexpr std::array<std::string_view, 1> names{"sign"};
  gbp::Statistics statistics{names};
  statistics.count(0, Path::backend);
  statistics.count(0, Reason::disabled);
  CHECK(statistics.count_abandoned_job() == 1);
  statistics.limit_pausing_until(std::chrono::steady_clock::now() + 1h);
  gbp::Statistics::Feed feed{statistics, 0};
  feed.landed(3, 2us);
  feed.stocked(9);
  feed.judged(gbp::Status::ok);

  std::error_code error;
  const std::array reports{Report::of(statistics), Report::of(::getpid(), error)};
  CHECK(!error && reports[0].pid == 0 && reports[1].pid == ::getpid());
  for (const Report& report : reports) check_counts(report);
  CHECK(gbp::to_prometheus(reports).find("\ngbp_stock_level{op=\"sign\"} 9\n") !=
        std::string::npos);

  const Report::Histogram items{{0, 0, 1}, 3};
  check_counts({7, 1, {{"sign", {1, 0, 1}, {0, 1}, items, {{}, 2}, 9, gbp::Status::ok}}, true});
}

}  // namespace

int main() {
  hold_secrets();
  pass_objects();
  count();
}
