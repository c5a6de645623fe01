#pragma once

#include <cstdint>
#include <string_view>

namespace gbp {

// How an item, a batch or a request ended. Zero is not `ok`, so that wiped or never-written memory
// cannot pass for a result.
enum class Status : std::uint8_t {
  pending = 0,
  ok = 1,
  invalid_input = 2,
  too_large = 3,
  queue_full = 4,
  out_of_stock = 5,
  shut_down = 6,
  would_deadlock = 7,
  unsupported = 8,
  no_device = 9,
  no_resources = 10,
  forked = 11,
  self_test_failed = 12,
  device_error = 13,
  bad_signature = 14,
  wrong_result = 15,
  timed_out = 16,
  no_pinned_memory = 17,
  bad_tag = 18,
  cancelled = 19,
};

constexpr std::string_view describe(Status status) noexcept {
  switch (status) {
    case Status::pending: return "not finished";
    case Status::ok: return "ok";
    case Status::invalid_input: return "invalid input";
    case Status::too_large: return "the request is over the size limit";
    case Status::queue_full: return "too many requests are in flight";
    case Status::out_of_stock: return "nothing precomputed is in stock";
    case Status::shut_down: return "the dispatcher is closed";
    case Status::would_deadlock: return "a worker thread made a blocking call";
    case Status::unsupported: return "the back end does not run this kernel";
    case Status::no_device: return "no usable device";
    case Status::no_resources: return "out of memory, threads, descriptors or randomness";
    case Status::forked: return "the device was opened before fork, so this process cannot use it";
    case Status::self_test_failed: return "the back end failed its known-answer test";
    case Status::device_error: return "the device failed";
    case Status::bad_signature: return "the signature does not verify";
    case Status::wrong_result: return "a result failed its check, and was withheld";
    case Status::timed_out: return "the back end missed its deadline";
    case Status::no_pinned_memory: return "cannot pin memory for the device";
    case Status::bad_tag: return "the authentication tag does not match";
    case Status::cancelled: return "the request was cancelled";
  }
  return "unknown status";
}

}  // namespace gbp
