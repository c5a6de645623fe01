#include "support/job.hpp"

#include <cstddef>
#include <utility>

namespace gbp::support {

Job::Job(std::function<void()> body, std::atomic<bool>* woken)
    : body_{std::move(body)}, wait_{ASYNC_WAIT_CTX_new()} {
  require(wait_ != nullptr, "cannot create a wait context");
  if (woken == nullptr) return;
  const auto note = [](void* flag) {
    static_cast<std::atomic<bool>*>(flag)->store(true, std::memory_order_release);
    return 1;
  };
  ASYNC_WAIT_CTX_set_callback(wait_.get(), note, woken);
}

bool Job::run() {
  const auto enter = [](void* argument) {
    Job& job = **static_cast<Job**>(argument);
    job.stack_ = static_cast<const char*>(__builtin_frame_address(0));
    job.body_();
    return 1;
  };
  Job* self = this;
  int unused = 0;
  const int state =
      ASYNC_start_job(&job_, wait_.get(), &unused, enter, static_cast<void*>(&self), sizeof(void*));
  if (state == ASYNC_PAUSE) return true;
  require(state == ASYNC_FINISH, "cannot run an asynchronous job");
  return false;
}

void Job::prefetch() const noexcept {
  if (job_ == nullptr) return;
  for (int below = 0; below < 1024; below += 64) __builtin_prefetch(stack_ - below);
  __builtin_prefetch(wait_.get());
}

int Job::descriptor() const {
  std::size_t count = 0;
  int number = -1;
  ASYNC_WAIT_CTX_get_all_fds(wait_.get(), nullptr, &count);
  if (count == 1) ASYNC_WAIT_CTX_get_all_fds(wait_.get(), &number, &count);
  return number;
}

}  // namespace gbp::support
