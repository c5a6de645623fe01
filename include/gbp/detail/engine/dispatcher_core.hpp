#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "gbp/detail/engine/engine.hpp"
#include "gbp/detail/os/locked_memory_budget.hpp"
#include "gbp/detail/queue/blocking_result.hpp"
#include "gbp/ticket.hpp"

namespace gbp::detail {

// The inside of a Dispatcher, on its callers' threads. It answers a request from stock or queues it
// on an engine, and it makes and closes the engines. Each `Op` below must be the operation that the
// OpVTable was made for, and members that Dispatcher has too are described there.
//
// Each process makes its own main engine on first use. An operation with long requests gets a
// second engine for them, with its own channels and thread, so that no short request waits for one.
class DispatcherCore {
 public:
  // The back end and the state must outlive it.
  DispatcherCore(const OpVTable& op, StateBytes state, void* backend, const Options& options)
      : op_{op}, backend_{backend}, options_{options} {
    op_.state = state;
    if (options.max_batch == 0 || options.max_in_flight == 0 || options.streams == 0) {
      throw std::invalid_argument{"gbp: max_batch, max_in_flight and streams must be at least 1"};
    }
    if (options.workers > WorkerPool::limit) {
      throw std::invalid_argument{"gbp: workers must be at most 16"};
    }
    for (const std::chrono::milliseconds time : {options.linger, options.deadline}) {
      if (time.count() < 0 || time > std::chrono::days{1}) {
        throw std::invalid_argument{"gbp: linger and deadline must be from zero to a day"};
      }
    }
  }
  DispatcherCore(const DispatcherCore&) = delete;
  DispatcherCore& operator=(const DispatcherCore&) = delete;
  // Both engines close before either is destroyed, as a callback of one may submit to the other.
  ~DispatcherCore() { close(); }

  [[nodiscard]] const Options& options() const noexcept { return options_; }
  [[nodiscard]] const std::atomic<bool>& closed() const noexcept { return closed_; }

  // Either refuses the request and drops the callback, or sets `ticket` before the callback can
  // run. The callback runs inside `queue`'s drain(), unless that is null.
  template <class Op, class R, class Callback>
  Status submit(R&& request, CompletionQueueImpl* queue, Callback&& callback, Ticket& ticket) {
    if (const Status screened = screen<Op>(request); screened != Status::ok) return screened;
    Engine& engine = engine_for<Op>(request);
    if (const Status admitted = engine.admit(); admitted != Status::ok) return admitted;
    Producer& producer = engine.singles.producer();
    const Producer::Submitting inside{producer};
    const auto release = [](SlotFor<Op>* unused) { unused->release(); };
    std::unique_ptr<SlotFor<Op>, decltype(release)> held{producer.acquire<Op>(), release};
    if (!held) return Status::queue_full;
    held->request = std::forward<R>(request);
    const Completion::End end = held->store_callback(std::forward<Callback>(callback));

    SlotFor<Op>& slot = *held.release();
    ticket = {slot, slot.begin(producer.next_serial(), end, queue), engine.process};
    if (queue != nullptr) queue->expect();
    if constexpr (Precomputes<Op>) {
      if (complete_from_stock(engine, slot)) return Status::ok;
    }
    producer.push(slot);
    engine.work_added();
    return Status::ok;
  }

  template <class Op, class R>
  Result<typename Op::Response> call(R&& request) {
    Engine& engine = engine_for<Op>(request);
    if (engine.would_deadlock()) return call_without_waiting<Op>(request);
    const NoCancellation no_cancellation;
    BlockingResult<typename Op::Response> answer;
    Ticket unused;
    const Status submitted =
        submit<Op>(std::forward<R>(request), nullptr, answer.callback(), unused);
    if (submitted != Status::ok) return submitted;
    engine.run_inline_until([&] { return answer.has_arrived(); });
    return answer.wait();
  }

