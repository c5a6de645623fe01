#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "gbp/detail/os/clock.hpp"
#include "gbp/keystore.hpp"
#include "gbp/options.hpp"

namespace gbp::detail {

// The stock is a dispatcher's precomputed entries, such as key pairs. This base class decides when
// to refill it. A round of refilling begins when a taker leaves a keystore half empty, and ends
// when the batches that top up all the keystores have completed. Nothing is made before the first
// take.
//
// Used by itself, it has no keystores and never begins a round, which suits an online operation.
class Stock {
 public:
  Stock() = default;
  Stock(const Stock&) = delete;
  Stock& operator=(const Stock&) = delete;
  virtual ~Stock() = default;

  static std::unique_ptr<Stock> make(const Options& /*options*/) {
    return std::make_unique<Stock>();
  }

  [[nodiscard]] virtual std::size_t size() const noexcept { return 0; }
  virtual void clear() noexcept {}

  // Any thread. True for the one caller that begins a round, and must wake the primary worker.
  [[nodiscard]] bool begin_round() noexcept {
    std::size_t idle = 0;
    if (outstanding_.load() != idle || lacking() == 0) return false;
    if (!outstanding_.compare_exchange_strong(idle, 1)) return false;
    resize();
    const std::size_t count = std::max<std::size_t>(lacking(), 1);
    outstanding_ = count;
    unclaimed_ += count;
    return true;
  }

  // Any thread. Empty between rounds, and otherwise a number that changes as the round advances.
  [[nodiscard]] std::optional<std::size_t> progress() const noexcept {
    return outstanding_.load() == 0 ? std::nullopt : std::optional{batches_.load()};
  }

  // The rest is for workers. Each claims a number of the round's entries, and must later pass that
  // same number to add() or cancel_round().

  [[nodiscard]] std::size_t unclaimed() const noexcept { return unclaimed_.load(); }

  [[nodiscard]] std::size_t claim(std::size_t limit) noexcept {
    std::size_t left = unclaimed_.load();
    while (left != 0 && !unclaimed_.compare_exchange_weak(left, left - std::min(left, limit))) {
    }
    return std::min(left, limit);
  }

  // Stores the `good` entries that a claim of `count` produced. `seeded` is from before their
  // randomness was drawn. If there are none, the round is given up and the next take begins
  // another, so that a broken device is not retried in a loop.
  void add(std::size_t count, std::span<std::byte> good, Timestamp seeded) noexcept {
    if (good.empty()) count += unclaimed_.exchange(0);
    put(good, seeded);
    ++batches_;
    const bool round_is_over = count != 0 && outstanding_.fetch_sub(count) == count;
    if (round_is_over && !good.empty() && has_low_store()) static_cast<void>(begin_round());
  }

  void cancel_round(std::size_t claimed) noexcept { add(claimed, {}, {}); }

 private:
  virtual void put(std::span<std::byte> /*entries*/, Timestamp /*seeded*/) noexcept {}
  [[nodiscard]] virtual bool has_low_store() const noexcept { return false; }
  // How many entries a round would have to make.
  [[nodiscard]] virtual std::size_t lacking() const noexcept { return 0; }
  // Called by the one thread that begins a round.
  virtual void resize() noexcept {}

  alignas(cache_line) std::atomic<std::size_t> outstanding_{
      0};  // of this round; zero between rounds
  std::atomic<std::size_t> batches_{0};
  alignas(cache_line) std::atomic<std::size_t> unclaimed_{0};
};

// A stock of entries of type T. It is split among several keystores, and each core takes from its
// own, so that cores do not contend for one keystore's index.
template <class T>
class StockOf final : public Stock {
 public:
  // Throws std::bad_alloc.
  static std::unique_ptr<Stock> make(const Options& options) {
    return std::unique_ptr<Stock>{new StockOf{options.stock, options.least_stock}};
  }

  // Any thread. Sets `is_due` if a round of refilling should begin.
  [[nodiscard]] Once<T> take(bool& is_due) noexcept {
    const auto core = static_cast<std::size_t>(::sched_getcpu());
    Once<T> entry = at(core).take_fresh();
    is_due = is_low(at(core));
    for (std::size_t i = 1; !entry && i < in_use().size(); ++i) {
      if (at(core + i).size() != 0) entry = at(core + i).take_fresh();
    }
    return entry;
  }

  [[nodiscard]] std::size_t size() const noexcept override {
    std::size_t total = 0;
    for (const auto& store : stores_) total += store->size();
    return total;
  }

  void clear() noexcept override {
    for (const auto& store : stores_) {
      while (store->take()) {
      }
    }
  }

