#pragma once

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>
#include <system_error>

namespace gbp::daemon {

// Interrupts the thread that made it, every millisecond while it is on.
//
// A client can send the daemon any descriptor, which the daemon must then close. Closing a TCP
// socket that has SO_LINGER set waits for as long as the sender chose, unless a signal interrupts
// it.
class InterruptTimer {
 public:
  // Throws std::system_error.
  InterruptTimer() {
    struct sigaction nothing{};
    nothing.sa_handler = [](int) {};  // NOLINT(cppcoreguidelines-pro-type-union-access)
    nothing.sa_flags = SA_RESTART;
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGURG;
    event._sigev_un._tid = ::gettid();  // NOLINT(cppcoreguidelines-pro-type-union-access)
    sigset_t urgent;
    ::sigemptyset(&urgent);
    ::sigaddset(&urgent, SIGURG);
    ::pthread_sigmask(SIG_UNBLOCK, &urgent, nullptr);
    if (::sigaction(SIGURG, &nothing, nullptr) != 0 ||
        ::timer_create(CLOCK_MONOTONIC, &event, &timer_) != 0) {
      throw std::system_error{errno, std::system_category(), "cannot make a timer"};
    }
  }
  InterruptTimer(const InterruptTimer&) = delete;
  InterruptTimer& operator=(const InterruptTimer&) = delete;
  ~InterruptTimer() { static_cast<void>(::timer_delete(timer_)); }

  void set_enabled(bool on) const noexcept {
    const timespec period{0, on ? 1'000'000 : 0};
    const itimerspec again_and_again{period, period};
    static_cast<void>(::timer_settime(timer_, 0, &again_and_again, nullptr));
  }

 private:
  timer_t timer_{};
};

}  // namespace gbp::daemon
