#include "client/clerk.hpp"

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

Clerk::Clerk(std::span<std::byte> memory, const Services& services, MemoryCharge charge)
    : memory_{memory},
      board_{*reinterpret_cast<wire::Board*>(memory.data())},
      services_{services},
      charge_{std::move(charge)} {
  for (wire::Desk& desk : board_.desks) jobs_.emplace_back(desk, owed_);
  unsent_.reserve(jobs_.size());
}

Clerk::~Clerk() {
  for (Job* job : unsent_) job->end_rest(Status::no_device);
  while (owed_ != 0) std::this_thread::sleep_for(std::chrono::milliseconds{1});
}

Clerk::State Clerk::work() {
  board_.heartbeat.fetch_add(1, std::memory_order_relaxed);
  const bool was_owing = owed_ != 0;
  board_.rung = 0;
  if (!take_orders()) return State::nonsense;

  std::uint64_t items = 0;
  for (const Job* job : unsent_) items += job->arrays.items;
  const bool are_few = items != 0 && items < batchful;
  const bool is_alone = are_few && !was_owing && unsent_.size() == 1;
  std::erase_if(unsent_, [&](Job* job) { return offer(*job, is_alone); });

  if (!unsent_.empty()) return State::behind;
  if (!are_few || is_alone) return owed_ != 0 ? State::owing : State::idle;
  board_.rung = 1;
  return State::busy;
}

bool Clerk::take_orders() {
  for (std::size_t word = 0; word < board_.launched.size(); ++word) {
    if (board_.launched[word] == 0) continue;
    for (std::uint64_t bits = board_.launched[word].exchange(0); bits != 0; bits &= bits - 1) {
      if (!take_order(64 * word + static_cast<std::size_t>(std::countr_zero(bits)))) return false;
    }
  }
  return true;
}

bool Clerk::take_order(std::size_t desk) {
  Job& job = jobs_[desk];
  if (job.is_busy()) return false;
  wire::Order order;
  snapshot(&order, reinterpret_cast<const std::byte*>(&board_.desks[desk].order), sizeof order);
  if (order.operation >= services_.size() || !services_[order.operation]) {
    board_.desks[desk].answer = Status::unsupported;  // the client may be the newer
    return true;
  }
  const auto arrays = locate(order, *services_[order.operation]);
  if (!arrays) return false;
  if (!charge_for(*arrays, *services_[order.operation])) {
    board_.desks[desk].answer = Status::no_resources;
    return true;
  }
  job.begin(*arrays);
  unsent_.push_back(&job);
  return true;
}

std::optional<Arrays> Clerk::locate(const wire::Order& order, const Service& service) const {
  bool fits = true;
  const auto at = [&](std::uint64_t offset, std::uint64_t size) {
    fits = fits && offset >= sizeof(wire::Board) && offset + size <= memory_.size();
    return fits ? memory_.subspan(offset, size) : std::span<std::byte>{};
  };
  const Arrays arrays{.operation = order.operation,
                      .items = order.items,
                      .in = at(order.in, order.items * service.in_size).data(),
                      .input_arena = at(order.input_arena, order.input_bytes),
                      .out = at(order.out, order.items * service.out_size).data(),
                      .status = at(order.status, order.items).data()};
  return fits ? std::optional{arrays} : std::nullopt;
}

// An order makes the daemon touch pages of the client's memory, and copy requests into its own.
// Neither is given back before the session ends, so only growth is charged.
bool Clerk::charge_for(const Arrays& arrays, const Service& service) {
  const auto offset = [&](const std::byte* at) {
    return static_cast<std::size_t>(at - memory_.data());
  };
  const std::size_t reach = std::max({reach_, offset(arrays.in) + arrays.items * service.in_size,
                                      offset(arrays.input_arena.data()) + arrays.input_arena.size(),
                                      offset(arrays.out) + arrays.items * service.out_size,
                                      offset(arrays.status) + arrays.items});
  Peak& peak = peaks_[arrays.operation];
  const std::size_t order = std::max<std::size_t>(peak.order, arrays.items);
  const std::size_t queued = std::max(peak.queued, std::min(order * (owed_ + 1), service.share));
  if (!charge_.add(reach - reach_ + (queued - peak.queued) * service.request_size)) {
    static constinit std::atomic_flag reported;
    if (!reported.test_and_set()) {
      detail::log_line("refused an order: its user's clients have all that --user-memory allows");
    }
    return false;
  }
  reach_ = reach;
  peak = {order, queued};
  return true;
}

// True once the service has all of it.
bool Clerk::offer(Job& job, bool is_alone) const {
  Service& service = *services_[job.arrays.operation];
  if (job.arrays.items != 0) {
    const bool has_all = service.submit(job);
    if (is_alone) service.hurry();
    return has_all;
  }
  const Status health = service.prepare();
  if (health == Status::pending && Clock::now() < job.begun + time_to_open) return false;
  job.end_rest(health == Status::pending ? Status::timed_out : health);
  return true;
}

}  // namespace gbp::daemon
