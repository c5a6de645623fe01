#pragma once

#include <atomic>
#include <memory>

#include "gbp/detail/os/process.hpp"
#include "gbp/detail/runtime.hpp"

namespace gbp::detail {

// Remembers which process first entered a GPU driver. No driver survives fork, and calling one in a
// child can hang on a lock that the parent held.
class DriverClaim {
 public:
  constexpr DriverClaim() = default;
  DriverClaim(const DriverClaim&) = delete;
  DriverClaim& operator=(const DriverClaim&) = delete;
  ~DriverClaim() { delete first_.exchange(nullptr); }

  // Returns enter(), unless an ancestor has entered.
  template <class Enter>
  Outcome start(Enter enter) {
    const ProcessTag& first =
        publish_once(first_, [] { return std::make_unique<ProcessTag>(ProcessTag::current()); });
    if (!first.is_current()) {
      const char* absence = absence_;
      return absence != nullptr ? Outcome{Status::no_device, absence}
                                : Outcome{Status::forked, "open the device after fork, not before"};
    }
    const Outcome entered = enter();
    if (entered) found_ = true;
    absence_ = found_ ? nullptr : entered.message;
    return entered;
  }

 private:
  std::atomic<ProcessTag*> first_{nullptr};
  std::atomic<bool> found_{false};
  std::atomic<const char*> absence_{nullptr};  // why the first process found no device at all
};

}  // namespace gbp::detail
