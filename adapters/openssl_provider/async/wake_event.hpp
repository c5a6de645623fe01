#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>

#include "gbp/detail/os/descriptor.hpp"
#include "process/descriptor_capacity.hpp"

namespace gbp::provider {

enum class WakeMode : std::uint8_t {
  by_worker,  // an eventfd, as a semaphore: each wake-up adds one, and each woken job takes one
  by_timer,   // a timerfd, which needs no thread here and no help from a daemon that may be dead
};

// The descriptor through which a wait context's jobs are woken. The program may close all of its
// descriptors and use their numbers again while the context lives, and these then do nothing.
class WakeEvent {
 public:
  // Null if the program has none to spare. Throws std::bad_alloc.
  static std::shared_ptr<const WakeEvent> make(WakeMode wake_mode,
                                               const DescriptorCapacity& capacity);

  explicit WakeEvent(detail::Descriptor descriptor);
  WakeEvent(const WakeEvent&) = delete;
  WakeEvent& operator=(const WakeEvent&) = delete;
  ~WakeEvent();

  [[nodiscard]] int number() const noexcept { return descriptor_.get(); }
  [[nodiscard]] bool is_open() const noexcept;

  // For WakeMode::by_worker.
  void add_one() const noexcept;
  void take_one() const noexcept;

  // For WakeMode::by_timer. Makes it unreadable, until `delay` has passed, which is under a second.
  // Zero means for good.
  void set_timer(std::chrono::nanoseconds delay) const noexcept;

 private:
  detail::Descriptor descriptor_;
  std::atomic<const WakeEvent*>& owner_;  // of its number
  bool is_marked_;
};

}  // namespace gbp::provider