  // `ok` once every item has its own status. Otherwise no status or response counts.
  template <class Op>
  Status run(std::span<const typename Op::Request> requests,
             std::span<typename Op::Response> responses, std::span<Status> statuses) {
    // Sorting a large span on this thread would take a third as long as running it. So if it begins
    // with short requests only, the workers screen it as they pack it.
    constexpr std::size_t least_unsorted = 8192;
    constexpr std::size_t sample = 256;
    if (SortsRequests<Op> && requests.size() >= least_unsorted &&
        std::ranges::all_of(requests.first(sample), is_short<Op>)) {
      return run_unsorted({requests.data(), responses.data(), statuses});
    }
    return sort_and_run<Op>(requests, responses, statuses);
  }

  // Always `out_of_stock` for an operation that precomputes nothing.
  template <class Op>
  Result<typename Op::Response> from_stock([[maybe_unused]] const typename Op::Request& request) {
    // Only this object is ever returned, so the compiler makes no copy of the secret in it.
    Result<typename Op::Response> result = typename Op::Response{};
    Status status = Status::out_of_stock;  // NOLINT(misc-const-correctness): a stock changes it
    if constexpr (Precomputes<Op>) {
      Engine& engine = main_engine();
      status = screen<Op>(request);
      if (status == Status::ok) status = engine.admit();
      if (status == Status::ok) {
        status = use_stock<Op>(engine, request, *result, true).value_or(Status::out_of_stock);
      }
    }
    if (status != Status::ok) result = status;
    return result;
  }

  Status wait_for_room(Clock::time_point limit) {
    for (;; advance()) {
      if (const Status admitted = main_engine().admit(); admitted != Status::ok) return admitted;
      const auto has_room = [](Engine* engine) {
        return engine == nullptr || engine->singles.producer().has_room();
      };
      if (has_room(find(main_)) && has_room(find(long_))) return Status::ok;
      if (WorkerPool::is_worker_thread() || CallbackScope::any()) return Status::would_deadlock;
      if (Clock::now() >= limit) return Status::timed_out;
      // Waking this thread instead would cost every completion a look at whether anyone waits.
      std::this_thread::sleep_for(std::chrono::microseconds{50});
    }
  }

  Status restock() {
    Engine& engine = main_engine();
    const Status admitted = engine.admit();
    if (admitted == Status::ok && engine.stock->begin_round()) engine.work_added();
    return admitted;
  }

  [[nodiscard]] std::size_t stock_level() const noexcept {
    const Engine* const engine = find(main_);
    return engine == nullptr ? 0 : engine->stock->size();
  }

  [[nodiscard]] Status health() const noexcept {
    const Engine* const engine = find(main_);
    return engine == nullptr ? Status::pending : engine->health.overall();
  }

  [[nodiscard]] Clock::duration backend_cpu_time() const noexcept {
    const Engine* const engine = find(main_);
    return engine == nullptr ? Clock::duration{}
                             : engine->item_cpu_time.load(std::memory_order_relaxed);
  }

  Status prepare() {
    Engine& engine = main_engine();
    Status admitted = engine.prepare();
    if (Engine* const other = find(long_); other != nullptr && admitted == Status::ok) {
      admitted = other->prepare();
    }
    return admitted == Status::ok ? engine.health.overall() : admitted;
  }

  Clock::time_point advance() noexcept {
    Engine* const engine = find(main_);
    if (engine == nullptr) return never;
    const Clock::time_point due = engine->advance();
    Engine* const other = find(long_);
    if (other == nullptr) return due;
    const std::size_t waiting = engine->singles.waiting();
    const Clock::time_point other_due = other->advance();
    // A callback of a long request may have submitted a short one.
    const bool has_more = !options_.own_threads && engine->singles.waiting() != waiting;
    return has_more ? Clock::now() : std::min(due, other_due);
  }

  bool shut_down(Clock::time_point limit) noexcept {
    bool is_idle = true;
    stop([&](Engine& engine) { is_idle = engine.shut_down(limit) && is_idle; });
    return is_idle;
  }

