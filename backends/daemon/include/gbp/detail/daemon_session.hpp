// One process's dealings with gbpd, from the daemon's welcome until either side hangs up.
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

#include "gbp/detail/daemon_lobby.hpp"
#include "gbp/detail/private_descriptor.hpp"
#include "gbp/detail/secret_pages.hpp"
#include "gbp/detail/shared_memory.hpp"
#include "gbp/detail/workers.hpp"

namespace gbp::detail::wire {

class Session {
 public:
  // A desk, and memory that is zero at first.
  struct Place {
    std::uint32_t desk = 0;
    std::uint32_t offset = 0;
    SharedMemory memory;
  };

  // What is known of the daemon while it owes one answer.
  struct Vigil {
    std::uint32_t beat = 0;
    Clock::time_point heard{};
    Clock::time_point next_check{};
  };

  // `memory` maps the Board. `complaint` gets the reason if the session is lost, and must outlive
  // it.
  Session(PrivateDescriptor socket, SharedMemory memory, Clock::duration patience,
          std::atomic<Complaint>& complaint)
      : socket_{std::move(socket)},
        memory_{std::move(memory)},
        patience_{patience},
        complaint_{complaint},
        taken_{{0, round_up(sizeof(Board), page_size())}} {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { ::shutdown(socket_.get(), SHUT_RDWR); }  // a child may hold a copy

  // `ok`, or why the session has ended.
  [[nodiscard]] Status state() const noexcept { return state_.load(std::memory_order_relaxed); }

  // It changes while the daemon is alive and owes an answer.
  [[nodiscard]] std::uint32_t heartbeat() const noexcept {
    return memory_.board().heartbeat.load(std::memory_order_relaxed);
  }

  // The first gap that fits. Throws std::bad_alloc.
  std::optional<Place> take_place(std::size_t size) {
    size = round_up(std::max<std::size_t>(size, 1), page_size());
    const std::lock_guard lock{mutex_};
    std::size_t offset = 0;
    for (const auto& [start, length] : taken_) {
      if (start - offset >= size) break;
      offset = start + length;
    }
    const std::size_t end = std::min<std::size_t>(memory_.file_size(), UINT32_MAX);
    if (offset + size > end || desks_.all()) return std::nullopt;
    SharedMemory mapped = memory_.part(offset, size);
    if (!mapped) throw std::bad_alloc{};
    std::uint32_t desk = 0;
    while (desks_[desk]) ++desk;
    taken_.emplace(offset, size);
    desks_.set(desk);
    return Place{desk, static_cast<std::uint32_t>(offset), std::move(mapped)};
  }

  // Requires that the daemon has answered, and that the memory is wiped.
  void give_back(const Place& place) noexcept {
    ::madvise(place.memory.bytes().data(), place.memory.bytes().size(), MADV_REMOVE);
    const std::lock_guard lock{mutex_};
    taken_.erase(place.offset);
    desks_[place.desk] = false;
  }

  [[nodiscard]] Vigil launch(const Place& place, const Order& order) noexcept {
    Board& board = memory_.board();
    Desk& desk = board.desks[place.desk];
    desk.order = order;
    desk.answer.store(Status::pending, std::memory_order_relaxed);
    const Clock::time_point now = Clock::now();
    const Vigil vigil{heartbeat(), now, now + check_period};
    board.launched[place.desk / 64].fetch_or(std::uint64_t{1} << place.desk % 64);
    if (board.rung.exchange(1) == 0 && !send(socket_.get(), bytes_of(std::byte{})) &&
        errno != EAGAIN) {
      lose_socket();
    }
    return vigil;
  }

  // The daemon's answer, `pending`, or why none will come.
  [[nodiscard]] Status poll(const Place& place, Vigil& vigil) noexcept {
    if (state() != Status::ok) return state();  // a late answer may be to an earlier order
    const Status answer = memory_.board().desks[place.desk].answer.load(std::memory_order_acquire);
    if (answer != Status::pending) return answer;
    if (const Clock::time_point now = Clock::now(); now >= vigil.next_check) check(vigil, now);
    return state() == Status::ok ? Status::pending : state();
  }

 private:
  static constexpr Clock::duration check_period = std::chrono::milliseconds{5};

  static std::size_t page_size() noexcept {
    return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  }

  void check(Vigil& vigil, Clock::time_point now) noexcept {
    vigil.next_check = now + check_period;
    const std::uint32_t beat = heartbeat();
    if (std::exchange(vigil.beat, beat) != beat) vigil.heard = now;
    // The daemon has nothing more to say, so any message is a hang-up.
    if (const int socket = socket_.get(); socket < 0 || wait_for_message(socket, {})) {
      lose_socket();
    } else if (now - vigil.heard > patience_) {
      lose(Status::timed_out, "gbpd does not answer");
    }
  }

  void lose_socket() noexcept {
    lose(Status::no_device, socket_ ? "gbpd hung up" : "the program closed the socket to gbpd");
  }

  void lose(Status how, Complaint why) noexcept {
    Status before = Status::ok;
    if (!state_.compare_exchange_strong(before, how)) return;
    complaint_ = why;
    ::shutdown(socket_.get(), SHUT_RDWR);
  }

  const PrivateDescriptor socket_;
  const SharedMemory memory_;
  const Clock::duration patience_;
  std::atomic<Complaint>& complaint_;
  std::atomic<Status> state_{Status::ok};

  std::mutex mutex_;                          // guards the rest
  std::map<std::size_t, std::size_t> taken_;  // lengths, by offset
  std::bitset<Board::desk_count> desks_;
};

}  // namespace gbp::detail::wire
