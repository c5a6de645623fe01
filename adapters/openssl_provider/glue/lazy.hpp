#pragma once

#include <atomic>
#include <memory>

#include "gbp/detail/os/process.hpp"

namespace gbp::provider {

// A value that is made on first use. It takes no lock, which a forked child could inherit.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { reset(); }

  // Any thread. When threads race, each makes a value and one is kept.
  T& get(auto make) const {
    return detail::publish_once(value_, [&] { return std::make_unique<T>(make()); });
  }

  // Null if it has not been made.
  [[nodiscard]] T* find() const noexcept { return value_.load(std::memory_order_acquire); }

  // Only while no other thread uses it.
  void reset() noexcept { delete value_.exchange(nullptr); }

 private:
  mutable std::atomic<T*> value_{nullptr};
};

}  // namespace gbp::provider
