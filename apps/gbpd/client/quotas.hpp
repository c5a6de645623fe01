// The limits on what one process, and one user, may take of the daemon.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <ranges>
#include <utility>

#include "client/credentials.hpp"

namespace gbp::daemon {

struct Limits {
  // Most programs that connect never ask for a session.
  static constexpr std::size_t connections_per_client = 4;
  static constexpr std::size_t for_one_process = 16;  // of sessions, and of control sockets
  // Connections for calls about held keys. A client needs one for each thread that waits.
  static constexpr std::size_t call_connections = 1024;
  static constexpr std::size_t least_memory = std::size_t{1} << 20;

  std::size_t clients = 256;
  std::size_t client_memory = std::size_t{256} << 20;
  std::size_t user_memory = std::size_t{4} << 30;
};

// Decides whether `newcomer` may have one of `limit` sessions or control sockets. Each of the
// present `holders` has a `client` and a last_active(). One user may hold them all while nobody
// else asks, but every user has a right to an equal share. So when none is free, this calls evict()
// on the longest idle holder of the user who has most, provided that this user is then still left
// with at least as many as the newcomer's user.
bool make_room(auto&& holders, std::size_t limit, const ClientId& newcomer, auto evict,
               std::size_t for_one_process = Limits::for_one_process) {
  std::map<uid_t, std::size_t> by_user{{newcomer.user, 0}};
  std::size_t taken = 0;
  std::size_t by_process = 0;
  for (const auto& holder : holders) {
    ++taken;
    ++by_user[holder.client.user];
    if (newcomer.process != 0 && holder.client.process == newcomer.process) ++by_process;
  }
  if (by_process >= for_one_process) return false;
  if (taken < limit) return true;

  const auto most = *std::ranges::max_element(by_user, {}, [](auto user) { return user.second; });
  if (most.second < by_user[newcomer.user] + 2) return false;
  evict(*std::ranges::min_element(holders, {}, [&](const auto& holder) {
    return std::pair{holder.client.user != most.first, holder.last_active()};
  }));
  return true;
}

// The memory that one session has charged to its user's quota. It is refunded when the session
// ends.
class MemoryCharge {
 public:
  using Total = std::shared_ptr<std::atomic<std::size_t>>;

  // A charge that has no limit.
  MemoryCharge() = default;
  // `total` is shared by the user's sessions.
  MemoryCharge(Total total, std::size_t limit) noexcept : total_{std::move(total)}, limit_{limit} {}
  MemoryCharge(MemoryCharge&&) noexcept = default;
  MemoryCharge(const MemoryCharge&) = delete;
  MemoryCharge& operator=(const MemoryCharge&) = delete;
  MemoryCharge& operator=(MemoryCharge&&) = delete;
  ~MemoryCharge() {
    if (total_) *total_ -= own_;
  }

  // False, with nothing charged, if that would take the user past the limit.
  [[nodiscard]] bool add(std::size_t bytes) noexcept {
    if (!total_ || bytes == 0) return true;
    if (total_->fetch_add(bytes) + bytes > limit_) {
      *total_ -= bytes;
      return false;
    }
    own_ += bytes;
    return true;
  }

 private:
  Total total_;
  std::size_t limit_ = SIZE_MAX;
  std::size_t own_ = 0;
};

}  // namespace gbp::daemon
