// The callers' side of an Engine.
#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <new>
#include <optional>
#include <thread>
#include <utility>

#include "gbp/detail/engine/engine.hpp"
#include "gbp/detail/queue/blocking_result.hpp"
#include "gbp/ticket.hpp"

namespace gbp::detail {

// Each `Op` below must be the operation of the recipe.
class FrontDesk {
 public:
  FrontDesk(const OpVTable& recipe, void* backend, const Options& options)
      : workers_{options.own_threads ? WorkerPool::shared(duty_for(recipe)) : nullptr},
        watch_{workers_ && options.deadline.count() != 0
                   ? WorkerPool::shared(WorkerPool::PoolKind::deadlines)
                   : nullptr},
        engine_{std::make_shared<Engine>(workers_.get(), watch_.get(), recipe, backend, options)} {
    if (workers_) workers_->attach(engine_);
    try {
      if (watch_) watch_->attach({engine_, &engine_->watchdog()});
    } catch (const std::bad_alloc&) {
      workers_->detach(*engine_);  // as no destructor will run
      throw;
    }
  }
  FrontDesk(const FrontDesk&) = delete;
  FrontDesk& operator=(const FrontDesk&) = delete;
  ~FrontDesk() {
    engine_->close();
    engine_->intake.wait_for_submitters();
    if (workers_) workers_->detach(*engine_);
    if (watch_) watch_->detach(engine_->watchdog());
  }

  [[nodiscard]] Engine& engine() const noexcept { return *engine_; }

  // Always `out_of_stock` for an online operation.
  template <class Op>
  Result<typename Op::Response> from_stock(const typename Op::Request& request) noexcept {
    // The one object, so that it is made in its place.
    Result<typename Op::Response> result = typename Op::Response{};
    if (const Status status = finish_from_stock<Op>(request, *result); status != Status::ok)
      result = status;
    return result;
  }

  Status prepare() noexcept {
    const Status admitted = engine_->admit();
    return admitted == Status::ok ? engine_->prepare() : admitted;
  }

  Status restock() noexcept {
    const Status admitted = engine_->admit();
    if (admitted == Status::ok && engine_->stock().begin_round()) engine_->announce();
    return admitted;
  }

  // Either refuses the request and drops the callback, or sets `ticket` before the callback can
  // run.
  template <class Op, class R, class Callback>
  Status submit(R&& request, CompletionQueueImpl* mailbox, Callback&& callback, Ticket& ticket) {
    if (const Status screened = screen<Op>(request); screened != Status::ok) return screened;
    if (const Status admitted = engine_->admit(); admitted != Status::ok) return admitted;
    Producer& producer = engine_->intake.producer();
    const Producer::Submitting inside{producer};
    const auto give_back = [](SlotFor<Op>* unused) { unused->give_back(); };
    std::unique_ptr<SlotFor<Op>, decltype(give_back)> held{producer.acquire<Op>(), give_back};
    if (!held) return Status::queue_full;
    held->request = std::forward<R>(request);
    const Completion::End end = held->hold(std::forward<Callback>(callback));

    SlotFor<Op>& slot = *held.release();
    ticket = {slot, slot.begin(end, mailbox), process_};
    if (mailbox != nullptr) mailbox->expect();
    if (!serve_from_stock(slot)) {
      producer.push(slot);
      engine_->announce();
    }
    return Status::ok;
  }

  template <class Op, class R>
  Result<typename Op::Response> call(R&& request) {
    if (would_deadlock()) return call_without_waiting<Op>(request);
    const NoCancellation no_cancellation;
    BlockingResult<typename Op::Response> answer;
    Ticket unused;
    const Status submitted =
        submit<Op>(std::forward<R>(request), nullptr, answer.callback(), unused);
    if (submitted != Status::ok) return submitted;
    work_until([&] { return answer.has_arrived(); });
    return answer.wait();
  }

  // The halves of a whole-span call. If begin() says `ok`, the call must go to wait_for(), after
  // which each of its items has a status. Otherwise none was tried.
  Status begin(SpanCall& call) noexcept try {
    const Status admitted = would_deadlock() ? Status::would_deadlock : engine_->admit();
    if (admitted != Status::ok || call.size() == 0) return admitted;
    engine_->spans.add(call);
    engine_->announce_span();
    return Status::ok;
  } catch (const std::bad_alloc&) {
    return Status::no_resources;
  }

