#pragma once

#include <cstddef>

#include "gbp/detail/os/process.hpp"
#include "gbp/detail/queue/completion_queue_impl.hpp"

namespace gbp {

// Brings completions to an event loop's own thread. Any number of dispatchers and submitting
// threads may share one.
//
// The destructor waits for the requests that name this queue, and runs their callbacks; calling it
// from one of them aborts the program. A forked child finds the queue empty, with a new descriptor.
class CompletionQueue {
 public:
  // Throws std::system_error if there is no descriptor to be had.
  CompletionQueue() { impl_.get(); }

  // Readable while there is something to drain. Poll it; do not read it.
  [[nodiscard]] int fd() { return impl_.get().fd(); }

  // Runs the callbacks of the requests that have completed so far, without waiting for more.
  // Returns how many requests ended, abandoned ones included.
  std::size_t drain() { return impl_.get().drain(); }

 private:
  friend detail::CompletionQueueImpl& impl_of(CompletionQueue& queue) { return queue.impl_.get(); }

  detail::PerProcess<detail::CompletionQueueImpl> impl_;
};

}  // namespace gbp
