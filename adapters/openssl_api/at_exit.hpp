// OpenSSL frees its state while the process exits, and that may be before a program's global
// objects are destroyed. gbp's threads must have left OpenSSL by then.
#pragma once

#include <functional>

namespace gbp::openssl::detail {

// While it lives, `close` is called if the process exits, before OpenSSL frees its state.
class ClosedAtExit {
 public:
  // Throws std::bad_alloc.
  explicit ClosedAtExit(std::function<void()> close);
  ClosedAtExit(const ClosedAtExit&) = delete;
  ClosedAtExit& operator=(const ClosedAtExit&) = delete;
  ~ClosedAtExit();

 private:
  friend class ExitHandler;
  std::function<void()> close_;
};

// While it lives and is true, the exit waits. Once the exit has begun, a new one is false.
class ExitDelay {
 public:
  ExitDelay() noexcept;
  ExitDelay(const ExitDelay&) = delete;
  ExitDelay& operator=(const ExitDelay&) = delete;
  ~ExitDelay();

  explicit operator bool() const noexcept { return is_in_time_; }

 private:
  bool is_in_time_;
};

}  // namespace gbp::openssl::detail
