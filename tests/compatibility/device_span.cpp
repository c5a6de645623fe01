// cuda.cpp makes the calls.
#include <gbp/device_span.hpp>

#include <array>
#include <type_traits>

#include "check.hpp"

static_assert(gbp::DeviceSpan<int>{}.data() == nullptr && gbp::DeviceSpan<int>{}.size() == 0);
static_assert(!std::is_convertible_v<gbp::DeviceSpan<const int>, gbp::DeviceSpan<int>>);

int main() {
  std::array<std::uint8_t, 8> bytes{};
  const gbp::DeviceSpan all{bytes.data(), bytes.size()};
  const gbp::DeviceSpan<const std::uint8_t> read_only = all;
  CHECK(read_only.data() == bytes.data() && read_only.size() == 8);

  int stream = 0;
  const gbp::DeviceCall in_order{&stream, all, {bytes.data(), 4}};
  const gbp::DeviceCall by_name{.stream = &stream, .input = all, .output = {bytes.data(), 4}};
  for (const gbp::DeviceCall& call : {in_order, by_name}) {
    CHECK(call.stream == &stream && call.input.size() == 8 && call.output.size() == 4);
  }
  const gbp::DeviceCall plain;
  CHECK(plain.stream == nullptr && plain.input.size() == 0 && plain.output.size() == 0);
  return 0;
}
