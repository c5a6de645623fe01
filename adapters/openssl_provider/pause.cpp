#include "pause.hpp"

#include <sys/eventfd.h>

#include <chrono>
#include <memory>
#include <thread>
#include <utility>

#include "gbp/detail/prefetch.hpp"
#include "wake_event.hpp"

namespace gbp::provider {
namespace {

constexpr char waiter_key = 0;  // its address names our entry in a wait context

bool has_callback(ASYNC_WAIT_CTX* context) {
  ASYNC_callback_fn callback = nullptr;
  void* argument = nullptr;
  return ASYNC_WAIT_CTX_get_callback(context, &callback, &argument) == 1;
}

}  // namespace

Waiter* Waiter::of(ASYNC_JOB* job, Waking waking, bool* out_of_descriptors) {
  ASYNC_WAIT_CTX* context = job == nullptr ? nullptr : ASYNC_get_wait_ctx(job);
  if (context == nullptr) return nullptr;
  const bool by_timer = waking == Waking::by_timer;
  if (by_timer && has_callback(context)) return nullptr;  // there is no thread to call it

  int descriptor = -1;
  void* existing = nullptr;
  if (ASYNC_WAIT_CTX_get_fd(context, &waiter_key, &descriptor, &existing) == 1) {
    auto* waiter = static_cast<Waiter*>(existing);
    // A child shares an inherited descriptor with its parent, and would wake the wrong process.
    const bool usable = waiter->process_.is_current() && !waiter->busy_ &&
                        waiter->by_timer_ == by_timer && (descriptor >= 0 || has_callback(context));
    return usable ? waiter : nullptr;
  }

  // With a callback, the entry holds no descriptor, and is there only for its clean-up function.
  const bool needs_event = !has_callback(context);
  const auto event = needs_event ? make_wake_event(waking) : nullptr;
  if (needs_event && !event) {
    if (out_of_descriptors != nullptr) *out_of_descriptors = true;
    return nullptr;
  }
  std::unique_ptr<Waiter> waiter{new Waiter{context, waking, event}};
  const auto clean_up = [](ASYNC_WAIT_CTX*, const void*, int, void* owned) {
    delete static_cast<Waiter*>(owned);
  };
  const int added = ASYNC_WAIT_CTX_set_wait_fd(context, &waiter_key, event ? event->get() : -1,
                                               waiter.get(), clean_up);
  return added == 1 ? waiter.release() : nullptr;
}

Waiter::Waiter(ASYNC_WAIT_CTX* context, Waking waking,
               std::shared_ptr<const detail::Descriptor> event)
    : context_{context}, event_{std::move(event)}, by_timer_{waking == Waking::by_timer} {}

Waiter::~Waiter() {
  if (!process_.is_current()) return;
  // Once the status is set the request has ended, and its dispatcher may be gone.
  const auto pending = [&] { return status_.load(std::memory_order_acquire) == Status::pending; };
  if (busy_ && pending() && ticket_.abandon() == Abandoned::while_running) {
    while (pending()) std::this_thread::yield();
  }
  wait_until_woken();
  if (!busy_) return;  // await() has wiped each response
  ledger_->job_abandoned();
  detail::ct::wipe(small_response_);
  detail::ct::wipe(large_response_.data(), large_response_.size());
}

void Waiter::prepare() noexcept {
  if (ASYNC_WAIT_CTX_get_callback(context_, &callback_, &callback_argument_) != 1) {
    callback_ = nullptr;
  }
  status_.store(Status::pending, std::memory_order_relaxed);
}

// On a worker, or on whichever job does its part. The job may go on to its next request as soon as
// the status is set.
void Waiter::finish(Status status) noexcept {
  const ASYNC_callback_fn callback = callback_;
  void* const argument = callback_argument_;
  waking_.fetch_add(1, std::memory_order_relaxed);
  status_.store(status, std::memory_order_release);
  if (callback != nullptr) {
    callback(argument);
  } else if (!by_timer_) {
    ::eventfd_write(event_->get(), 1);
  }
  waking_.fetch_sub(1, std::memory_order_release);
}

Status Waiter::pause(const Ticket& ticket) noexcept {
  ticket_ = ticket;
  busy_ = true;
  ASYNC_WAIT_CTX_set_status(context_, ASYNC_STATUS_OK);

  // Each request wakes the job once, so the job pauses at least once. It may also be resumed early,
  // and under ASYNC_block_pause it never leaves this loop: so look at the status, and let others
  // run.
  Status status = Status::pending;
  for (;;) {
    ASYNC_pause_job();
    detail::prefetch_for_writing(callback_);  // the worker's line, which we read now and write next
    if (!process_.is_current()) return Status::forked;
    status = status_.load(std::memory_order_acquire);
    if (status != Status::pending) break;
    std::this_thread::yield();
  }

  busy_ = false;
  if (callback_ == nullptr) {
    wait_until_woken();  // or the write could land after the read, and wake the next pause
    eventfd_t ignored = 0;
    ::eventfd_read(event_->get(), &ignored);
  }
  return status;
}

// Each time it wakes, the job collects all the answers that have come, and launches what waits.
Status Waiter::pause_on_timer(const Ticket& ticket, const Chore& chore) noexcept {
  const auto status = [&] { return status_.load(std::memory_order_acquire); };
  if (status() != Status::pending) return status();
  ticket_ = ticket;
  busy_ = true;
  ASYNC_WAIT_CTX_set_status(context_, ASYNC_STATUS_OK);

  const auto start = std::chrono::steady_clock::now();
  unsigned sleeps = 0;
  for (Alarm::Duration slept{}; status() == Status::pending; ++sleeps) {
    set_timer(*event_, chore.alarm->next_sleep(slept));
    ASYNC_pause_job();
    if (!process_.is_current()) return Status::forked;
    if (status() == Status::pending) chore.advance(chore.argument);
    slept = std::chrono::steady_clock::now() - start;
  }
  chore.alarm->learn(sleeps <= 1);

  busy_ = false;
  if (event_.use_count() == 1) set_timer(*event_, {});  // or other jobs wait for it too
  return status();
}

void Waiter::wait_until_woken() const noexcept {
  while (waking_.load(std::memory_order_acquire) != 0) std::this_thread::yield();
}

}  // namespace gbp::provider