 private:
  static constexpr std::uint32_t smallest_store = 512;  // so that a round is worth its launch
  static constexpr std::uint32_t most_stores = 16;
  // A stock that is sized by use doubles if half of it went sooner than this, which leaves a refill
  // ample time. It halves if half of it lasted so long that the rest is about to expire.
  static constexpr Clock::duration grow_within = std::chrono::milliseconds{50};
  static constexpr Clock::duration shrink_after = std::chrono::seconds{20};

  // Entries expire, so that an old snapshot of the process, or one read of its memory, cannot
  // reveal the keys of connections that are made long after. The clocks are coarse, so this keeps
  // it under a minute.
  static constexpr std::uint32_t lifetime_seconds = 55;

  struct Store : Keystore<T> {
    using Keystore<T>::Keystore;
    using Keystore<T>::put;

    // The clocks are read after the entry is claimed. Read before, they could be older than an
    // entry that has just been stored, which would then be discarded as coming from the future.
    Once<T> take_fresh() noexcept {
      return this->take_first(
          [](Timestamp made) { return made.is_within(lifetime_seconds, Timestamp::now()); });
    }

    alignas(cache_line) std::mutex filler;
  };

  // A keystore that got less locked memory than it asked for could never be filled, and would begin
  // rounds for ever. So all of them are then made again, for half of the capacity.
  StockOf(std::uint32_t capacity, std::uint32_t least) {
    while (!make_stores(capacity)) capacity /= 2;
    const std::size_t largest = stores_.front()->capacity();
    const bool is_sized_by_use = least != 0 && least < capacity;
    level_ = least_level_ = is_sized_by_use ? std::min<std::size_t>(least, largest) : largest;
    stores_in_use_ = is_sized_by_use ? 1 : stores_.size();
  }

  bool make_stores(std::uint32_t capacity) {
    stores_.clear();
    const std::uint32_t count =
        std::bit_floor(std::clamp(capacity / smallest_store, 1U, most_stores));
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::uint32_t share = capacity / count + (i < capacity % count ? 1 : 0);
      if (stores_.emplace_back(std::make_unique<Store>(share))->capacity() != share) return false;
    }
    return true;
  }

  // Their number is a power of two.
  [[nodiscard]] std::span<const std::unique_ptr<Store>> in_use() const noexcept {
    return {stores_.data(), stores_in_use_.load(std::memory_order_relaxed)};
  }
  [[nodiscard]] Store& at(std::size_t position) const noexcept {
    return *stores_[position & (in_use().size() - 1)];
  }

  // How many entries a round fills this keystore up to.
  [[nodiscard]] std::size_t level_of(const Store& store) const noexcept {
    return std::min(level_.load(std::memory_order_relaxed), store.capacity());
  }
  [[nodiscard]] std::size_t room_in(const Store& store) const noexcept {
    const std::size_t level = level_of(store);
    return level - std::min(level, store.size());
  }
  [[nodiscard]] bool is_low(const Store& store) const noexcept {
    return 2 * store.size() <= level_of(store);
  }

  [[nodiscard]] bool has_low_store() const noexcept override {
    return std::ranges::any_of(in_use(), [&](const auto& store) { return is_low(*store); });
  }

  [[nodiscard]] std::size_t lacking() const noexcept override {
    std::size_t total = 0;
    for (const auto& store : in_use()) total += room_in(*store);
    return total;
  }

  // More keystores come into use only once the first is at its capacity. None goes out of use
  // again, since entries could be left in it.
  void resize() noexcept override {
    const Clock::time_point now = Clock::now();
    const Clock::time_point previous = last_refill_;
    if (previous < now - shrink_after) level_ = std::max(level_ / 2, least_level_);
    if (previous < now - grow_within) return;
    if (level_ < stores_.front()->capacity()) {
      level_ = 2 * level_;
    } else {
      stores_in_use_ = std::min(2 * stores_in_use_, stores_.size());
    }
  }

  void put(std::span<std::byte> bytes, Timestamp seeded) noexcept override {
    std::span<T> entries{reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
    if (!entries.empty()) last_refill_ = Clock::now();
    const std::size_t first = next_to_fill_.fetch_add(1, std::memory_order_relaxed);
    for (std::size_t i = 0; i < in_use().size() && !entries.empty(); ++i) {
      Store& store = at(first + i);
      const std::lock_guard lock{store.filler};
      const std::size_t share = std::min(entries.size(), room_in(store));
      store.put(entries.first(share), seeded);
      entries = entries.subspan(share);
    }
  }

  alignas(cache_line) std::vector<std::unique_ptr<Store>> stores_;  // takers read this line
  std::atomic<std::size_t> stores_in_use_{0};
  std::atomic<std::size_t> level_{0};  // of each of those
  std::size_t least_level_ = 0;
  alignas(cache_line) std::atomic<std::size_t> next_to_fill_{0};
  std::atomic<Clock::time_point> last_refill_{at_once};
};

}  // namespace gbp::detail
