#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/keystore.hpp"

namespace gbp::detail {

// A Keystore and its refill policy. A round of refilling begins when a taker finds the store half
// empty, and ends when the batches that top it up have landed. Nothing is made before the first
// take.
template <class T>
class Stock {
 public:
  explicit Stock(std::uint32_t capacity) : store_{capacity} {}

  [[nodiscard]] Once<T> take() noexcept { return store_.take(); }
  [[nodiscard]] std::size_t size() const noexcept { return store_.size(); }

  // Any thread. True for the one caller that begins a round, and must wake the lead worker.
  [[nodiscard]] bool begin_round_if_low() noexcept {
    return !refilling_.load() && 2 * store_.size() <= store_.capacity() && store_.capacity() != 0 &&
           !refilling_.exchange(true);
  }

  // The rest is for the lead worker.

  // How many entries this round has yet to order.
  [[nodiscard]] std::size_t to_order() noexcept {
    if (!counted_ && refilling_.load()) {
      to_order_ = std::max<std::size_t>(store_.capacity() - store_.size(), 1);
      counted_ = true;
    }
    return to_order_;
  }

  void ordered(std::size_t count) noexcept {
    to_order_ -= count;
    on_order_ += count;
  }

  // `good` is what came of an order of `count`. After a round that brought nothing, the next take
  // begins another: a broken device is not retried in a loop.
  void landed(std::size_t count, std::span<T> good) noexcept {
    store_.put(good);
    on_order_ -= count;
    if (good.empty()) to_order_ = 0;
    if (to_order_ != 0 || on_order_ != 0) return;
    counted_ = false;
    refilling_ = false;
    if (!good.empty()) static_cast<void>(begin_round_if_low());
  }

 private:
  Keystore<T> store_;
  std::atomic<bool> refilling_{false};
  bool counted_ = false;
  std::size_t to_order_ = 0;
  std::size_t on_order_ = 0;
};

// Stands in for the Stock of an online operation.
struct NoStock {
  explicit NoStock(std::uint32_t /*capacity*/) noexcept {}
  [[nodiscard]] static std::size_t to_order() noexcept { return 0; }
};

}  // namespace gbp::detail