  void close() noexcept {
    stop([](Engine& engine) { engine.close(); });
  }

 private:
  // Each channel for long requests pins large arenas, so there are only two: one batch is packed
  // while the other runs.
  static constexpr std::uint32_t long_streams = 2;
  static constexpr std::uint32_t largest_long_batch = 1024;

  static Engine* find(const PerProcess<EngineHandle>& place) noexcept {
    const EngineHandle* const handle = place.find();
    return handle == nullptr ? nullptr : handle->engine.get();
  }

  // If stop() did not find an engine because it was still being made, its maker sees the flag here.
  [[nodiscard]] Engine& closed_if_stopped(const EngineHandle& handle) const noexcept {
    if (closed_) handle.engine->closed = true;
    return *handle.engine;
  }

  Engine& main_engine() {
    const EngineHandle* const made = main_.find();
    return closed_if_stopped(made != nullptr ? *made : make_main_engine());
  }

  // With a stock, one thread at a time does this. If several each made an engine, their stocks
  // would compete for the memory that may be locked, and the one that is kept could have got none.
  [[gnu::noinline]] const EngineHandle& make_main_engine() {
    std::optional<LockedMemoryBudget> for_whole_stock;
    if (op_.has_stock) for_whole_stock.emplace();
    return main_.get(op_, backend_, options_);
  }

  Engine& long_engine() {
    if (const EngineHandle* const made = long_.find()) return closed_if_stopped(*made);
    OpVTable op = op_;
    op.kernel.priority = Priority::confined;
    op.kernel.is_for_long_requests = true;
    Options options = options_;
    options.max_batch = std::min(options.max_batch, largest_long_batch);
    options.streams = std::min(options.streams, long_streams);
    options.workers = 1;
    options.arena_bytes = std::max(options.arena_bytes, op.long_arena_bytes);
    Engine& main = main_engine();
    const std::shared_ptr<Health> main_health{main.shared_from_this(), &main.health};
    return closed_if_stopped(long_.get(op, backend_, options, main_health));
  }

  template <class Op>
  Engine& engine_for(const auto& request) {
    return is_long<Op>(request) && screen<Op>(request) == Status::ok ? long_engine()
                                                                     : main_engine();
  }

  // Both engines refuse new requests before we wait for either.
  void stop(auto wait_for) noexcept {
    closed_ = true;
    const auto engines = {find(main_), find(long_)};
    for (Engine* const engine : engines) {
      if (engine != nullptr) engine->closed = true;
    }
    for (Engine* const engine : engines) {
      if (engine != nullptr) wait_for(*engine);
    }
  }

  template <class Op>
  static bool is_short(const typename Op::Request& request) noexcept {
    return screen<Op>(request) == Status::ok && !is_long<Op>(request);
  }

  // Refuses what screen() does, and gives short and long requests to their own engines.
  template <class Op>
  Status sort_and_run(std::span<const typename Op::Request> requests,
                      std::span<typename Op::Response> responses, std::span<Status> statuses) {
    SpanCall short_call{requests.data(), responses.data(), statuses};
    const auto first_other =
        SortsRequests<Op> ? std::ranges::find_if_not(requests, is_short<Op>) : requests.end();
    if (first_other == requests.end()) return run(short_call, nullptr);

    std::vector<std::size_t> short_items(static_cast<std::size_t>(first_other - requests.begin()));
    std::vector<std::size_t> long_items;
    std::iota(short_items.begin(), short_items.end(), std::size_t{0});
    for (std::size_t i = short_items.size(); i < requests.size(); ++i) {
      statuses[i] = screen<Op>(requests[i]);
      if (statuses[i] == Status::ok) {
        (is_long<Op>(requests[i]) ? long_items : short_items).push_back(i);
      } else {
        ct::wipe(responses[i]);
      }
    }
    short_call.chosen = &short_items;
    SpanCall long_call{requests.data(), responses.data(), statuses, &long_items};
    return run(short_call, long_items.empty() ? nullptr : &long_call);
  }

