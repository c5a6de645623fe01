#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "gbp/detail/os/clock.hpp"

namespace gbp::detail {

// A word of pinned memory to which a card stores a batch's number when that batch has ended.
//
// Reading it takes no call into the driver, so a worker that polls does not delay the workers that
// launch. But only the driver can tell of a failure, so its user asks that once the word is late.
class CompletionWord {
 public:
  explicit CompletionWord(std::byte* address) noexcept
      : word_{*reinterpret_cast<std::uint32_t*>(address)} {}

  // Returns the value that the card must store, which is not the one that the word has now.
  std::uint32_t await() noexcept {
    late_at_ = Clock::now() + longest_wait;
    return ++number_;
  }
  void forget() noexcept { late_at_ = never; }

  [[nodiscard]] bool is_stored() const noexcept {
    return late_at_ != never && word_.load(std::memory_order_acquire) == number_;
  }
  [[nodiscard]] bool is_late() const noexcept { return Clock::now() >= late_at_; }

 private:
  static constexpr std::chrono::milliseconds longest_wait{1};

  std::atomic_ref<std::uint32_t> word_;
  std::uint32_t number_ = 0;
  Clock::time_point late_at_ = never;
};

}  // namespace gbp::detail
