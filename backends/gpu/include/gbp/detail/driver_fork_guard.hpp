#pragma once

#include <atomic>
#include <memory>

#include "gbp/detail/os/process.hpp"
#include "gbp/detail/runtime.hpp"

namespace gbp::detail {

// Remembers which process first entered a GPU driver. No driver survives fork, and calling one in a
// child can hang on a lock that the parent held.
class DriverForkGuard {
 public:
  constexpr DriverForkGuard() = default;
  DriverForkGuard(const DriverForkGuard&) = delete;
  DriverForkGuard& operator=(const DriverForkGuard&) = delete;
  ~DriverForkGuard() { delete first_.exchange(nullptr); }

  // Returns enter(), unless an ancestor of this process has entered the driver. The status is then
  // `forked`, or `no_device` if that ancestor never found a card.
  template <class Enter>
  Outcome start(Enter enter) {
    const ProcessTag& first =
        publish_once(first_, [] { return std::make_unique<ProcessTag>(ProcessTag::current()); });
    if (!first.is_current()) {
      const char* message = no_device_message_;
      return message != nullptr ? Outcome{Status::no_device, message}
                                : Outcome{Status::forked, "open the device after fork, not before"};
    }
    const Outcome entered = enter();
    if (entered) found_ = true;
    no_device_message_ = found_ ? nullptr : entered.message;
    return entered;
  }

 private:
  std::atomic<ProcessTag*> first_{nullptr};
  std::atomic<bool> found_{false};
  std::atomic<const char*> no_device_message_{nullptr};  // why the first process found no card
};

}  // namespace gbp::detail
