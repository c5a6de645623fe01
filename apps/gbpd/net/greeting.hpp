// Checks the Hello that a client sends.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include "gbp/detail/daemon_protocol.hpp"

namespace gbp::daemon {

namespace wire = detail::wire;

struct Greeting {
  wire::Verdict verdict = wire::Verdict::malformed;
  wire::Purpose purpose{};  // only with a welcome
};

inline Greeting parse_greeting(std::span<const std::byte> message) noexcept {
  if (message.size() < offsetof(wire::Hello, purpose)) return {};
  wire::Hello hello;
  std::memcpy(static_cast<void*>(&hello), message.data(), std::min(message.size(), sizeof hello));
  if (hello.magic != wire::magic) return {};
  if (hello.version != wire::version) return {wire::Verdict::wrong_version};
  const bool is_known =
      hello.purpose >= wire::Purpose::session && hello.purpose <= wire::Purpose::keys;
  if (message.size() != sizeof hello || !is_known) return {};
  return {wire::Verdict::welcome, hello.purpose};
}

}  // namespace gbp::daemon
