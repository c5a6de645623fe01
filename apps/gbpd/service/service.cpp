#include "service/service.hpp"

#include <algorithm>
#include <new>

#include "gbp/detail/os/wipe_stack.hpp"

namespace gbp::daemon {
namespace {

// The most of the daemon's own memory that one client's requests for one kernel may take.
constexpr std::size_t share_bytes = std::size_t{16} << 20;

Options options_for(const ServiceTraits& traits, const ServiceOptions& wanted, Service& service) {
  Options options = dispatcher_options(wanted, traits.priority, service);
  options.max_batch = std::min(options.max_batch, traits.largest_batch);
  // Each command has its own copy of a key, so a batch may hold many copies.
  options.arena_bytes = std::max(1U << 20, 64 * traits.arena_bytes);
  const auto fitting = static_cast<std::uint32_t>(share_bytes / service.request_size);
  options.max_in_flight = std::min(wanted.batches_in_share * options.max_batch, fitting);
  return options;
}

}  // namespace

Options dispatcher_options(const ServiceOptions& wanted, Priority priority,
                           Observer& observer) noexcept {
  Options options{.max_batch = wanted.max_batch,
                  .streams = wanted.streams,
                  .spin = false,
                  .deadline = wanted.deadline,
                  .observer = &observer,
                  .least_batch = wanted.least_batch};
  if (priority == Priority::confined && wanted.slow_batch != 0) {
    options.max_batch = std::min(options.max_batch, wanted.slow_batch);
    options.workers = 1;
  }
  return options;
}

Service::Service(const ServiceTraits& traits, const ServiceOptions& wanted) noexcept
    : BackendUser{traits.name},
      request_size{traits.slot_bytes + traits.arena_bytes},
      options{options_for(traits, wanted, *this)} {}

bool Service::submit(PendingCommand& pending) noexcept {
  Status status = Status::ok;
  detail::with_stack_wipe([&] {
    try {
      status = submit_items(pending);
    } catch (const std::bad_alloc&) {
      status = Status::no_resources;
    }
  });
  // Requests on a stuck worker have failed, but still fill the client's share. Do not wait for
  // them.
  if (status == Status::queue_full && health == Status::timed_out) status = Status::timed_out;
  if (status != Status::ok && status != Status::queue_full) pending.end_rest(status);
  return status != Status::queue_full;
}

void Service::complete(PendingCommand& pending, std::uint32_t item, Status status) noexcept {
  if (status == Status::wrong_result) ++wrong_results;
  // A request that is late on a healthy device has only stood in a long queue.
  const bool is_load = status == Status::timed_out && health == Status::ok;
  pending.end_item(item, is_load ? Status::queue_full : status);
}

}  // namespace gbp::daemon
