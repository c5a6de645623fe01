#pragma once

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "gbp/detail/engine/batch_slot.hpp"
#include "gbp/detail/os/secret_pages.hpp"

namespace gbp::detail {

// One worker's channels for one operation.
struct alignas(cache_line) WorkerState {
  std::mutex mutex;  // held by its worker for each step, and by Engine::close()
  std::vector<BatchSlot> flights;
  RequestList backlog;  // taken from the queues, but too much for the last batch's arenas

  [[nodiscard]] bool is_idle() const noexcept {
    return std::ranges::none_of(flights, &BatchSlot::airborne);
  }

  void close_channels() noexcept {
    for (BatchSlot& flight : flights) flight.channel.reset();
  }

  // Gives a flight that is about to launch the idle channel whose device has the least to do.
  void trade_for_lightest(BatchSlot& flight) noexcept {
    if (flight.channel->load() == 0) return;
    for (BatchSlot& other : flights) {
      if (other.channel && !other.airborne && other.channel->is_usable() &&
          other.channel->load() < flight.channel->load()) {
        std::swap(flight.channel, other.channel);
        std::swap(flight.tested_at, other.tested_at);
      }
    }
  }
};

}  // namespace gbp::detail
