#include <gbp/result.hpp>

#include <concepts>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "check.hpp"

using gbp::Status;

static_assert(sizeof(Status) == 1);
static_assert(count_from_zero(Status::pending, Status::ok, Status::invalid_input, Status::too_large,
                              Status::queue_full, Status::out_of_stock, Status::shut_down,
                              Status::would_deadlock, Status::unsupported, Status::no_device,
                              Status::no_resources, Status::forked, Status::self_test_failed,
                              Status::device_error, Status::bad_signature, Status::wrong_result,
                              Status::timed_out, Status::no_pinned_memory, Status::bad_tag));
static_assert(gbp::describe(Status::bad_tag) != gbp::describe(Status::bad_signature));
static_assert(std::derived_from<gbp::Error, std::runtime_error>);

namespace {

gbp::Result<int> half_of(int number) {
  if (number % 2 != 0) return Status::invalid_input;
  return number / 2;
}

}  // namespace

int main() {
  gbp::Result<int> half = half_of(6);
  CHECK(half && half.status() == Status::ok && *half == 3);
  *half = 4;
  const gbp::Result<int> copy = half;
  half = half_of(7);
  CHECK(*copy == 4 && !half && half.status() == Status::invalid_input);
  CHECK(throws<gbp::Error>([&] { return *half; }));
  CHECK(gbp::Result<int>{Status::ok}.status() == Status::wrong_result);

  const std::string word = "four";
  const gbp::Result<std::string> copied = word;
  CHECK(copied->size() == 4);
  gbp::Result<std::unique_ptr<int>> owner = std::make_unique<int>(5);
  const auto moved = std::move(owner);
  CHECK(**moved == 5);

  const gbp::Error error{Status::timed_out};
  CHECK(error.status() == Status::timed_out);
  CHECK(std::string{error.what()}.find(describe(Status::timed_out)) != std::string::npos);
  return 0;
}
