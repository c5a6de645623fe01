#pragma once

#include <cstdint>

#include "default_provider.hpp"

namespace gbp::provider {

// A back end's randomness comes from the kernel, by which OpenSSL's usual generator is seeded too.
// A program that has chosen another generator must get its keys and nonces from that one, and so
// from OpenSSL's own code.
class RandomGenerator {
 public:
  // `openssl` must outlive it.
  explicit RandomGenerator(const DefaultProvider& openssl) noexcept;

  // Whether the program uses OpenSSL's usual one. Asking takes locks, so each thread keeps the
  // answer for a few milliseconds.
  [[nodiscard]] bool is_the_usual_one() const noexcept;

 private:
  [[nodiscard]] bool ask() const noexcept;

  const DefaultProvider& openssl_;
  const std::uint64_t id_;  // unlike its address, no later object has it
};

}  // namespace gbp::provider
