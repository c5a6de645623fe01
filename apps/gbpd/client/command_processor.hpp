#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "client/quotas.hpp"
#include "service/service.hpp"

namespace gbp::daemon {

// Reads one client's commands from the memory that it shares with the daemon, checks them, and
// hands them to the services. The client may write anything there at any time. One thread uses
// this.
//
// A lone request is launched at once. When a client already has requests in flight, its session
// polls for more every 500 us instead of being woken through the socket. A wake-up and a launch for
// each request would cost more CPU time than offloading saves.
class CommandProcessor {
 public:
  enum class State : std::uint8_t {
    idle,            // no command is unanswered
    waiting,         // all commands were submitted, and some are unanswered
    polling,         // small commands keep coming, and the client sends no wake-up for them
    backlogged,      // some commands could not be submitted yet
    protocol_error,  // the client has broken the protocol
  };

  // `memory` begins with a ControlBlock. It and the services must outlive the processor.
  CommandProcessor(std::span<std::byte> memory, const Services& services, MemoryCharge charge = {},
                   Peer peer = {});
  CommandProcessor(const CommandProcessor&) = delete;
  CommandProcessor& operator=(const CommandProcessor&) = delete;
  // Waits until the items that were submitted have completed.
  ~CommandProcessor();

  // Takes new commands, and submits what it can. The result says when to call it again.
  [[nodiscard]] State work();

 private:
  [[nodiscard]] bool take_commands();
  [[nodiscard]] bool take_command(std::size_t slot);
  [[nodiscard]] std::optional<Arrays> locate(const wire::Command& command) const;
  [[nodiscard]] bool charge_for(const wire::Command& command, const Service& service);
  [[nodiscard]] static bool submit(PendingCommand& pending, bool is_alone);

  const std::span<std::byte> memory_;
  wire::ControlBlock& block_;
  const Services& services_;
  MemoryCharge charge_;
  SessionClient client_;
  std::size_t reach_ = 0;  // the highest offset that any command has used in the client's memory
  // For one service: the most items in a command so far, and the most that can have been queued.
  struct Peak {
    std::size_t command = 0;
    std::size_t queued = 0;
  };
  std::map<const Service*, Peak> peaks_;
  std::atomic<std::size_t> unanswered_{0};
  std::deque<PendingCommand> pending_;        // by slot
  std::vector<PendingCommand*> unsubmitted_;  // oldest first
};

}  // namespace gbp::daemon
