#pragma once

#include <memory>

#include "gbp/detail/engine/worker_pool.hpp"

namespace gbp::provider {

// A process ends with its last thread, so a program may end by calling pthread_exit in each of its
// own. gbp's threads and a GPU driver's would keep it alive, and deaf to signals, which they block.
// While this object lives, one of gbp's threads looks once a second, and ends the process as the C
// library would have if only those threads are left.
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
