#pragma once

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <thread>
#include <utility>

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

// Starts a named thread that leaves the program's signals to the program's threads. Throws
// std::system_error.
template <class Body>
std::thread start_thread(const char* name, Body body) {
  struct SignalsBlocked {
    sigset_t before{};
    SignalsBlocked() noexcept {
      sigset_t blocked;
      ::sigfillset(&blocked);
      for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) ::sigdelset(&blocked, fault);
      ::pthread_sigmask(SIG_BLOCK, &blocked, &before);
    }
    SignalsBlocked(const SignalsBlocked&) = delete;
    SignalsBlocked& operator=(const SignalsBlocked&) = delete;
    ~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &before, nullptr); }
  };
  const SignalsBlocked inherited_by_the_thread;
  return std::thread{[name, body = std::move(body)] {
    ::pthread_setname_np(::pthread_self(), name);
    cpu_set_t allowed;
    if (process_affinity(allowed)) ::sched_setaffinity(0, sizeof allowed, &allowed);
    body();
  }};
}

}  // namespace gbp::detail
