#pragma once

#include <doctest/doctest.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <ostream>
#include <random>
#include <span>
#include <string>
#include <thread>

#include "gbp/base/status.hpp"

namespace gbp {
inline std::ostream& operator<<(std::ostream& out, Status status) {
  return out << describe(status);
}
}  // namespace gbp

namespace gbp::test {

// Ends the whole program, so give such tests a CTest entry of their own. It ends as skipped, or as
// failed if a check has failed before.
[[noreturn]] void skip(const std::string& why);

std::string environment(const char* name, const char* otherwise);

// Waits for another thread's doing. The limit only keeps a failure from hanging.
template <class Condition>
[[nodiscard]] bool eventually(Condition condition) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds{60};
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::microseconds{200});
  }
  return true;
}

inline bool readable(int descriptor, int milliseconds) {
  pollfd wanted{descriptor, POLLIN, 0};
  return ::poll(&wanted, 1, milliseconds) == 1;
}

template <class T>
void randomise(std::mt19937& random, T& object) {
  for (auto& byte : std::as_writable_bytes(std::span{&object, 1})) {
    byte = static_cast<std::byte>(random());
  }
}

template <class T, std::size_t N>
void flip_a_bit(std::mt19937& random, std::span<T, N> objects) {
  const auto bytes = std::as_writable_bytes(objects);
  bytes[random() % bytes.size()] ^= static_cast<std::byte>(1U << random() % 8);
}

// Runs `body` in a child, and returns the child's wait status: zero if `body` returned true.
template <class Body>
int in_child(Body body, pid_t (*make_child)() = &::fork) {
  const pid_t child = make_child();
  if (child == 0) {
    ::alarm(60);
    try {
      std::_Exit(body() ? 0 : 1);
    } catch (...) {
      std::_Exit(2);
    }
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status;
}

}  // namespace gbp::test
