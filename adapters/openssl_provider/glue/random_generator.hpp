#pragma once

#include <pthread.h>

#include <cstdint>

#include "glue/default_provider.hpp"

namespace gbp::provider {

// Finds out which random generator the program uses. A back end's randomness comes from the
// operating system, which also seeds OpenSSL's usual generator. A program that has chosen another
// must get its keys and nonces from that one, and so from OpenSSL's own code.
class RandomGenerator {
 public:
  // `openssl` must outlive it.
  explicit RandomGenerator(const DefaultProvider& openssl) noexcept;

  // Asking OpenSSL takes locks that busy threads would contend for, so each thread keeps the answer
  // for a few milliseconds. The thread that loaded the provider asks each time, because that is
  // where a program sets OpenSSL up.
  [[nodiscard]] bool is_the_usual_one() const noexcept;

 private:
  [[nodiscard]] bool has_usual_generators() const noexcept;
  [[nodiscard]] bool has_usual_seed() const noexcept;

  const pthread_t loader_ = ::pthread_self();
  const DefaultProvider& openssl_;
  const std::uint64_t id_;  // This identifies the object, whose address a later one may reuse.
};

}  // namespace gbp::provider
