#pragma once

#include <cstdint>

#include "gbp/detail/os/process.hpp"
#include "gbp/detail/queue/completion.hpp"

namespace gbp {

namespace detail {
class DispatcherCore;
}

// Names a submitted request, for giving up on it. Dropping a ticket does nothing.
class Ticket {
 public:
  // Names no request.
  Ticket() = default;

  // Keeps the callback from beginning. If it has begun, waits for it to finish. A caller that is
  // itself inside a callback does not wait, because two callbacks could wait for each other: it is
  // told `while_running`. The result is wiped, and the callback destroyed, when the request would
  // have completed.
  //
  // Call it from any thread and any number of times, while the dispatcher exists or the request
  // sits in a CompletionQueue. In a forked child it does nothing.
  Abandoned abandon() const noexcept {
    return process_.is_current() ? request_->abandon(use_) : Abandoned::already_over;
  }

  // Whether the callback is yet to begin. It may be called whenever abandon() may.
  [[nodiscard]] bool is_waiting() const noexcept {
    return process_.is_current() && request_->is_waiting(use_);
  }

 private:
  friend class detail::DispatcherCore;

  Ticket(detail::Completion& request, std::uint64_t use, detail::ProcessTag process) noexcept
      : request_{&request}, use_{use}, process_{process} {}

  detail::Completion* request_ = nullptr;
  std::uint64_t use_ = 0;
  detail::ProcessTag process_;
};

}  // namespace gbp
