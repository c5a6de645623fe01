// Services that pass each client's items on to an ordinary dispatcher, which batches them.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "gbp/detail/os/wipe_stack.hpp"
#include "gbp/dispatcher.hpp"
#include "service/record_readers.hpp"
#include "service/service.hpp"

namespace gbp::daemon {

// A batch takes as long as its slowest item, so those that may be very slow get batches of their
// own.
template <class R>
struct LongRequestsOf {};

template <class R>
  requires requires { &R::is_long; }
struct LongRequestsOf<R> {
  static constexpr std::uint32_t long_arena_bytes = 1U << 20;
  static bool is_long(const typename R::Request& request) noexcept { return R::is_long(request); }
};

// The kernel of `Op`, from record to record. Clients draw their own randomness and keep their own
// stock, so nothing is ever held here that two of them could get.
template <class Op>
struct RecordOperation : LongRequestsOf<Reader<detail::KernelOf<Op>>> {
  static constexpr Dependency dependency = Dependency::full;
  static constexpr Arenas arenas = detail::arenas_of<Op>();
  static constexpr Priority priority = detail::priority_of<Op>();
  using Kernel = detail::KernelOf<Op>;
  using Request = typename Reader<Kernel>::Request;
  using Response = typename Kernel::Out;
  using SelfTest = typename Op::SelfTest;
  using UncheckedKeys = void;

  static_assert(arenas == (Reader<Kernel>::most_bytes == 0 ? Arenas::none : Arenas::input),
                "a kernel whose record has slices needs a Reader that checks them");

  static Status pack(const Request& request, typename Kernel::In& in, Packer& packer) noexcept {
    Reader<Kernel>::pack(request, in, packer);
    return Status::ok;
  }
};

struct ServiceOptions {
  std::uint32_t max_batch = 16384;
  std::chrono::milliseconds deadline{0};
  std::uint32_t streams = Options{}.streams;
  std::uint32_t batches_in_share = 2;
  // Zero, or the largest batch of a slow operation, of which one worker then launches all. On a CPU
  // a new request waits for everything that was launched before it, so that must be little.
  std::uint32_t slow_batch = 0;
};

// Each client's session has a thread of its own. So the dispatcher's limit on one thread's requests
// in flight is that client's share, and taking requests from the threads in turn is fair to
// clients.
template <class Op, class B>
class OperationService final : public Service {
  using K = detail::KernelOf<Op>;
  using Out = typename K::Out;
  using Request = typename Reader<K>::Request;

 public:
  OperationService(B& backend, const ServiceOptions& options)
      : Service{Op::name, sizeof(typename K::In), sizeof(Out)},
        dispatcher_{backend, dispatcher_options(options, *this)} {
    request_size = bytes_for_request;
    share = dispatcher_options(options, *this).max_in_flight;
  }

  Status prepare() noexcept override try {
    return dispatcher_.prepare();
  } catch (const std::bad_alloc&) {
    return Status::no_resources;
  }

  bool submit(PendingCommand& pending) noexcept override {
    Status status = Status::ok;
    detail::with_stack_wipe([&] { status = submit_items(pending); });
    // The requests of a stuck worker have failed, but keep their places in the client's share.
    if (status == Status::queue_full && health == Status::timed_out) status = Status::timed_out;
    if (status != Status::ok && status != Status::queue_full) pending.end_rest(status);
    return status != Status::queue_full;
  }

  void flush() noexcept override { dispatcher_.advance(); }

  bool shut_down(Clock::time_point limit) noexcept override { return dispatcher_.shut_down(limit); }

 private:
  // Of the daemon's own memory, for one client's requests of this operation.
  static constexpr std::size_t share_bytes = std::size_t{16} << 20;
  static constexpr std::size_t bytes_for_request =
      sizeof(detail::SlotFor<RecordOperation<Op>>) + Reader<K>::most_bytes;

  static Options dispatcher_options(const ServiceOptions& wanted, Observer& observer) {
    Options options{.max_batch = wanted.max_batch,
                    .streams = wanted.streams,
                    .spin = false,
                    .deadline = wanted.deadline,
                    .observer = &observer};
    if constexpr (requires { Op::largest_batch; }) {
      options.max_batch = std::min(options.max_batch, Op::largest_batch);
    }
    // Commands do not share their keys, so a batch of small ones has many copies.
    options.arena_bytes = std::max<std::uint32_t>(1U << 20, 64 * Reader<K>::most_bytes);
    if (detail::priority_of<Op>() == Priority::confined && wanted.slow_batch != 0) {
      options.max_batch = std::min(options.max_batch, wanted.slow_batch);
      options.workers = 1;
    }
    constexpr std::uint32_t fitting = share_bytes / bytes_for_request;
    options.max_in_flight = std::min(wanted.batches_in_share * options.max_batch, fitting);
    return options;
  }

  Status submit_items(PendingCommand& pending) noexcept try {
    const Arrays arrays = pending.arrays;
    Reader<K> reader;  // NOLINT(misc-const-correctness): some kinds have state
    Request request{};
    for (; pending.next < arrays.items; ++pending.next) {
      const std::uint32_t item = pending.next;
      if (!reader.read(arrays.in + item * in_size, arrays.input_arena, request)) {
        pending.end_item(item, Status::invalid_input);
        continue;
      }
      // Only this writes to the client's memory: after a deadline, a worker may still use the slot.
      const auto deliver = [this, &pending, item,
                            out = arrays.out + item * out_size](Result<Out>&& result) {
        if (result) std::memcpy(out, &*result, sizeof(Out));
        if (result.status() == Status::wrong_result) ++wrong_results;
        // A request that is late on a healthy device has only stood in a long queue.
        const bool is_load = result.status() == Status::timed_out && health == Status::ok;
        pending.end_item(item, is_load ? Status::queue_full : result.status());
      };
      if (const auto ticket = dispatcher_.submit(std::move(request), deliver); !ticket)
        return ticket.status();
    }
    return Status::ok;
  } catch (const std::bad_alloc&) {
    return Status::no_resources;
  }

  Dispatcher<RecordOperation<Op>, B> dispatcher_;
};

template <class... Op>
struct ServicesFor {
  template <class B>
  static Services on(B& backend, const ServiceOptions& options) {
    Services services;
    ((services[wire::number_of<detail::KernelOf<Op>>] =
          std::make_unique<OperationService<Op, B>>(backend, options)),
     ...);
    return services;
  }
};

}  // namespace gbp::daemon
