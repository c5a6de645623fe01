#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "gbp/detail/daemon_protocol.hpp"
#include "gbp/reason.hpp"

namespace gbp::daemon {

namespace wire = detail::wire;
using Clock = std::chrono::steady_clock;

// Copies from a client's memory. The client may be writing there, so the compiler must not go back
// to the source for what is then checked in the copy.
inline void snapshot(void* to, const std::byte* from, std::size_t size) noexcept {
  std::memcpy(to, from, size);
  asm volatile("" : : "r"(to) : "memory");
}

// A command whose arrays are known to lie in its session's memory. What they hold may be anything.
struct Arrays {
  std::uint32_t operation = 0;
  std::uint32_t items = 0;
  const std::byte* in = nullptr;
  std::span<const std::byte> input_arena{};
  std::byte* out = nullptr;
  std::byte* status = nullptr;
};

// What is being done about one slot's command. Its processor begins it, and any thread may end an
// item.
class alignas(64) PendingCommand {
 public:
  // `owed` counts the commands that may still touch the session's memory.
  PendingCommand(wire::CommandSlot& slot, std::atomic<std::size_t>& owed) noexcept
      : slot_{slot}, owed_{owed} {}

  Arrays arrays;
  std::uint32_t next = 0;  // the first item that has not been submitted
  Clock::time_point begun;

  [[nodiscard]] bool is_busy() const noexcept { return busy_.load(std::memory_order_acquire); }

  void begin(const Arrays& command) noexcept {
    arrays = command;
    next = 0;
    begun = Clock::now();
    fault_.store(Status::ok, std::memory_order_relaxed);
    unfinished_.store(command.items, std::memory_order_relaxed);
    busy_.store(true, std::memory_order_relaxed);
    ++owed_;
  }

  void end_item(std::uint32_t item, Status status) noexcept {
    // Any other status is the device's, and fails the whole command.
    const bool is_its_own = reason_for(status) == Reason::none || status == Status::wrong_result ||
                            status == Status::queue_full;
    arrays.status[item] = static_cast<std::byte>(status);
    end_items(1, is_its_own ? Status::ok : status);
  }

  // Ends the items that have not been submitted, or a command of none.
  void end_rest(Status status) noexcept { end_items(arrays.items - next, status); }

 private:
  void end_items(std::uint32_t count, Status status) noexcept {
    // To a client, `shut_down` would mean that its own dispatcher is closed.
    if (status != Status::ok) fault_ = status == Status::shut_down ? Status::no_device : status;
    if (unfinished_.fetch_sub(count, std::memory_order_acq_rel) != count) return;
    const Status answer = fault_;
    busy_.store(false, std::memory_order_release);  // before the client can launch again
    slot_.answer.store(answer, std::memory_order_release);
    --owed_;  // this object may be gone now
  }

  wire::CommandSlot& slot_;
  std::atomic<std::size_t>& owed_;
  alignas(64) std::atomic<std::uint32_t> unfinished_{0};
  std::atomic<Status> fault_{Status::ok};
  std::atomic<bool> busy_{false};
};

}  // namespace gbp::daemon
