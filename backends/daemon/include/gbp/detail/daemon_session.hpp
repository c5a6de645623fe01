#pragma once

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bitset>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

#include "gbp/detail/daemon_control_socket.hpp"
#include "gbp/detail/os/clock.hpp"
#include "gbp/detail/os/no_cancellation.hpp"
#include "gbp/detail/os/private_descriptor.hpp"
#include "gbp/detail/os/secret_pages.hpp"
#include "gbp/detail/shared_memory.hpp"

namespace gbp::detail::wire {

// The client's side of a session, which lasts from the daemon's welcome until either side hangs up.
// It allocates the shared memory, launches commands, and notices a daemon that has died or hung.
class Session {
 public:
  // A command slot, and a part of the shared memory, which is zero at first.
  struct Allocation {
    std::uint32_t slot = 0;
    std::uint32_t offset = 0;
    SharedMemory memory;
  };

  // The daemon's latest sign of life, as seen by one command that awaits its answer.
  struct Liveness {
    std::uint32_t beat = 0;
    Clock::time_point heard{};
  };

  // `memory` maps the ControlBlock. `last_error` gets the reason if the session is lost, and must
  // outlive it.
  Session(PrivateDescriptor socket, SharedMemory memory, Clock::duration patience,
          std::atomic<ErrorText>& last_error)
      : socket_{std::move(socket)},
        memory_{std::move(memory)},
        patience_{patience},
        last_error_{last_error},
        taken_{{0, round_up(sizeof(ControlBlock), page_size())}} {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { ::shutdown(socket_.get(), SHUT_RDWR); }  // close() would leave a child's copy open

  // Whether the session goes on. This also notices a daemon that has gone while no command was
  // under way, so that the next batch goes to its successor instead of failing.
  [[nodiscard]] bool is_open() noexcept {
    if (state() == Status::ok) look_for_hang_up(Clock::now());
    return state() == Status::ok;
  }

  // A counter that the daemon advances while any command is unanswered.
  [[nodiscard]] std::uint32_t heartbeat() const noexcept {
    return memory_.block().heartbeat.load(std::memory_order_relaxed);
  }

  // Allocates from the first gap that fits, or gives nothing if the session is full. Throws
  // std::bad_alloc.
  std::optional<Allocation> allocate(std::size_t size) {
    size = round_up(std::max<std::size_t>(size, 1), page_size());
    const std::lock_guard lock{mutex_};
    std::size_t offset = 0;
    for (const auto& [start, length] : taken_) {
      if (start - offset >= size) break;
      offset = start + length;
    }
    const std::size_t end = std::min<std::size_t>(memory_.file_size(), UINT32_MAX);
    if (offset + size > end || slots_.all()) return std::nullopt;
    SharedMemory mapped = memory_.part(offset, size);
    if (!mapped) throw std::bad_alloc{};
    std::uint32_t slot = 0;
    while (slots_[slot]) ++slot;
    taken_.emplace(offset, size);
    slots_.set(slot);
    return Allocation{slot, static_cast<std::uint32_t>(offset), std::move(mapped)};
  }

  // Requires that the daemon has answered, and that the memory is wiped.
  void release(const Allocation& allocation) noexcept {
    ::madvise(allocation.memory.bytes().data(), allocation.memory.bytes().size(), MADV_REMOVE);
    const std::lock_guard lock{mutex_};
    taken_.erase(allocation.offset);
    slots_[allocation.slot] = false;
  }

  [[nodiscard]] Liveness launch(const Allocation& allocation, const Command& command) noexcept {
    ControlBlock& block = memory_.block();
    CommandSlot& slot = block.slots[allocation.slot];
    slot.command = command;
    slot.answer.store(Status::pending, std::memory_order_relaxed);
    const Clock::time_point now = Clock::now();
    const Liveness liveness{heartbeat(), now};
    block.launched[allocation.slot / 64].fetch_or(std::uint64_t{1} << allocation.slot % 64);
    if (block.doorbell.exchange(1) == 0 && !send(socket_.get(), bytes_of(std::byte{})) &&
        errno != EAGAIN) {
      lose_socket();
    }
    return liveness;
  }

  // The daemon's answer, `pending`, or why none will come.
  [[nodiscard]] Status poll(const Allocation& allocation, Liveness& liveness) noexcept {
    if (state() != Status::ok) return state();  // a late answer may be to an earlier command
    const Status answer =
        memory_.block().slots[allocation.slot].answer.load(std::memory_order_acquire);
    if (answer != Status::pending) return answer;
    check(liveness, Clock::now());
    return state() == Status::ok ? Status::pending : state();
  }

  // Requires that the daemon has answered.
  [[nodiscard]] std::chrono::nanoseconds cpu_time(const Allocation& allocation) const noexcept {
    const CommandSlot& slot = memory_.block().slots[allocation.slot];
    return slot.command.items * std::chrono::nanoseconds{slot.item_cpu_nanoseconds.load()};
  }

 private:
  static constexpr Clock::duration check_period = std::chrono::milliseconds{5};

  // `ok`, or why the session has ended.
  [[nodiscard]] Status state() const noexcept { return state_.load(std::memory_order_relaxed); }

  // Ends the session if the daemon has hung up, or its heartbeat has stopped for too long.
  void check(Liveness& liveness, Clock::time_point now) noexcept {
    look_for_hang_up(now);
    if (now < liveness.heard + check_period) return;  // the daemon keeps writing that cache line
    if (const std::uint32_t beat = heartbeat(); beat != liveness.beat) liveness = {beat, now};
    if (now - liveness.heard > patience_) lose(Status::timed_out, "gbpd does not answer");
  }

  // Looking takes two system calls, so it is done only once in each period. The daemon sends
  // nothing after its welcome, so a readable socket means that it has hung up.
  void look_for_hang_up(Clock::time_point now) noexcept {
    if (now < next_look_.load()) return;
    const NoCancellation no_cancellation;
    if (const int socket = socket_.get(); socket < 0 || wait_for_message(socket, {})) lose_socket();
    next_look_ = now + check_period;  // only now, so that no other thread skips a look too soon
  }

  void lose_socket() noexcept {
    lose(Status::no_device, socket_ ? "gbpd hung up" : "the program closed the socket to gbpd");
  }

  void lose(Status how, ErrorText why) noexcept {
    Status before = Status::ok;
    if (!state_.compare_exchange_strong(before, how)) return;
    last_error_ = why;
    ::shutdown(socket_.get(), SHUT_RDWR);
  }

  const PrivateDescriptor socket_;
  const SharedMemory memory_;
  const Clock::duration patience_;
  std::atomic<ErrorText>& last_error_;
  std::atomic<Status> state_{Status::ok};
  std::atomic<Clock::time_point> next_look_{at_once};

  std::mutex mutex_;                          // guards the members below
  std::map<std::size_t, std::size_t> taken_;  // lengths, by offset
  std::bitset<ControlBlock::slot_count> slots_;
};

}  // namespace gbp::detail::wire
