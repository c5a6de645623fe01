#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "client/quotas.hpp"
#include "service/service.hpp"

namespace gbp::daemon {

// Takes one client's orders from its memory, and hands them to the services. It believes nothing
// that it reads there. One thread uses it.
//
// A lone request is launched at once. But a ring, a launch and the waking of threads cost more CPU
// time than one request saves, so those of a client that has several under way are left to gather.
class Clerk {
 public:
  enum class State : std::uint8_t {
    idle,
    owing,     // answers are still to come
    busy,      // small orders keep coming, and the client does not ring for them: look again soon
    behind,    // some orders have to be offered again soon
    nonsense,  // the client has broken the protocol
  };

  // `memory` begins with a Board. It and the services must outlive the clerk.
  Clerk(std::span<std::byte> memory, const Services& services, MemoryCharge charge = {});
  Clerk(const Clerk&) = delete;
  Clerk& operator=(const Clerk&) = delete;
  // Waits for what was submitted.
  ~Clerk();

  [[nodiscard]] State work();

 private:
  [[nodiscard]] bool take_orders();
  [[nodiscard]] bool take_order(std::size_t desk);
  [[nodiscard]] std::optional<Arrays> locate(const wire::Order& order,
                                             const Service& service) const;
  [[nodiscard]] bool charge_for(const Arrays& arrays, const Service& service);
  [[nodiscard]] bool offer(Job& job, bool is_alone) const;

  const std::span<std::byte> memory_;
  wire::Board& board_;
  const Services& services_;
  MemoryCharge charge_;
  std::size_t reach_ = 0;  // the end of what any order has named in the client's memory
  // By operation: the items of its largest order, and the most that can have been queued.
  struct Peak {
    std::size_t order = 0;
    std::size_t queued = 0;
  };
  std::array<Peak, std::tuple_size_v<Services>> peaks_{};
  std::atomic<std::size_t> owed_{0};
  std::deque<Job> jobs_;      // by desk
  std::vector<Job*> unsent_;  // oldest first
};

}  // namespace gbp::daemon