  // Any long requests run after all the others.
  Status run_unsorted(SpanCall call) try {
    call.needs_screening = true;
    if (const Status ran = run(call, nullptr); ran != Status::ok) return ran;
    std::vector<std::size_t> long_items;
    for (std::size_t i = 0; i < call.size(); ++i) {
      if (call.statuses[i] == left_as_long) long_items.push_back(i);
    }
    SpanCall none{};
    SpanCall long_call{call.requests, call.responses, call.statuses, &long_items};
    return long_items.empty() ? Status::ok : run(none, &long_call);
  } catch (const std::bad_alloc&) {
    return Status::no_resources;  // as an exception would mean that nothing was submitted
  }

  Status run(SpanCall& short_call, SpanCall* long_call) {
    Engine& engine = main_engine();
    Engine* other = long_call == nullptr ? nullptr : &long_engine();
    if (const Status begun = engine.begin(short_call); begun != Status::ok) return begun;
    if (const Status begun = other ? other->begin(*long_call) : Status::ok; begun != Status::ok) {
      op_.fail({{}, {long_call, 0, long_call->size()}}, begun);
      other = nullptr;
    }
    engine.wait_for(short_call);
    if (other != nullptr) other->wait_for(*long_call);
    return Status::ok;
  }

  // Not inlined: its copies of the response would treble the size of call()'s frame, which may be
  // on the small stack of one of OpenSSL's asynchronous jobs.
  template <class Op>
  [[gnu::noinline]] Result<typename Op::Response> call_without_waiting(
      const typename Op::Request& request) {
    auto stocked = from_stock<Op>(request);
    return stocked.status() == Status::out_of_stock ? Status::would_deadlock : std::move(stocked);
  }

  // Not inlined, so that the entry has left the stack before the caller does a worker's part there.
  template <class Op>
  [[gnu::noinline]] static std::optional<Status> finish_with_entry(
      Engine& engine, const typename Op::Request& request, typename Op::Response& response,
      bool& is_low) noexcept {
    auto entry = static_cast<StockOf<OutOf<Op>>&>(*engine.stock).take(is_low);
    if (!entry) return std::nullopt;
    if (Observer* const observer = engine.options.observer) observer->answered(Path::stock, 1);
    return Strategy<Op>::finish(engine.op.state, std::move(entry), request, response);
  }

  // Makes the response from an entry of the stock, or returns nothing if that is empty. Starts a
  // refill if one is due. A caller that will queue its request on an empty stock passes false, so
  // that the worker is woken only then, and the request and the refill share a batch.
  template <class Op>
  static std::optional<Status> use_stock(Engine& engine, const typename Op::Request& request,
                                         typename Op::Response& response,
                                         bool wake_if_empty) noexcept {
    if (engine.threads == nullptr && engine.stock->progress()) engine.advance();
    bool is_low = false;
    const auto status = finish_with_entry<Op>(engine, request, response, is_low);
    if (is_low && engine.stock->begin_round() && (status || wake_if_empty)) engine.work_added();
    return status;
  }

  template <class Op>
  static bool complete_from_stock(Engine& engine, SlotFor<Op>& slot) noexcept {
    // A callback that submits again would otherwise recurse for as long as the stock lasts.
    if (slot.queue == nullptr && CallbackScope::any()) return false;
    const auto status = use_stock<Op>(engine, slot.request, slot.response, false);
    if (!status) return false;
    slot.status = *status;
    if (slot.queue == nullptr) {
      const CallbackScope inside{static_cast<EngineState*>(&engine)};
      slot.end();
    } else {
      CompletionQueueImpl::List one;
      one.append(slot);
      slot.queue->post(one, engine.shared_from_this());
    }
    return true;
  }

  OpVTable op_;
  void* const backend_;
  const Options options_;
  std::atomic<bool> closed_{false};
  PerProcess<EngineHandle> main_;
  PerProcess<EngineHandle> long_;
};

}  // namespace gbp::detail
