#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "gbp/detail/daemon_protocol.hpp"
#include "gbp/detail/os/clock.hpp"
#include "gbp/reason.hpp"
#include "service/peer.hpp"

namespace gbp::daemon {

namespace wire = detail::wire;
using detail::Clock;

class Service;

// Copies from a client's memory, so that the copy can be checked. The client may be writing there,
// so the barrier keeps the compiler from reading the source again in place of the copy.
inline void snapshot(void* to, const std::byte* from, std::size_t size) noexcept {
  std::memcpy(to, from, size);
  asm volatile("" : : "r"(to) : "memory");
}

// A command's arrays, which are known to lie in its session's memory. Their contents are untrusted.
struct Arrays {
  std::uint32_t items = 0;
  const std::byte* in = nullptr;
  std::span<const std::byte> input_arena{};
  std::byte* out = nullptr;
  std::byte* status = nullptr;
};

// The daemon's progress with the command in one slot. The session's thread begins it, any thread
// may end an item, and the end of the last item answers the client.
class alignas(64) PendingCommand {
 public:
  // `unanswered` counts the commands that may still touch the session's memory.
  PendingCommand(wire::CommandSlot& slot, SessionClient& owner,
                 std::atomic<std::size_t>& unanswered) noexcept
      : client{owner}, slot_{slot}, unanswered_{unanswered} {}

  SessionClient& client;
  Service* service = nullptr;
  Arrays arrays;
  std::uint32_t next = 0;  // the first item that has not been submitted
  Clock::time_point begun;

  [[nodiscard]] bool is_busy() const noexcept { return busy_.load(std::memory_order_acquire); }

  void begin(Service& target, const Arrays& command) noexcept {
    service = &target;
    arrays = command;
    next = 0;
    begun = Clock::now();
    fault_.store(Status::ok, std::memory_order_relaxed);
    unfinished_.store(command.items, std::memory_order_relaxed);
    busy_.store(true, std::memory_order_relaxed);
    ++unanswered_;
  }

  void end_item(std::uint32_t item, Status status) noexcept {
    // These statuses concern only the item. Any other is a fault of the back end, and fails the
    // whole command.
    const bool is_its_own = reason_for(status) == Reason::none || status == Status::wrong_result ||
                            status == Status::queue_full;
    arrays.status[item] = static_cast<std::byte>(status);
    end_items(1, is_its_own ? Status::ok : status);
  }

  // Ends the items that have not been submitted, or a command that has no items.
  void end_rest(Status status) noexcept { end_items(arrays.items - next, status); }

 private:
  void end_items(std::uint32_t count, Status status) noexcept {
    // To a client, `shut_down` would mean that its own dispatcher is closed.
    if (status != Status::ok) fault_ = status == Status::shut_down ? Status::no_device : status;
    if (unfinished_.fetch_sub(count, std::memory_order_acq_rel) != count) return;
    const Status answer = fault_;
    busy_.store(false, std::memory_order_release);  // before the client can launch again
    slot_.answer.store(answer, std::memory_order_release);
    --unanswered_;  // after this, the session may destroy this object
  }

  wire::CommandSlot& slot_;
  std::atomic<std::size_t>& unanswered_;
  alignas(64) std::atomic<std::uint32_t> unfinished_{0};
  std::atomic<Status> fault_{Status::ok};
  std::atomic<bool> busy_{false};
};

}  // namespace gbp::daemon
