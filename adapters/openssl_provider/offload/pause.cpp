#include "offload/pause.hpp"

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>
#include <utility>

namespace gbp::provider {
namespace {

constexpr char waiter_key = 0;  // Its address names gbp's entry in a wait context.

bool has_callback(ASYNC_WAIT_CTX* context) {
  ASYNC_callback_fn callback = nullptr;
  void* argument = nullptr;
  return ASYNC_WAIT_CTX_get_callback(context, &callback, &argument) == 1;
}

Waiter* waiter_in(ASYNC_WAIT_CTX* context) {
  int descriptor = -1;
  void* waiter = nullptr;
  ASYNC_WAIT_CTX_get_fd(context, &waiter_key, &descriptor, &waiter);
  return static_cast<Waiter*>(waiter);
}

}  // namespace

bool Waiter::can_wait(ASYNC_JOB* job, WakeMode wake_mode) noexcept {
  ASYNC_WAIT_CTX* context = job == nullptr ? nullptr : ASYNC_get_wait_ctx(job);
  if (context == nullptr) return false;
  const bool by_timer = wake_mode == WakeMode::by_timer;
  // With gbpd, a timer cannot call a callback, and an event loop that polls wakes jobs only by
  // that.
  if (wake_mode != WakeMode::by_worker && has_callback(context) == by_timer) return false;
  const Waiter* const waiter = waiter_in(context);
  // A child shares an inherited descriptor with its parent, and would wake the wrong process.
  return waiter == nullptr ||
         (waiter->process_.is_current() && !waiter->busy_ && waiter->wake_mode_ == wake_mode &&
          (waiter->event_ || has_callback(context)));
}

Waiter* Waiter::of(ASYNC_JOB* job, WakeMode wake_mode, const DescriptorCapacity& capacity) {
  ASYNC_WAIT_CTX* const context = ASYNC_get_wait_ctx(job);
  if (Waiter* const existing = waiter_in(context)) {
    return has_callback(context) || existing->event_->is_open() ? existing : nullptr;
  }
  if (has_callback(context)) return new Waiter{context, wake_mode, nullptr};
  auto event = WakeEvent::make(wake_mode, capacity);
  return event ? new Waiter{context, wake_mode, std::move(event)} : nullptr;
}

Waiter::Waiter(ASYNC_WAIT_CTX* context, WakeMode wake_mode, std::shared_ptr<const WakeEvent> event)
    : context_{context}, event_{std::move(event)}, wake_mode_{wake_mode} {}

Waiter::~Waiter() {
  if (!process_.is_current()) return;
  // Once the status is set the request has ended, and its dispatcher may be gone.
  const auto pending = [&] { return status_.load(std::memory_order_acquire) == Status::pending; };
  const auto abandon = [&] {
    const auto lock = accounting_->lock_for_abandoning();
    return pending() ? ticket_.abandon() : Abandoned::already_over;
  };
  if (busy_ && abandon() == Abandoned::while_running) {
    while (pending()) std::this_thread::yield();
  }
  wait_until_woken();
  if (!busy_) return;  // No job is paused, and await() has wiped each response.
  accounting_->job_abandoned();
  end_waiting();
  stack_.release();
  detail::ct::wipe(small_response_);
  detail::ct::wipe(large_response_.data(), large_response_.size());
}

std::byte* Waiter::prepare(std::size_t size, const std::shared_ptr<Accounting>& accounting) {
  if (size > std::max(small_size, large_response_.size())) large_response_.resize(size);
  if (accounting_ != accounting) {
    accounting->prepare();
    accounting_ = accounting;
  }
  if (ASYNC_WAIT_CTX_get_callback(context_, &callback_, &callback_argument_) != 1) {
    callback_ = nullptr;
  }
  status_.store(Status::pending, std::memory_order_relaxed);
  return size <= small_size ? small_response_.data() : large_response_.data();
}

// Ends the request and wakes the job. A worker calls this, or with gbpd whichever job collects the
// answer. The job may go on to its next request as soon as the status is set, so the callback is
// read before that.
void Waiter::finish(Status status) noexcept {
  const ASYNC_callback_fn callback = callback_;
  void* const argument = callback_argument_;
  wakers_.fetch_add(1, std::memory_order_relaxed);
  status_.store(status, std::memory_order_release);
  if (callback != nullptr) {
    callback(argument);
  } else if (wake_mode_ == WakeMode::by_worker) {
    event_->add_one();
  }
  wakers_.fetch_sub(1, std::memory_order_release);
}

// Registers this object with the wait context. With a callback the entry holds no descriptor, and
// is there only for its clean-up function. If there is no memory for it, the job waits without
// pausing.
void Waiter::begin_waiting(const Ticket& ticket) noexcept {
  const auto clean_up = [](ASYNC_WAIT_CTX*, const void*, int, void* owned) {
    delete static_cast<Waiter*>(owned);
  };
  is_registered_ = is_registered_ ||
                   ASYNC_WAIT_CTX_set_wait_fd(context_, &waiter_key, event_ ? event_->number() : -1,
                                              this, clean_up) == 1;
  ticket_ = ticket;
  stack_ = JobStack::current();
  is_counted_ = accounting_->begin_pause();
  busy_ = true;
  ASYNC_WAIT_CTX_set_status(context_, ASYNC_STATUS_OK);
}

void Waiter::end_waiting() noexcept {
  if (is_counted_) accounting_->end_counted_pause();
  busy_ = false;
}

Status Waiter::pause(const Ticket& ticket, Polled& operation) noexcept {
  begin_waiting(ticket);

  // Each request wakes the job once, so the job pauses at least once. The program may also resume
  // it early, and under ASYNC_block_pause a pause returns at once. So check the status each time,
  // and let other threads run.
  Status status = Status::pending;
  for (;;) {
    if (is_registered_) ASYNC_pause_job();
    detail::prefetch_for_writing(callback_);  // A worker wrote this cache line last.
    if (!process_.is_current()) return Status::forked;
    status = status_.load(std::memory_order_acquire);
    if (status != Status::pending) break;
    // If the job did not really pause, the event loop gets no turn to collect its answer.
    if (wake_mode_ == WakeMode::by_event_loop) operation.advance();
    std::this_thread::yield();
  }

  end_waiting();
  if (callback_ == nullptr) {
    wait_until_woken();  // Otherwise its write could follow this read, and end the next pause.
    event_->take_one();
  }
  return status;
}

// With gbpd there is no worker. So each time the timer wakes the job, it does a worker's part: it
// collects all the answers that have come, and launches the requests that wait.
Status Waiter::pause_on_timer(const Ticket& ticket, Polled& operation) noexcept {
  const auto status = [&] { return status_.load(std::memory_order_acquire); };
  if (status() != Status::pending) return status();
  begin_waiting(ticket);

  const auto start = std::chrono::steady_clock::now();
  const PollDelay::Wait wait = operation.poll_delay.begin();
  unsigned sleeps = 0;
  // Pause at least once, even if another thread has just collected the answer. HAProxy learns of
  // the descriptor from a pause, and crashes on closing a connection that has one which it has not
  // seen.
  for (PollDelay::Duration slept{}; sleeps == 0 || status() == Status::pending; ++sleeps) {
    event_->set_timer(operation.poll_delay.next_sleep(wait, slept));
    if (is_registered_) ASYNC_pause_job();
    if (!process_.is_current()) return Status::forked;
    if (status() == Status::pending) operation.advance();
    slept = std::chrono::steady_clock::now() - start;
  }
  operation.poll_delay.end(wait, sleeps <= 1);

  end_waiting();
  if (event_.use_count() == 1) event_->set_timer({});  // Other jobs may need a shared timer.
  return status();
}

// No callback will end this pause. Its status tells an event loop so, which then tries again soon.
void Waiter::sleep(std::chrono::nanoseconds time, const std::shared_ptr<Accounting>& accounting) {
  prepare(0, accounting);
  begin_waiting({});
  ASYNC_WAIT_CTX_set_status(context_, ASYNC_STATUS_EAGAIN);
  if (event_) event_->set_timer(time);
  if (is_registered_) ASYNC_pause_job();
  if (!process_.is_current()) return;
  end_waiting();
  if (event_.use_count() == 1) event_->set_timer({});
}

void Waiter::wait_until_woken() const noexcept {
  while (wakers_.load(std::memory_order_acquire) != 0) std::this_thread::yield();
}

}  // namespace gbp::provider
