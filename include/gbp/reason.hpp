#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "gbp/base/status.hpp"

namespace gbp {

// Why a request runs on the CPU. New reasons are added at the end.
enum class Reason : std::uint8_t {
  none,
  disabled,        // a setting says so
  unsupported,     // the back end does not take requests of this shape
  cannot_pause,    // the caller could not do anything else meanwhile
  light_load,      // the thread gets more done by itself
  starting,        // the back end is not open yet
  overflow,        // it is full
  out_of_stock,    // a refill is under way
  no_descriptor,   // there is none to wake the caller with
  abandoned_jobs,  // too many callers never came back for their answers
  no_device,
  forked,
  no_memory,
  self_test,
  device_error,
  wrong_result,
  deadline,
  shut_down,
};

// By value, as `gbp stats` prints them.
inline constexpr auto reason_names = std::to_array<std::string_view>(
    {"none", "disabled", "unsupported", "cannot_pause", "light_load", "starting", "overflow",
     "out_of_stock", "no_descriptor", "abandoned_jobs", "no_device", "forked", "no_memory",
     "self_test", "device_error", "wrong_result", "deadline", "shut_down"});
static_assert(reason_names.size() == static_cast<std::size_t>(Reason::shut_down) + 1);

constexpr std::string_view name_of(Reason reason) noexcept {
  const auto index = static_cast<std::size_t>(reason);
  return index < reason_names.size() ? reason_names[index] : "unknown";
}

// For a request that ended with this status, or a dispatcher that has this health. `none` if the
// CPU would give the same answer.
constexpr Reason reason_for(Status status) noexcept {
  switch (status) {
    case Status::ok:
    case Status::invalid_input:
    case Status::bad_signature:
    case Status::bad_tag: return Reason::none;
    case Status::pending: return Reason::starting;
    case Status::unsupported:
    case Status::too_large: return Reason::unsupported;
    case Status::queue_full: return Reason::overflow;
    case Status::out_of_stock: return Reason::out_of_stock;
    case Status::shut_down:
    case Status::cancelled: return Reason::shut_down;
    case Status::would_deadlock: return Reason::cannot_pause;
    case Status::no_device: return Reason::no_device;
    case Status::no_resources:
    case Status::no_pinned_memory: return Reason::no_memory;
    case Status::forked: return Reason::forked;
    case Status::self_test_failed: return Reason::self_test;
    case Status::device_error: return Reason::device_error;
    case Status::wrong_result: return Reason::wrong_result;
    case Status::timed_out: return Reason::deadline;
  }
  return Reason::device_error;
}

}  // namespace gbp
