// Helpers that inspect an asynchronous job's stack.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "evp.hpp"

namespace gbp::test {

// Runs the body until it pauses, abandons it, and returns what that leaves on the job's stack.
[[gnu::no_sanitize_address]] inline evp::Blob stack_left_by(const std::function<void()>& body) {
  const volatile std::uint8_t* top = nullptr;
  CHECK(Job{[&] {
          top = static_cast<std::uint8_t*>(__builtin_frame_address(0));
          body();
        }}.run());
  evp::Blob stack(24U << 10);  // of 32 KiB
  for (std::size_t i = 0; i < stack.size(); ++i) stack[i] = (top - stack.size())[i];
  return stack;
}

// Looks for the bytes in either order.
inline bool holds(const evp::Blob& memory, evp::Blob secret) {
  if (!std::ranges::search(memory, secret).empty()) return true;
  std::ranges::reverse(secret);
  return !std::ranges::search(memory, secret).empty();
}

}  // namespace gbp::test
