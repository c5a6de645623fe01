#include "fake_runtime.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <iterator>
#include <new>
#include <span>
#include <utility>

#include "gbp/detail/os/log.hpp"

namespace gbp::test {
namespace {

constexpr std::align_val_t alignment{256};

void insist(bool holds, std::string_view what) {
  if (!holds) detail::die(what);
}

}  // namespace

void FakeCard::hold(bool held) {
  const std::lock_guard lock{mutex_};
  held_ = held;
}

void FakeCard::hold_confined(bool held) {
  const std::lock_guard lock{mutex_};
  confined_held_ = held;
}

void FakeCard::set_fault(Fault fault) {
  const std::lock_guard lock{mutex_};
  fault_ = fault;
}

void FakeCard::fail_call(std::size_t nth_from_now) {
  const std::lock_guard lock{mutex_};
  calls_until_failure_ = nth_from_now;
}

bool FakeCard::failure_is_still_due() {
  const std::lock_guard lock{mutex_};
  return calls_until_failure_ != 0;
}

std::vector<FakeCard::Launch> FakeCard::launches() {
  const std::lock_guard lock{mutex_};
  return launches_;
}

std::size_t FakeCard::queued_work() {
  const std::lock_guard lock{mutex_};
  std::size_t count = 0;
  for (const Queue& queue : queues_) count += queue.work.size();
  return count;
}

std::size_t FakeCard::live_resources() {
  const std::lock_guard lock{mutex_};
  return queues_.size() + allocated_.size() + pinned_.size();
}

void FakeCard::finish_queued_work() {
  const std::lock_guard lock{mutex_};
  for (Queue& queue : queues_) {
    while (!queue.work.empty()) step(queue);
  }
}

bool FakeCard::memory_is_zero(std::size_t table_size) {
  finish_queued_work();
  const std::lock_guard lock{mutex_};
  const auto is_zero = [&](const auto& block) {
    return block.second == table_size ||
           std::ranges::all_of(std::span{block.first, block.second},
                               [](std::byte byte) { return byte == std::byte{}; });
  };
  return std::ranges::all_of(allocated_, is_zero) && std::ranges::all_of(pinned_, is_zero);
}

Outcome FakeCard::start(DeviceInfo& info) {
  return driver_.start([&]() -> Outcome {
    const std::lock_guard lock{mutex_};
    if (fault_ == Fault::absent) return {Status::no_device, "the fake card is absent"};
    info = {"fake card", 1, 32, true};
    return {};
  });
}

Outcome FakeCard::allocate(std::size_t size, void*& address) {
  const std::lock_guard lock{mutex_};
  if (const Outcome called = next_call(); !called) return called;
  address = std::memset(::operator new(size, alignment), 0xa5, size);  // as dirty as a real card's
  allocated_[static_cast<std::byte*>(address)] = size;
  return {};
}

void FakeCard::release(void* address) {
  const std::lock_guard lock{mutex_};
  insist(allocated_.erase(static_cast<std::byte*>(address)) == 1, "released unknown memory");
  ::operator delete(address, alignment);
}

Outcome FakeCard::pin(void* host, std::size_t size) {
  const std::lock_guard lock{mutex_};
  if (const Outcome called = next_call(); !called) return called;
  if (fault_ == Fault::pins_stick) stuck_[static_cast<std::byte*>(host)] = size;
  if (contains(stuck_, host, 1)) return {Status::device_error, "it is pinned already"};
  pinned_[static_cast<std::byte*>(host)] = size;
  return {};
}

Outcome FakeCard::unpin(void* host) {
  const std::lock_guard lock{mutex_};
  auto block = pinned_.extract(static_cast<std::byte*>(host));
  insist(!block.empty(), "unpinned unknown memory");
  if (fault_ != Fault::pins_stick) return {};
  stuck_.insert(std::move(block));
  return {Status::device_error, "it stays pinned"};
}

Outcome FakeCard::create(Stream& stream, Priority priority) {
  const std::lock_guard lock{mutex_};
  if (const Outcome called = next_call(); !called) return called;
  stream.queue = stream.marker = &queues_.emplace_back();
  queues_.back().is_confined = priority == Priority::confined;
  return {};
}

void FakeCard::destroy(Stream stream) {
  const std::lock_guard lock{mutex_};
  queues_.remove_if([&](const Queue& queue) {
    insist(&queue != stream.queue || (queue.work.empty() && queue.marks_ahead == 0),
           "destroyed a stream with work on it");
    return &queue == stream.queue;
  });
}

Outcome FakeCard::copy(void* to, const void* from, std::size_t size, const void* on_card,
                       Stream stream) {
  return enqueue(stream, [=, this] {
    insist(contains(allocated_, on_card, size), "copied outside the card's memory");
    std::memcpy(to, from, size);
  });
}

Outcome FakeCard::zero(void* address, std::size_t size, Stream stream) {
  return enqueue(stream, [=, this] {
    insist(contains(allocated_, address, size), "zeroed outside the card's memory");
    std::memset(address, 0, size);
  });
}

Outcome FakeCard::launch(const Batch& batch, Shape shape, std::function<void()> kernel,
                         Stream stream) {
  {
    const std::lock_guard lock{mutex_};
    launches_.push_back({batch.count, shape, contains(pinned_, batch.in, 1),
                         contains(pinned_, batch.input_arena, 1)});
  }
  return enqueue(stream, [batch, kernel = std::move(kernel), this] {
    insist(contains(allocated_, batch.in, 1) || contains(pinned_, batch.in, 1),
           "a kernel was given memory that the card cannot reach");
    insist(batch.table == nullptr || contains(allocated_, batch.table, 1),
           "a kernel was given a table that is not on the card");
    if (fault_ != Fault::does_nothing) kernel();
    if (fault_ == Fault::wrong_output) *static_cast<std::byte*>(batch.out) ^= std::byte{0x10};
  });
}

Outcome FakeCard::store(void* word, std::uint32_t value, Stream stream) {
  return enqueue(stream, [=, this] {
    insist(contains(pinned_, word, sizeof value), "stored outside pinned memory");
    if (fault_ == Fault::batch_fails) return;  // a real stream stops at a failure
    std::atomic_ref{*static_cast<std::uint32_t*>(word)}.store(value);
  });
}

Outcome FakeCard::mark(Stream stream) {
  auto& queue = *static_cast<Queue*>(stream.marker);
  const Outcome queued = enqueue(stream, [&queue] { --queue.marks_ahead; });
  const std::lock_guard lock{mutex_};
  if (queued) ++queue.marks_ahead;
  return queued;
}

Outcome FakeCard::reached(Stream stream) {
  const std::lock_guard lock{mutex_};
  for (std::size_t steps = held_ ? 0 : random_() % (4 * queues_.size()); steps > 0; --steps) {
    Queue& chosen = *std::next(queues_.begin(), static_cast<long>(random_() % queues_.size()));
    if (!chosen.work.empty() && !(chosen.is_confined && confined_held_)) step(chosen);
  }
  if (static_cast<Queue*>(stream.marker)->marks_ahead != 0) return {Status::pending};
  if (fault_ == Fault::batch_fails) return {Status::device_error, "the fake batch failed"};
  return next_call();
}

Outcome FakeCard::synchronize(Stream stream) {
  const std::lock_guard lock{mutex_};
  for (auto& queue = *static_cast<Queue*>(stream.queue); !queue.work.empty();) step(queue);
  return next_call();
}

bool FakeCard::contains(const Blocks& blocks, const void* address, std::size_t size) {
  const auto* first = static_cast<const std::byte*>(address);
  const auto after = blocks.upper_bound(first);
  return after != blocks.begin() &&
         first + size <= std::prev(after)->first + std::prev(after)->second;
}

void FakeCard::step(Queue& queue) {
  queue.work.front()();
  queue.work.pop_front();
}

Outcome FakeCard::next_call() {
  if (calls_until_failure_ == 0) return {};
  if (--calls_until_failure_ != 0) return {};
  return {Status::device_error, "the fake call failed"};
}

Outcome FakeCard::enqueue(Stream stream, std::function<void()> work) {
  const std::lock_guard lock{mutex_};
  if (const Outcome called = next_call(); !called) return called;
  static_cast<Queue*>(stream.queue)->work.push_back(std::move(work));
  return {};
}

}  // namespace gbp::test
