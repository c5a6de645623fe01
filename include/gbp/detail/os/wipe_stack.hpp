#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gbp/base/ct.hpp"

namespace gbp::detail {

// Zeroes `Depth` bytes below the caller's frame. It is exempt from AddressSanitizer, whose guard
// zones would leave gaps in the wipe.
template <std::size_t Depth>
#if __has_attribute(zero_call_used_regs) && defined(__x86_64__)
__attribute__((zero_call_used_regs("all")))
#endif
__attribute__((noinline, no_sanitize_address)) inline void
wipe_stack() noexcept {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): wiped, in a way that is not optimised out
  std::array<std::byte, Depth> below;
  // The library's memset starts sooner than `rep stos`.
  ct::wipe(below.data(), ct::barrier(std::uint32_t{Depth}));
}

template <class Body>
// NOLINTNEXTLINE(bugprone-exception-escape): a body must not throw
__attribute__((noinline)) void call_in_own_frame(Body& body) noexcept {
  body();
}

// Runs `body`, and then overwrites the stack and scratch registers that it used. Compilers leave
// copies of secrets there, and a thread's stack is neither wiped on fork nor left out of core
// dumps. `Depth` must cover the body's frames, and fit the thread's stack.
template <std::size_t Depth = std::size_t{16} * 1024, class Body>
void with_stack_wipe(Body body) noexcept {
  call_in_own_frame(body);
#if defined(__OPTIMIZE__) && !defined(GBP_ADDRESS_SANITIZER)
  wipe_stack<Depth>();
#else
  wipe_stack<Depth + 4096>();  // frames are larger
#endif
}

}  // namespace gbp::detail
