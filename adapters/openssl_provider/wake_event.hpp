#pragma once

#include <memory>

#include "gbp/detail/descriptor.hpp"

namespace gbp::provider {

// An eventfd through which to wake a wait context's jobs, or null if there is no descriptor to be
// had. It is a semaphore: each wake-up adds one, and each woken job takes one.
std::shared_ptr<const detail::Descriptor> make_wake_event();

}  // namespace gbp::provider
