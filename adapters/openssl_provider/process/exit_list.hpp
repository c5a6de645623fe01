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

  // Keeps an object that cannot be freed, because its device is stuck or gone, reachable for leak
  // checkers.
  static void leak(void* object) noexcept;

  // Registers gbp's exit handler again. Handlers run newest first, and it must precede the
  // runtime's.
  static void driver_may_have_started() noexcept;
};

}  // namespace gbp::provider
