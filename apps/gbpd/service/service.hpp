#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string_view>

#include "gbp/channel.hpp"
#include "gbp/options.hpp"
#include "service/backend_user.hpp"
#include "service/pending_command.hpp"

namespace gbp::daemon {

// What the back end decides about every service.
struct ServiceOptions {
  std::uint32_t max_batch = 16384;
  std::chrono::milliseconds deadline{0};
  std::uint32_t streams = Options{}.streams;
  std::uint32_t least_batch = 0;
  std::uint32_t batches_in_share = 2;
  // If not zero, the largest batch of a confined operation, which also gets only one worker. On a
  // CPU a new request waits for everything that was launched before it, so that must be little.
  std::uint32_t slow_batch = 0;
};

// What an operation decides about its own service.
struct ServiceTraits {
  std::string_view name;
  Priority priority = Priority::foreground;
  std::uint32_t largest_batch = UINT32_MAX;
  std::size_t slot_bytes = 1;     // the size of a queued request
  std::uint32_t arena_bytes = 0;  // the most that one request puts in the input arena
};

// The options of a dispatcher that `observer` is to count the work of.
Options dispatcher_options(const ServiceOptions& wanted, Priority priority,
                           Observer& observer) noexcept;

// Runs one kernel for all clients. OperationService adds the dispatcher.
//
// Each session submits from its own thread. So a dispatcher's limit on one thread's requests in
// flight is that client's share, and taking requests from the threads in turn is fair to clients.
class Service : public BackendUser {
 public:
  Service(const ServiceTraits& traits, const ServiceOptions& wanted) noexcept;

  const std::size_t request_size;  // the most of the daemon's own memory that one request takes
  const Options options;           // for the dispatcher

  // Submits items until the calling thread has used its share. Returns true if none is left.
  bool submit(PendingCommand& pending) noexcept;

  // The dispatcher's backend_cpu_time().
  [[nodiscard]] virtual std::chrono::nanoseconds item_cpu_time() const noexcept = 0;

 protected:
  // Reports the status of an item that has completed.
  void complete(PendingCommand& pending, std::uint32_t item, Status status) noexcept;

 private:
  // Submits items from `pending.next` on, until one is refused. May throw std::bad_alloc.
  virtual Status submit_items(PendingCommand& pending) = 0;
};

using Services = std::map<wire::KernelFormat, std::unique_ptr<Service>>;

}  // namespace gbp::daemon
