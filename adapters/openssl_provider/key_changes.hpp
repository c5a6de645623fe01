#pragma once

#include <atomic>
#include <cstdint>

#include "dispatch_table.hpp"

namespace gbp::provider {

// Counts the calls that can change a key object in place. Reading a key out through its parameters
// costs as much as all the rest of an offloaded operation, so a context that is used again keeps
// its copy for as long as this count stands.
class KeyChanges {
 public:
  [[nodiscard]] static std::uint64_t count() noexcept {
    return count_.load(std::memory_order_relaxed);
  }

  // The default provider's function for the entry, wrapped to be counted. These entries take no
  // context, but their inner functions are the same in every library context.
  template <auto Algorithm, int Id, class... Args>
  static auto counting(const DispatchTable& inner, Entry<Id, int(Args...)> entry) noexcept {
    static constinit std::atomic<int (*)(Args...)> function{nullptr};
    function = inner[entry];
    return +[](Args... args) {
      count_.fetch_add(1, std::memory_order_relaxed);
      return function.load(std::memory_order_relaxed)(args...);
    };
  }

 private:
  static inline constinit std::atomic<std::uint64_t> count_{0};
};

}  // namespace gbp::provider
