#include "client/command_processor.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <thread>
#include <utility>

namespace gbp::daemon {
namespace {

// For a device to open an operation and test it.
constexpr std::chrono::seconds time_to_open{10};
// So many items are worth a batch.
constexpr std::uint64_t batchful = 128;

}  // namespace

CommandProcessor::CommandProcessor(std::span<std::byte> memory, const Services& services,
                                   MemoryCharge charge)
    : memory_{memory},
      block_{*reinterpret_cast<wire::ControlBlock*>(memory.data())},
      services_{services},
      charge_{std::move(charge)} {
  for (wire::CommandSlot& slot : block_.slots) pending_.emplace_back(slot, owed_);
  unsent_.reserve(pending_.size());
}

CommandProcessor::~CommandProcessor() {
  for (PendingCommand* pending : unsent_) pending->end_rest(Status::no_device);
  while (owed_ != 0) std::this_thread::sleep_for(std::chrono::milliseconds{1});
}

CommandProcessor::State CommandProcessor::work() {
  block_.heartbeat.fetch_add(1, std::memory_order_relaxed);
  const bool was_owing = owed_ != 0;
  block_.doorbell = 0;
  if (!take_commands()) return State::protocol_error;

  std::uint64_t items = 0;
  for (const PendingCommand* pending : unsent_) items += pending->arrays.items;
  const bool are_few = items != 0 && items < batchful;
  const bool is_alone = are_few && !was_owing && unsent_.size() == 1;
  std::erase_if(unsent_, [&](PendingCommand* pending) { return offer(*pending, is_alone); });

  if (!unsent_.empty()) return State::behind;
  if (!are_few || is_alone) return owed_ != 0 ? State::owing : State::idle;
  block_.doorbell = 1;
  return State::busy;
}

bool CommandProcessor::take_commands() {
  for (std::size_t word = 0; word < block_.launched.size(); ++word) {
    if (block_.launched[word] == 0) continue;
    for (std::uint64_t bits = block_.launched[word].exchange(0); bits != 0; bits &= bits - 1) {
      if (!take_command(64 * word + static_cast<std::size_t>(std::countr_zero(bits)))) return false;
    }
  }
  return true;
}

bool CommandProcessor::take_command(std::size_t slot) {
  PendingCommand& pending = pending_[slot];
  if (pending.is_busy()) return false;
  wire::Command command;
  snapshot(&command, reinterpret_cast<const std::byte*>(&block_.slots[slot].command),
           sizeof command);
  if (command.operation >= services_.size() || !services_[command.operation]) {
    block_.slots[slot].answer = Status::unsupported;  // the client may be the newer
    return true;
  }
  const auto arrays = locate(command, *services_[command.operation]);
  if (!arrays) return false;
  if (!charge_for(*arrays, *services_[command.operation])) {
    block_.slots[slot].answer = Status::no_resources;
    return true;
  }
  pending.begin(*arrays);
  unsent_.push_back(&pending);
  return true;
}

std::optional<Arrays> CommandProcessor::locate(const wire::Command& command,
                                               const Service& service) const {
  bool fits = true;
  const auto at = [&](std::uint64_t offset, std::uint64_t size) {
    fits = fits && offset >= sizeof(wire::ControlBlock) && offset + size <= memory_.size();
    return fits ? memory_.subspan(offset, size) : std::span<std::byte>{};
  };
  const Arrays arrays{.operation = command.operation,
                      .items = command.items,
                      .in = at(command.in, command.items * service.in_size).data(),
                      .input_arena = at(command.input_arena, command.input_bytes),
                      .out = at(command.out, command.items * service.out_size).data(),
                      .status = at(command.status, command.items).data()};
  return fits ? std::optional{arrays} : std::nullopt;
}

// A command makes the daemon touch pages of the client's memory, and copy requests into its own.
// Neither is given back before the session ends, so only growth is charged.
bool CommandProcessor::charge_for(const Arrays& arrays, const Service& service) {
  const auto offset = [&](const std::byte* at) {
    return static_cast<std::size_t>(at - memory_.data());
  };
  const std::size_t reach = std::max({reach_, offset(arrays.in) + arrays.items * service.in_size,
                                      offset(arrays.input_arena.data()) + arrays.input_arena.size(),
                                      offset(arrays.out) + arrays.items * service.out_size,
                                      offset(arrays.status) + arrays.items});
  Peak& peak = peaks_[arrays.operation];
  const std::size_t command = std::max<std::size_t>(peak.command, arrays.items);
  const std::size_t queued = std::max(peak.queued, std::min(command * (owed_ + 1), service.share));
  if (!charge_.add(reach - reach_ + (queued - peak.queued) * service.request_size)) {
    static constinit std::atomic_flag reported;
    if (!reported.test_and_set()) {
      detail::log_line("refused a command: its user's clients have all that --user-memory allows");
    }
    return false;
  }
  reach_ = reach;
  peak = {command, queued};
  return true;
}

// True once the service has all of it.
bool CommandProcessor::offer(PendingCommand& pending, bool is_alone) const {
  Service& service = *services_[pending.arrays.operation];
  if (pending.arrays.items != 0) {
    const bool has_all = service.submit(pending);
    if (is_alone) service.flush();
    return has_all;
  }
  const Status health = service.prepare();
  if (health == Status::pending && Clock::now() < pending.begun + time_to_open) return false;
  pending.end_rest(health == Status::pending ? Status::timed_out : health);
  return true;
}

}  // namespace gbp::daemon
