#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "gbp/detail/descriptor.hpp"

namespace gbp::provider {

enum class Waking : std::uint8_t {
  by_worker,  // an eventfd, as a semaphore: each wake-up adds one, and each woken job takes one
  by_timer,   // a timerfd, which needs no thread here and no help from a daemon that may be dead
};

// The descriptor through which to wake a wait context's jobs, or null if there is none to be had.
std::shared_ptr<const detail::Descriptor> make_wake_event(Waking waking);

// Makes it unreadable, until `delay` has passed, which is under a second. Zero means for good.
void set_timer(const detail::Descriptor& timer, std::chrono::nanoseconds delay) noexcept;

}  // namespace gbp::provider
