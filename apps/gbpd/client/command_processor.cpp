#include "client/command_processor.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <new>
#include <thread>
#include <utility>

#include "gbp/detail/os/log.hpp"

namespace gbp::daemon {
namespace {

// How long the back end may take to open a kernel and pass its self-test.
constexpr std::chrono::seconds time_to_open{10};
// Fewer items than this do not pay for a wake-up and a launch of their own.
constexpr std::uint64_t worthwhile_items = 128;

}  // namespace

CommandProcessor::CommandProcessor(std::span<std::byte> memory, const Services& services,
                                   MemoryCharge charge, Peer peer)
    : memory_{memory},
      block_{*reinterpret_cast<wire::ControlBlock*>(memory.data())},
      services_{services},
      charge_{std::move(charge)},
      client_{std::move(peer)} {
  for (wire::CommandSlot& slot : block_.slots) pending_.emplace_back(slot, client_, unanswered_);
  unsubmitted_.reserve(pending_.size());
}

CommandProcessor::~CommandProcessor() {
  for (PendingCommand* pending : unsubmitted_) pending->end_rest(Status::no_device);
  while (unanswered_ != 0) std::this_thread::sleep_for(std::chrono::milliseconds{1});
}

CommandProcessor::State CommandProcessor::work() {
  block_.heartbeat.fetch_add(1, std::memory_order_relaxed);
  const bool had_unanswered = unanswered_ != 0;
  block_.doorbell = 0;
  if (!take_commands()) return State::protocol_error;

  std::uint64_t items = 0;
  for (const PendingCommand* pending : unsubmitted_) items += pending->arrays.items;
  const bool are_few = items != 0 && items < worthwhile_items;
  const bool is_alone = are_few && !had_unanswered && unsubmitted_.size() == 1;
  std::erase_if(unsubmitted_, [&](PendingCommand* pending) { return submit(*pending, is_alone); });

  if (!unsubmitted_.empty()) return State::backlogged;
  if (!are_few || is_alone) return unanswered_ != 0 ? State::waiting : State::idle;
  block_.doorbell = 1;
  return State::polling;
}

// This and take_command() return false if the client has broken the protocol.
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
  const auto served = services_.find(command.kernel);
  if (served == services_.end()) {
    block_.slots[slot].answer = Status::unsupported;  // no error: the client is of another release
    return true;
  }
  const auto arrays = locate(command);
  if (!arrays) return false;
  if (!charge_for(command, *served->second)) {
    block_.slots[slot].answer = Status::no_resources;
    return true;
  }
  const auto cost = std::min<std::int64_t>(served->second->item_cpu_time().count(), UINT32_MAX);
  block_.slots[slot].item_cpu_nanoseconds = static_cast<std::uint32_t>(cost);
  pending.begin(*served->second, *arrays);
  unsubmitted_.push_back(&pending);
  return true;
}

// Gives nothing unless every array lies within the session's memory, after its ControlBlock.
std::optional<Arrays> CommandProcessor::locate(const wire::Command& command) const {
  bool fits = true;
  const auto at = [&](std::uint64_t offset, std::uint64_t size) {
    fits = fits && offset >= sizeof(wire::ControlBlock) && offset + size <= memory_.size();
    return fits ? memory_.subspan(offset, size) : std::span<std::byte>{};
  };
  const std::uint64_t items = command.items;
  const Arrays arrays{.items = command.items,
                      .in = at(command.in, items * command.kernel.in_size).data(),
                      .input_arena = at(command.input_arena, command.input_bytes),
                      .out = at(command.out, items * command.kernel.out_size).data(),
                      .status = at(command.status, items).data()};
  return fits ? std::optional{arrays} : std::nullopt;
}

// Charges the client's user for the pages of shared memory that a command makes the daemon touch,
// and for the copies of its requests. Neither is given back before the session ends, so only growth
// is charged. Returns false if the quota does not allow it.
bool CommandProcessor::charge_for(const wire::Command& command, const Service& service) {
  const std::size_t items = command.items;
  const std::size_t reach =
      std::max({reach_, command.in + items * command.kernel.in_size,
                std::size_t{command.input_arena} + command.input_bytes,
                command.out + items * command.kernel.out_size, command.status + items});
  Peak& peak = peaks_[&service];
  const std::size_t largest = std::max(peak.command, items);
  const std::size_t queued =
      std::max(peak.queued,
               std::min(largest * (unanswered_ + 1), std::size_t{service.options.max_in_flight}));
  if (!charge_.add(reach - reach_ + (queued - peak.queued) * service.request_size)) {
    static constinit std::atomic_flag reported;
    if (!reported.test_and_set()) {
      detail::log_line("refused a command: its user's clients have all that --user-memory allows");
    }
    return false;
  }
  reach_ = reach;
  peak = {largest, queued};
  return true;
}

// Submits what the client's share allows, or answers a command of no items once the service has
// opened. Returns false if it must be called again.
bool CommandProcessor::submit(PendingCommand& pending, bool is_alone) {
  Service& service = *pending.service;
  if (pending.arrays.items != 0) {
    const bool has_all = service.submit(pending);
    if (is_alone) service.flush();
    return has_all;
  }
  Status health = Status::no_resources;
  try {
    health = service.prepare();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the status says so
  }
  if (health == Status::pending && Clock::now() < pending.begun + time_to_open) return false;
  pending.end_rest(health == Status::pending ? Status::timed_out : health);
  return true;
}

}  // namespace gbp::daemon
