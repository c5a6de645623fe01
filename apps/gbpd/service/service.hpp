#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "gbp/detail/daemon_formats.hpp"
#include "gbp/detail/os/log.hpp"
#include "gbp/observer.hpp"
#include "service/pending_command.hpp"

namespace gbp::daemon {

// One operation, for all clients.
class Service : public Observer {
 public:
  Service(std::string_view operation, std::size_t in, std::size_t out) noexcept
      : name{operation}, in_size{in}, out_size{out} {}

  const std::string_view name;
  const std::size_t in_size;
  const std::size_t out_size;
  std::size_t request_size = 0;  // the most of the daemon's own memory that one request takes
  std::size_t share = 0;         // the requests that one client may have queued

  std::atomic<std::uint64_t> items{0};
  std::atomic<std::uint64_t> batches{0};
  std::atomic<std::uint64_t> nanoseconds{0};
  std::atomic<std::uint64_t> wrong_results{0};
  std::atomic<Status> health{Status::pending};

  // See Dispatcher::prepare.
  virtual Status prepare() noexcept = 0;

  // Submits items until the calling thread has had its share. True if none is left.
  virtual bool submit(PendingCommand& pending) noexcept = 0;

  // Launches what was submitted from this thread, as Dispatcher::advance does.
  virtual void flush() noexcept = 0;

  // See Dispatcher::shut_down.
  virtual bool shut_down(Clock::time_point limit) noexcept = 0;

  void landed(std::size_t count, std::chrono::nanoseconds took) noexcept final {
    items += count;
    ++batches;
    nanoseconds += static_cast<std::uint64_t>(took.count());
  }

  void judged(Status now) noexcept final {
    if (health.exchange(now) == Status::pending && now == Status::ok) return;
    detail::log_line(name, ": ", now == Status::ok ? "served again" : describe(now));
  }
};

// By the operation's number. Null for one that is not served.
using Services = std::array<std::unique_ptr<Service>, wire::Catalogue::names.size()>;

}  // namespace gbp::daemon
