#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <mutex>

#include "gbp/base/status.hpp"
#include "gbp/observer.hpp"

namespace gbp::detail {

// Has an observer hear two engines as if they were one.
class JointHealth {
 public:
  // A fault of either stands. Short of that, one that has opened speaks for both.
  static Status of(Status first, Status second) noexcept {
    const bool first_decides = first != Status::ok && first != Status::pending;
    return first_decides || second == Status::pending ? first : second;
  }

  explicit JointHealth(Observer* observer) noexcept : observer_{observer} {}

  // For the Options of engine 0 or 1.
  [[nodiscard]] Observer* ear(std::size_t engine) noexcept {
    return observer_ == nullptr ? nullptr : &ears_[engine];
  }

 private:
  struct Ear final : Observer {
    explicit Ear(JointHealth* whose) noexcept : owner{whose} {}

    void landed(std::size_t items, std::chrono::nanoseconds took) noexcept override {
      owner->observer_->landed(items, took);
    }
    void judged(Status health) noexcept override {
      const std::lock_guard lock{owner->mutex_};
      const Status before = owner->joint();
      latest = health;
      if (owner->joint() != before) owner->observer_->judged(owner->joint());
    }

    JointHealth* owner;
    Status latest = Status::pending;
  };

  [[nodiscard]] Status joint() const noexcept { return of(ears_[0].latest, ears_[1].latest); }

  Observer* const observer_;
  std::mutex mutex_;  // guards what the ears have heard, and keeps the news in order
  std::array<Ear, 2> ears_{Ear{this}, Ear{this}};
};

}  // namespace gbp::detail
