#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>

#include "gbp/detail/os/descriptor.hpp"
#include "process/descriptor_capacity.hpp"

namespace gbp::provider {

// What wakes a paused job.
enum class WakeMode : std::uint8_t {
  by_worker,  // An eventfd, as a semaphore: each wake-up adds one, and each woken job takes one.
  by_timer,   // A timerfd, which needs no thread here and no help from a daemon that may be dead.
  by_event_loop,  // The context's callback, from a server that polls for answers: see event_loop.h.
};

// The descriptor through which a wait context's jobs are woken. The program may close it and reuse
// its number while the context lives. The members then do nothing, so that they harm no other file.
class WakeEvent {
 public:
  // Returns null if the program has no descriptor to spare. Throws std::bad_alloc.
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

  // For WakeMode::by_timer. Makes the descriptor unreadable until `delay` has passed, which must be
  // under a second. A delay of zero leaves it unreadable.
  void set_timer(std::chrono::nanoseconds delay) const noexcept;

 private:
  detail::Descriptor descriptor_;
  std::atomic<const WakeEvent*>& owner_;  // The latest event that has this number.
  bool is_marked_;
};

}  // namespace gbp::provider
