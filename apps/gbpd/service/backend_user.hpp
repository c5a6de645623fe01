#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "gbp/detail/os/clock.hpp"
#include "gbp/observer.hpp"

namespace gbp::daemon {

using detail::Clock;

// One of the daemon's dispatchers, without its operation's type, and the counts of its work.
class BackendUser : public Observer {
 public:
  explicit BackendUser(std::string_view operation) noexcept : name{operation} {}

  const std::string_view name;

  std::atomic<std::uint64_t> items{0};
  std::atomic<std::uint64_t> batches{0};
  std::atomic<std::uint64_t> nanoseconds{0};
  std::atomic<std::uint64_t> good_batches{0};
  std::atomic<std::uint64_t> wrong_results{0};
  std::atomic<Status> health{Status::pending};

  // These are the dispatcher's prepare(), advance() and shut_down().
  virtual Status prepare() = 0;
  virtual void flush() noexcept = 0;
  virtual bool shut_down(Clock::time_point limit) noexcept = 0;

  void landed(std::size_t count, std::chrono::nanoseconds took) noexcept override;
  void answered(Path path, std::size_t requests) noexcept final;
  void judged(Status now) noexcept final;
};

// Notices a card that has failed for good. After some errors, such as an illegal address, CUDA
// fails every later call of that process, and only a new process can use the card again.
class LostCardDetector {
 public:
  static constexpr std::chrono::seconds usual_patience{10};

  explicit LostCardDetector(Clock::duration patience = usual_patience) noexcept
      : patience_{patience} {}

  // Call it about once a second. It has failed dispatchers test the card again. True once the card,
  // which has worked in this process, has done nothing but fail for `patience`. A card that never
  // worked does not count, as restarting would then never end.
  [[nodiscard]] bool is_lost(std::span<BackendUser* const> users);

 private:
  const Clock::duration patience_;
  std::uint64_t good_batches_ = 0;
  Clock::time_point failing_since_ = detail::never;
};

}  // namespace gbp::daemon
