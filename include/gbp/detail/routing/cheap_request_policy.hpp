#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>

namespace gbp::detail {

// Decides whether a thread that offloads its costly requests should offload its cheap ones too.
//
// Waiting for an answer costs CPU time of its own, from 3 us in a tight loop to 60 us in a server
// that needs a descriptor and a timer for it. That can be more than an X25519 takes, and most of it
// is spent in the program, where gbp cannot time it. So the thread now and then tries the other way
// for a fifth of a second, and keeps to whichever got more done.
class CheapRequestPolicy {
 public:
  using Seconds = std::chrono::duration<double>;

  // Call for every request. Says whether to compute it inline although the thread is offloading.
  [[nodiscard]] bool keeps_inline(std::chrono::nanoseconds cost) noexcept {
    const bool is_cheap = cost < costliest_wait;
    (is_cheap ? has_cheap_ : has_costly_) = true;
    return is_cheap && was_mixed_ && prefers_inline_ != is_trying_;
  }

  // Call at the start of every epoch. With only one kind of request, there is nothing to decide.
  void begin_epoch() noexcept {
    was_mixed_ = has_cheap_ && has_costly_;
    has_cheap_ = has_costly_ = false;
  }

  // Call at the end of an epoch of offloading, with its requests' nominal cost and the time spent.
  void measure(Seconds work, Seconds spent) noexcept {
    if (!was_mixed_) return;
    work_ += work;
    spent_ += spent;
    if (spent_ < sample_length) return;
    const double rate = work_ / spent_;
    work_ = spent_ = {};
    if (!is_trying_) {
      usual_rate_ = rate;
      is_trying_ = samples_until_try_-- <= 0;
      return;
    }
    // The clearer the result, the longer until the next try, so that tries cost about half a
    // percent.
    const double difference = std::min(std::abs(rate / usual_rate_ - 1), 1.0);
    samples_until_try_ = fewest_between_tries + static_cast<int>(200 * difference);
    if (rate > usual_rate_) prefers_inline_ = !prefers_inline_;
    is_trying_ = false;
  }

  // Call when offloading as a whole has lost. The next trial of it then takes the other way.
  void lost() noexcept {
    if (was_mixed_ && !is_trying_) prefers_inline_ = !prefers_inline_;
    is_trying_ = false;
    work_ = spent_ = {};
  }

 private:
  static constexpr std::chrono::microseconds costliest_wait{65};
  static constexpr Seconds sample_length{0.2};
  // Also before the first, or a short burst of load would spend half of its time on a try.
  static constexpr int fewest_between_tries = 10;

  bool has_cheap_ = false;  // in this epoch
  bool has_costly_ = false;
  bool was_mixed_ = false;  // the previous epoch had both

  bool prefers_inline_ = false;
  bool is_trying_ = false;  // the other way
  int samples_until_try_ = fewest_between_tries;
  double usual_rate_ = 0;  // of the latest sample of the preferred way
  Seconds work_{};         // of this sample
  Seconds spent_{};
};

}  // namespace gbp::detail
