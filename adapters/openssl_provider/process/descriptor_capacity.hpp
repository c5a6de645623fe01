#pragma once

#include <cstddef>

namespace gbp::provider {

// How many descriptors a program can handle. OpenSSL has no way to ask, and a number beyond that
// crashes some programs, so this looks at the program itself.
class DescriptorCapacity {
 public:
  // Takes the dynamic loader's lock, so call it as the provider loads.
  DescriptorCapacity() noexcept;

  // The first number that the program could not take, or could not open for itself.
  [[nodiscard]] std::size_t get() const noexcept;

 private:
  bool has_only_select_;
  bool is_haproxy_;
  void* const* haproxy_table_;  // null if it has none that we know
};

}  // namespace gbp::provider
