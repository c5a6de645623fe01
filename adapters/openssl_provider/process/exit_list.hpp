#pragma once

#include <functional>

namespace gbp::provider {

// Stops back-end work when the process exits, before the GPU runtime's own exit handlers dismantle
// it. Provider teardown is no help: it comes too late, or never. A forked child's list starts
// empty.
class ExitList {
 public:
  static void add(const void* owner, std::function<void()> stop);
  static void remove(const void* owner) noexcept;

  // For what cannot be freed, as its device is stuck or gone. It stays reachable, for leak
  // checkers.
  static void leak(void* object) noexcept;

  // Exit handlers run newest first, so ours is registered again after the runtime's.
  static void driver_may_have_started() noexcept;
};

}  // namespace gbp::provider