  void wait_for(const SpanCall& call) {
    if (call.size() == 0) return;
    work_until([&] { return call.finished == call.size(); });
    engine_->spans.wait_for(call);
  }

 private:
  static WorkerPool::PoolKind duty_for(const OpVTable& recipe) noexcept {
    if (recipe.is_for_long_requests) return WorkerPool::PoolKind::long_requests;
    return recipe.priority == Priority::confined ? WorkerPool::PoolKind::slow_operations
                                                 : WorkerPool::PoolKind::quick_operations;
  }

  [[nodiscard]] bool would_deadlock() const noexcept {
    return WorkerPool::is_worker_thread() || (!workers_ && CallbackScope::any());
  }

  // Not inlined: its copies of the response would treble call()'s frame, on what may be the small
  // stack of an asynchronous job.
  template <class Op>
  [[gnu::noinline]] Result<typename Op::Response> call_without_waiting(
      const typename Op::Request& request) noexcept {
    auto stocked = from_stock<Op>(request);
    return stocked.status() == Status::out_of_stock ? Status::would_deadlock : std::move(stocked);
  }

  // Only without workers. The naps are short, as another caller may finish our request.
  void work_until(auto is_over) {
    while (!workers_) {
      const Clock::time_point due = engine_->advance();
      if (is_over()) return;
      std::this_thread::yield();
      std::this_thread::sleep_until(std::min(due, Clock::now() + std::chrono::milliseconds{1}));
    }
  }

  // Not inlined, so that the entry is off the stack before the caller does a worker's part there.
  template <class Op>
  [[gnu::noinline]] Status finish_with_entry(const typename Op::Request& request,
                                             typename Op::Response& response, bool& was_taken,
                                             bool& low) noexcept {
    auto part = static_cast<StockOf<OutOf<Op>>&>(engine_->stock()).take(low);
    was_taken = static_cast<bool>(part);
    return was_taken ? Strategy<Op>::finish(std::move(part), request, response) : Status::ok;
  }

  // Nothing if the stock is empty. A caller that goes on to queue its request announces it then, so
  // that the request and the refill share a batch.
  template <class Op>
  std::optional<Status> use_stock(const typename Op::Request& request,
                                  typename Op::Response& response,
                                  bool announce_if_empty) noexcept {
    if (!workers_ && engine_->stock().progress()) engine_->advance();
    bool was_taken = false;
    bool low = false;
    const Status status = finish_with_entry<Op>(request, response, was_taken, low);
    if (low && engine_->stock().begin_round() && (was_taken || announce_if_empty))
      engine_->announce();
    return was_taken ? std::optional{status} : std::nullopt;
  }

  template <class Op>
  Status finish_from_stock([[maybe_unused]] const typename Op::Request& request,
                           [[maybe_unused]] typename Op::Response& response) noexcept {
    if constexpr (Precomputes<Op>) {
      if (const Status screened = screen<Op>(request); screened != Status::ok) return screened;
      if (const Status admitted = engine_->admit(); admitted != Status::ok) return admitted;
      if (const auto status = use_stock<Op>(request, response, true)) return *status;
    }
    return Status::out_of_stock;
  }

  template <class Op>
  bool serve_from_stock([[maybe_unused]] SlotFor<Op>& slot) noexcept {
    if constexpr (Precomputes<Op>) {
      // A callback that submits again would recurse for as long as the stock lasts.
      if (slot.mailbox == nullptr && CallbackScope::any()) return false;
      const auto status = use_stock<Op>(slot.request, slot.response, false);
      if (!status) return false;
      slot.status = *status;
      if (slot.mailbox == nullptr) {
        const CallbackScope inside{engine_.get()};
        slot.end();
      } else {
        CompletionQueueImpl::Run one;
        one.append(slot);
        slot.mailbox->post(one, engine_);
      }
      return true;
    }
    return false;
  }

  const ProcessTag process_ = ProcessTag::current();
  const std::shared_ptr<WorkerPool> workers_;  // null if the callers do their work
  const std::shared_ptr<WorkerPool> watch_;    // null then too, and without a deadline
  const std::shared_ptr<Engine> engine_;
};

}  // namespace gbp::detail
