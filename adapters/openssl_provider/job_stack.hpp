#pragma once

#include <cstddef>
#include <span>

namespace gbp::provider {

// The stack of one of OpenSSL's asynchronous jobs, which is most of what an abandoned job leaks.
class JobStack {
 public:
  JobStack() = default;

  // That of the job which is running. It is empty if it cannot be found.
  static JobStack current() noexcept;

  // Wipes it, and returns its whole pages to the system. Requires that the job never runs again.
  void give_back() const noexcept;

 private:
  std::span<std::byte> bytes_;
};

}  // namespace gbp::provider
