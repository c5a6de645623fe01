#pragma once

#include <algorithm>
#include <cstddef>
#include <new>
#include <vector>

#include "gbp/detail/os/clock.hpp"

namespace gbp::detail {

// How many requests one thread may have on one back end. Without a limit, a slow back end would
// take all of the thread's work and leave its core idle. As in TCP, the limit doubles with each
// round of timely answers, and drops by a quarter when the oldest request is late.
//
// `Request` is a Ticket, or anything else that has is_waiting().
template <class Request>
class Window {
 public:
  // There is always room for `least`.
  explicit Window(Clock::duration late_after, std::size_t least = 0) noexcept
      : late_after_{late_after}, least_{least} {}

  [[nodiscard]] bool has_room(Clock::time_point now) noexcept {
    for (; size() != 0 && !oldest().request.is_waiting(); ++first_) {
      if (oldest().sent > shrunk_ && limit_ < 2 * peak_) ++limit_;
    }
    if (size() < least_) return true;
    if (size() != 0 && now - oldest().sent > late_after_) {
      if (oldest().sent > shrunk_) {
        limit_ = peak_ = std::max<std::size_t>(std::min(limit_, size()) * 3 / 4, 1);
        shrunk_ = now;
      }
      return false;
    }
    return size() < limit_;
  }

  [[nodiscard]] std::size_t size() const noexcept { return sent_.size() - first_; }

  // The request is already on its way. So if there is no memory to note it, it goes uncounted.
  void add(const Request& request, Clock::time_point now) noexcept try {
    if (sent_.size() == sent_.capacity()) {
      sent_.erase(sent_.begin(), sent_.begin() + static_cast<std::ptrdiff_t>(first_));
      first_ = 0;
      sent_.reserve(2 * sent_.size() + 16);
    }
    sent_.push_back({request, now});
    peak_ = std::max(peak_, size());
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): as said above
  }

 private:
  struct Sent {
    Request request;
    Clock::time_point sent;
  };

  [[nodiscard]] const Sent& oldest() const noexcept { return sent_[first_]; }

  Clock::duration late_after_;
  std::size_t least_;
  std::vector<Sent> sent_;  // oldest first, from first_ on
  std::size_t first_ = 0;
  std::size_t limit_ = 8;
  std::size_t peak_ = 0;  // the most in flight; the limit grows to at most twice this
  Clock::time_point shrunk_ = at_once;
};

}  // namespace gbp::detail
