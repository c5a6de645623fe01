#pragma once

#include <atomic>
#include <cstdint>

namespace gbp::detail {

// Saves up increments of a shared counter, so that a run of them moves its cache line once. The
// counter must outlive this object.
class DeferredCounter {
 public:
  DeferredCounter() = default;
  DeferredCounter(const DeferredCounter&) = delete;
  DeferredCounter& operator=(const DeferredCounter&) = delete;
  ~DeferredCounter() { flush(); }

  void increment(std::atomic<std::uint32_t>& counter) noexcept {
    if (&counter != counter_ || saved_ == longest_run) flush();
    counter_ = &counter;
    ++saved_;
  }

 private:
  static constexpr std::uint32_t longest_run = 64;

  void flush() noexcept {
    if (saved_ != 0) counter_->fetch_add(saved_, std::memory_order_release);
    saved_ = 0;
  }

  std::atomic<std::uint32_t>* counter_ = nullptr;
  std::uint32_t saved_ = 0;
};

}  // namespace gbp::detail
