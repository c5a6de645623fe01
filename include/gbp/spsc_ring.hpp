#pragma once

#include <boost/lockfree/spsc_queue.hpp>
#include <cstddef>
#include <span>

namespace gbp {

// A bounded, wait-free queue from one producer to one consumer. Either role may pass to another
// thread, if the hand-over synchronises. It does not wipe its cells: queue handles, not secrets.
template <class T>
class SpscRing {
 public:
  explicit SpscRing(std::size_t capacity) : queue_{capacity} {}

  // Producer only. False if the ring is full.
  [[nodiscard]] bool push(const T& item) { return queue_.push(item); }

  // Producer only. Takes as many leading items as fit, and returns that count.
  [[nodiscard]] std::size_t push_some(std::span<const T> items) {
    return queue_.push(items.data(), items.size());
  }

  // Consumer only. False if the ring is empty.
  [[nodiscard]] bool pop(T& item) { return queue_.pop(item); }

  // Consumer only. Fills the front of `items` with the oldest entries, and returns their count.
  [[nodiscard]] std::size_t pop_some(std::span<T> items) {
    return queue_.pop(items.data(), items.size());
  }

 private:
  boost::lockfree::spsc_queue<T> queue_;
};

}  // namespace gbp
