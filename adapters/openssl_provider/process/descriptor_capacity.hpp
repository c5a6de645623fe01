#pragma once

#include <cstddef>

namespace gbp::provider {

// Finds how many descriptors the program can handle. A number beyond that crashes some programs,
// and OpenSSL has no way to ask, so this inspects the program itself.
class DescriptorCapacity {
 public:
  // Takes the dynamic loader's lock, so call it as the provider loads.
  DescriptorCapacity() noexcept;

  // Returns the lowest descriptor number that the program could not handle, or could not open.
  [[nodiscard]] std::size_t get() const noexcept;

 private:
  bool has_only_select_;
  bool is_haproxy_;
  void* const* haproxy_table_;  // Null if HAProxy does not export the table.
};

}  // namespace gbp::provider
