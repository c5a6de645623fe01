#include "process/memory_room.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <cstddef>
#include <cstdint>

namespace gbp::provider {
namespace {

constexpr std::uintptr_t stack_for_a_request = std::uintptr_t{28} << 10;
// The C library reserves 64 MiB of addresses for each thread's heap, and there may be two threads
// for each core.
constexpr std::size_t room_for_threads = std::size_t{4} << 30;

// Returns the lowest address of the calling thread's stack, or 1 if that cannot be found.
[[gnu::noinline]] std::uintptr_t find_end_of_stack() noexcept {
  pthread_attr_t attributes;
  if (::pthread_getattr_np(::pthread_self(), &attributes) != 0) return 1;
  void* lowest = nullptr;
  std::size_t size = 0;
  ::pthread_attr_getstack(&attributes, &lowest, &size);
  ::pthread_attr_destroy(&attributes);
  return reinterpret_cast<std::uintptr_t>(lowest);
}

}  // namespace

// Whether the caller has enough stack left for a request. An asynchronous job always passes, as its
// stack lies far from the thread's. That is right, since a job's 32 KiB are known to be enough.
bool has_stack_for_a_request() noexcept {
  static constinit thread_local std::uintptr_t end = 0;
  if (end == 0) end = find_end_of_stack();
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - end >= stack_for_a_request;
}

// This tries a mapping without pages, which costs nothing. It counts against the limit on address
// space, and after mlockall against the limit on locked memory, so the kernel checks both.
bool has_memory_for_threads() noexcept {
  if (rlimit data{}; ::getrlimit(RLIMIT_DATA, &data) == 0 && data.rlim_cur < room_for_threads / 4) {
    return false;
  }
  void* const room = ::mmap(nullptr, room_for_threads, PROT_NONE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return room != MAP_FAILED && ::munmap(room, room_for_threads) == 0;
}

}  // namespace gbp::provider
