#pragma once

#include <pthread.h>

#include <cstdint>

#include "glue/default_provider.hpp"

namespace gbp::provider {

// A back end's randomness comes from the kernel, by which OpenSSL's usual generator is seeded too.
// A program that has chosen another generator must get its keys and nonces from that one, and so
// from OpenSSL's own code.
class RandomGenerator {
 public:
  // `openssl` must outlive it.
  explicit RandomGenerator(const DefaultProvider& openssl) noexcept;

  // Whether the program uses OpenSSL's usual one. Asking takes locks that busy threads would fight
  // over, so they keep the answer for a few milliseconds. The thread that loaded the provider asks
  // each time, as that is where a program sets OpenSSL up.
  [[nodiscard]] bool is_the_usual_one() const noexcept;

 private:
  [[nodiscard]] bool has_usual_generators() const noexcept;
  [[nodiscard]] bool has_usual_seed() const noexcept;

  const pthread_t loader_ = ::pthread_self();
  const DefaultProvider& openssl_;
  const std::uint64_t id_;  // unlike its address, no later object has it
};

}  // namespace gbp::provider
