#pragma once

#include <memory>

#include "gbp/detail/engine/worker_pool.hpp"

namespace gbp::provider {

// Ends the process when only gbp's and the driver's threads are left, and checks that once a
// second. A process ends with its last thread, so a program may finish by calling pthread_exit in
// each of its own. Those other threads would keep it alive, and deaf to signals, because they block
// them.
class LastThreadWatch {
 public:
  // Throws std::bad_alloc.
  LastThreadWatch();
  LastThreadWatch(const LastThreadWatch&) = delete;
  LastThreadWatch& operator=(const LastThreadWatch&) = delete;
  ~LastThreadWatch();

 private:
  const std::shared_ptr<detail::WorkerPool> pool_;
  const std::shared_ptr<detail::Task> task_;
};

}  // namespace gbp::provider
