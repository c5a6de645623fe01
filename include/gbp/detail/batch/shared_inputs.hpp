#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gbp/base/record.hpp"

namespace gbp::detail {

// Remembers which objects, such as keys, a batch's input arena already holds a copy of, by their
// addresses. It is a small hash table on the worker's stack, as a standard map would allocate for
// each.
class SharedInputs {
 public:
  // The slice for this address, which is empty until the caller sets it. Null if the table is too
  // full.
  Slice* place_of(const void* address) noexcept {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const std::size_t home = reinterpret_cast<std::uintptr_t>(address) * golden_ratio >> 56;
    for (std::size_t probe = 0; probe < most_probes; ++probe) {
      Entry& entry = entries_[(home + probe) % entries_.size()];
      if (entry.address == nullptr) entry.address = address;
      if (entry.address == address) return &entry.copy;
    }
    return nullptr;
  }

 private:
  static constexpr std::size_t most_probes = 64;

  struct Entry {
    const void* address;
    Slice copy;
  };
  std::array<Entry, 256> entries_{};
};

}  // namespace gbp::detail
