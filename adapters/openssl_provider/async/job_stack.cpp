#include "async/job_stack.hpp"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/base/ct.hpp"

#ifdef GBP_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace gbp::provider {
namespace {

// OpenSSL does not say where a job's stack is. In every version so far, a job begins with the
// ucontext_t that it was started with. gbp trusts that only if the stack it names holds `frame`.
std::span<std::byte> stack_of(const ASYNC_JOB* job, const void* frame) noexcept {
  constexpr std::size_t largest = std::size_t{16} << 20;
  if (job == nullptr) return {};
  const stack_t& stack = reinterpret_cast<const ucontext_t*>(job)->uc_stack;
  const std::uintptr_t depth =
      reinterpret_cast<std::uintptr_t>(frame) - reinterpret_cast<std::uintptr_t>(stack.ss_sp);
  if (depth >= stack.ss_size || stack.ss_size > largest) return {};
  return {static_cast<std::byte*>(stack.ss_sp), stack.ss_size};
}

}  // namespace

// The block stays allocated, because a later version of OpenSSL may learn to free it.
void JobStack::release() const noexcept {
  const std::span<std::byte> bytes = stack_of(job_, frame_);
  if (bytes.empty()) return;
#ifdef GBP_ADDRESS_SANITIZER
  // The sanitizer poisons gaps in frames.
  __asan_unpoison_memory_region(bytes.data(), bytes.size());
#endif
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const std::size_t head = -reinterpret_cast<std::uintptr_t>(bytes.data()) % page;
  const std::size_t whole = bytes.size() < head ? 0 : (bytes.size() - head) / page * page;
  // Pages that are returned read as zeros, so they need no wiping. Locked pages cannot be returned.
  if (whole == 0 || ::madvise(bytes.data() + head, whole, MADV_DONTNEED) != 0) {
    detail::ct::wipe(bytes.data(), bytes.size());
    return;
  }
  detail::ct::wipe(bytes.data(), head);
  detail::ct::wipe(bytes.data() + head + whole, bytes.size() - head - whole);
}

}  // namespace gbp::provider
