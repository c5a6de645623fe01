#pragma once

#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <system_error>
#include <thread>
#include <utility>

#include "gbp/detail/os/blocked_signals.hpp"
#include "gbp/detail/os/no_cancellation.hpp"
#include "gbp/detail/os/process.hpp"

namespace gbp::detail {

// The cores of the calling thread and of the main thread together, as either may be pinned to one.
inline bool process_affinity(cpu_set_t& allowed) noexcept {
  cpu_set_t own;
  if (::sched_getaffinity(0, sizeof own, &own) != 0) return false;
  if (::sched_getaffinity(::getpid(), sizeof allowed, &allowed) != 0) CPU_ZERO(&allowed);
  CPU_OR(&allowed, &allowed, &own);
  return true;
}

inline unsigned usable_cores() noexcept {
  cpu_set_t allowed;
  if (process_affinity(allowed)) return static_cast<unsigned>(CPU_COUNT(&allowed));
  const unsigned all = std::thread::hardware_concurrency();
  return all == 0 ? 1 : all;
}

// A new thread inherits the cores of the one that started it, which may be pinned to one. A seccomp
// filter may answer the call that undoes this by killing the process, as systemd's
// SystemCallFilter=~@resources does, so under any filter the thread stays where it is.
inline void use_all_cores_of_process() noexcept {
  cpu_set_t own;
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof own, &own) == 0 && process_affinity(allowed) &&
      !CPU_EQUAL(&own, &allowed) && ::prctl(PR_GET_SECCOMP) == 0) {
    ::sched_setaffinity(0, sizeof allowed, &allowed);
  }
}

// The size of the program's thread-local variables, which are carved out of each thread's stack.
inline std::size_t thread_local_bytes() noexcept {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number
  const auto* const first = reinterpret_cast<const ElfW(Phdr)*>(::getauxval(AT_PHDR));
  for (const auto& segment : std::span{first, ::getauxval(AT_PHNUM)}) {
    if (segment.p_type == PT_TLS) return segment.p_memsz;
  }
  return 0;
}

// A named thread that leaves the program's signals to the program's threads. Unlike std::thread it
// has a stack of a known size: the default follows `ulimit -s`, which may be too small for a kernel
// or a driver, or so large that locking it costs gigabytes.
class Thread {
 public:
  static constexpr std::size_t usual_stack = std::size_t{2} << 20;

  Thread() = default;

  // Throws std::system_error and std::bad_alloc.
  template <class Body>
  Thread(const char* name, Body body, std::size_t stack = usual_stack) {
    struct Start {
      const char* name;
      Body body;
      std::atomic<unsigned>* count;
    };
    const auto run = [](void* erased) -> void* {
      const std::unique_ptr<Start> start{static_cast<Start*>(erased)};
      ::pthread_setname_np(::pthread_self(), start->name);
      use_all_cores_of_process();
      ++*start->count;
      start->body();
      --*start->count;
      return nullptr;
    };
    auto start = std::unique_ptr<Start>{
        new Start{name, std::move(body), &process_wide<Count>().get().threads}};
    const BlockedSignals inherited_by_the_thread;
    pthread_attr_t attributes;
    ::pthread_attr_init(&attributes);
    ::pthread_attr_setstacksize(&attributes, stack + thread_local_bytes());
    pthread_t handle{};
    const int error = ::pthread_create(&handle, &attributes, run, start.get());
    ::pthread_attr_destroy(&attributes);
    if (error != 0)
      throw std::system_error{error, std::generic_category(), "cannot start a thread"};
    static_cast<void>(start.release());  // the thread owns it now
    handle_ = handle;
  }

  Thread(Thread&& other) noexcept : handle_{std::exchange(other.handle_, std::nullopt)} {}
  Thread& operator=(Thread&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread() { join(); }

  // How many are inside their bodies now, in this process.
  static unsigned running() noexcept {
    const Count* const count = process_wide<Count>().find();
    return count == nullptr ? 0 : count->threads.load();
  }

  // Does nothing if there is no thread.
  void join() noexcept {
    if (!handle_) return;
    const NoCancellation no_cancellation;
    ::pthread_join(*handle_, nullptr);
    handle_.reset();
  }

 private:
  struct Count {
    std::atomic<unsigned> threads{0};
  };

  std::optional<pthread_t> handle_;
};

}  // namespace gbp::detail
