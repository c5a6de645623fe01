// The part of a Service that needs its operation's types: a dispatcher, and the loop that feeds it.
// Everything else is in Service, which is compiled once.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

#include "gbp/detail/daemon_formats.hpp"
#include "gbp/dispatcher.hpp"
#include "service/record_readers.hpp"
#include "service/service.hpp"

namespace gbp::daemon {

// An operation that runs the kernel of `Op` from record to record. Clients draw their own
// randomness and keep their own stock, so the daemon never holds a value that two of them could
// get. The Reader supplies `Request`, and any pack() and is_long().
template <class Op>
struct RecordOperation : Reader<detail::KernelOf<Op>> {
  static constexpr Dependency dependency = Dependency::full;
  static constexpr Arenas arenas = detail::arenas_of<Op>();
  static constexpr Priority priority = detail::priority_of<Op>();
  using Kernel = detail::KernelOf<Op>;
  using Response = typename Kernel::Out;
  using SelfTest = typename Op::SelfTest;
  using UncheckedKeys = void;

  static_assert(arenas == (Reader<Kernel>::most_bytes == 0 ? Arenas::none : Arenas::input),
                "a kernel whose record has slices needs a Reader that checks them");
};

template <class Op, class B>
class OperationService final : public Service {
 public:
  OperationService(B& backend, const ServiceOptions& wanted)
      : Service{traits(), wanted}, dispatcher_{backend, options} {}

  [[nodiscard]] Clock::duration item_cpu_time() const noexcept override {
    return dispatcher_.backend_cpu_time();
  }
  Status prepare() override { return dispatcher_.prepare(); }
  void flush() noexcept override { dispatcher_.advance(); }
  bool shut_down(Clock::time_point limit) noexcept override { return dispatcher_.shut_down(limit); }

 private:
  using K = detail::KernelOf<Op>;
  using Out = typename K::Out;

  static constexpr ServiceTraits traits() {
    ServiceTraits made{.name = Op::name,
                       .priority = detail::priority_of<Op>(),
                       .slot_bytes = sizeof(detail::SlotFor<RecordOperation<Op>>),
                       .arena_bytes = Reader<K>::most_bytes};
    if constexpr (requires { Op::largest_batch; }) made.largest_batch = Op::largest_batch;
    return made;
  }

  Status submit_items(PendingCommand& pending) override {
    const Arrays arrays = pending.arrays;
    Reader<K> reader;  // NOLINT(misc-const-correctness): some kinds have state
    typename Reader<K>::Request request{};
    for (; pending.next < arrays.items; ++pending.next) {
      const std::uint32_t item = pending.next;
      if (!reader.read(arrays.in + item * sizeof(typename K::In), arrays.input_arena, request)) {
        pending.end_item(item, Status::invalid_input);
        continue;
      }
      // The callback copies the output, and the worker does not write it straight to the client:
      // after a deadline the worker may still be running when the client's memory has gone.
      const auto deliver = [this, &pending, item,
                            out = arrays.out + item * sizeof(Out)](Result<Out>&& result) {
        if (result) std::memcpy(out, &*result, sizeof(Out));
        complete(pending, item, result.status());
      };
      const auto ticket = dispatcher_.submit(std::move(request), deliver);
      if (!ticket) return ticket.status();
    }
    return Status::ok;
  }

  Dispatcher<RecordOperation<Op>, B> dispatcher_;
};

template <class... Op>
struct ServicesFor {
  template <class B>
  static Services on(B& backend, const ServiceOptions& options) {
    Services services;
    ((services[wire::format_of<Op>] = std::make_unique<OperationService<Op, B>>(backend, options)),
     ...);
    return services;
  }
};

}  // namespace gbp::daemon
