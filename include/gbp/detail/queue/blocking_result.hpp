#pragma once

#include <condition_variable>
#include <mutex>
#include <utility>

#include "gbp/result.hpp"

namespace gbp::detail {

// Where a blocking call waits for its result.
template <class Response>
class BlockingResult {
 public:
  struct Callback {
    // The slot is released before this runs. Otherwise the caller could wake, submit again, and
    // find that its previous request still counts as in flight.
    static constexpr bool runs_after_release = true;
    BlockingResult* place;

    void operator()(Result<Response>&& result) const {
      const std::lock_guard lock{place->mutex_};
      place->result_ = std::move(result);
      place->has_arrived_ = true;
      place->arrival_.notify_one();
    }
  };

  Callback callback() noexcept { return {this}; }

  [[nodiscard]] bool has_arrived() {
    const std::lock_guard lock{mutex_};
    return has_arrived_;
  }

  Result<Response> wait() {
    std::unique_lock lock{mutex_};
    arrival_.wait(lock, [&] { return has_arrived_; });
    return std::move(result_);
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrival_;
  Result<Response> result_ = Status::pending;
  bool has_arrived_ = false;
};

}  // namespace gbp::detail
