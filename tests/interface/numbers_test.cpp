// The numbers that pass between programs, which may be of different releases. A change to those in
// gbpd's answers needs a new version of its protocol. The counters are read by `gbp stats` from a
// server that may have been started before an upgrade.

#include <doctest/doctest.h>

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "gbp/detail/daemon_protocol.hpp"
#include "gbp/detail/metrics/counter_page.hpp"
#include "gbp/reason.hpp"

namespace gbp::test {
namespace {

template <class Enum, std::size_t N>
void check_numbered_from(std::size_t number, const std::array<Enum, N>& values) {
  for (const Enum value : values) CHECK(static_cast<std::size_t>(value) == number++);
}

TEST_CASE("statuses keep their numbers") {
  using enum Status;
  static_assert(sizeof(Status) == 1);
  check_numbered_from(
      0, std::array{pending,      ok,        invalid_input,    too_large,    queue_full,
                    out_of_stock, shut_down, would_deadlock,   unsupported,  no_device,
                    no_resources, forked,    self_test_failed, device_error, bad_signature,
                    wrong_result, timed_out, no_pinned_memory, bad_tag,      cancelled});
}

TEST_CASE("verdicts keep their numbers") {
  using enum detail::wire::Verdict;
  check_numbered_from(
      1, std::array{welcome, malformed, wrong_version, not_admitted, full, no_resources});
}

TEST_CASE("reasons keep their numbers and their labels") {
  std::string labels;
  for (const std::string_view name : reason_names) labels.append(name).append(" ");
  INFO(labels);
  CHECK(labels.starts_with(
      "none disabled unsupported cannot_pause light_load starting overflow out_of_stock "
      "no_descriptor abandoned_jobs no_device forked no_memory self_test device_error "
      "wrong_result deadline shut_down "));
}

TEST_CASE("the counters keep their layout") {
  using Format = detail::CounterFormat;
  CHECK(std::string_view{Format::file_name} == "gbp-statistics");
  CHECK(Format::magic == 0x0274617473706267);
  CHECK(std::array{offsetof(Format::Header, pid), offsetof(Format::Header, operations),
                   offsetof(Format::Header, abandoned_jobs), sizeof(Format::Header),
                   sizeof(Format::Name)} == std::array<std::size_t, 5>{8, 16, 24, 64, 64});
  CHECK(std::array{offsetof(Format::Stripe, stock), offsetof(Format::Stripe, cpu),
                   sizeof(Format::Stripe), offsetof(Format::Histogram, sum)} ==
        std::array<std::size_t, 4>{8, 16, 256, 144});
  CHECK(std::array{offsetof(Format::Row, batch_items), offsetof(Format::Row, batch_microseconds),
                   offsetof(Format::Row, stocked), offsetof(Format::Row, health),
                   sizeof(Format::Row)} ==
        std::array<std::size_t, 5>{4096, 4248, 4400, 4408, 4416});
}

}  // namespace
}  // namespace gbp::test
