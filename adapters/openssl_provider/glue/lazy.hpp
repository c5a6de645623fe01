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

  // Any thread may call this. When threads race, each makes a value and one is kept.
  T& get(auto make) const {
    return detail::publish_once(value_, [&] { return std::make_unique<T>(make()); });
  }

  // Returns null if the value has not been made.
  [[nodiscard]] T* find() const noexcept { return value_.load(std::memory_order_acquire); }

  // Call this only while no other thread uses the value.
  void reset() noexcept { delete value_.exchange(nullptr); }

 private:
  mutable std::atomic<T*> value_{nullptr};
};

}  // namespace gbp::provider
