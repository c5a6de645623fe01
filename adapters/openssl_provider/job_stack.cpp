#include "job_stack.hpp"

#include <openssl/async.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdint>

#include "gbp/base/ct.hpp"

#ifdef GBP_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace gbp::provider {

// OpenSSL does not say where a stack is. But a job begins with the ucontext_t that it was started
// with, in every version so far, and that is believed only if its stack holds this very call.
JobStack JobStack::current() noexcept {
  constexpr std::size_t largest = std::size_t{16} << 20;
  const auto* const context = reinterpret_cast<const ucontext_t*>(ASYNC_get_current_job());
  JobStack found;
  if (context == nullptr) return found;
  const stack_t& stack = context->uc_stack;
  const std::uintptr_t depth = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) -
                               reinterpret_cast<std::uintptr_t>(stack.ss_sp);
  if (depth < stack.ss_size && stack.ss_size <= largest) {
    found.bytes_ = {static_cast<std::byte*>(stack.ss_sp), stack.ss_size};
  }
  return found;
}

// The block stays allocated, because it is OpenSSL's to free, should a later version learn to.
void JobStack::give_back() const noexcept {
  if (bytes_.empty()) return;
#ifdef GBP_ADDRESS_SANITIZER
  __asan_unpoison_memory_region(bytes_.data(), bytes_.size());  // the gaps in its frames
#endif
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const std::size_t head = -reinterpret_cast<std::uintptr_t>(bytes_.data()) % page;
  const std::size_t whole = bytes_.size() < head ? 0 : (bytes_.size() - head) / page * page;
  // Pages that are given back read as zeros. Those that are locked in memory cannot be.
  if (whole == 0 || ::madvise(bytes_.data() + head, whole, MADV_DONTNEED) != 0) {
    detail::ct::wipe(bytes_.data(), bytes_.size());
    return;
  }
  detail::ct::wipe(bytes_.data(), head);
  detail::ct::wipe(bytes_.data() + head + whole, bytes_.size() - head - whole);
}

}  // namespace gbp::provider
