// How the provider sets up each operation's dispatcher and router.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "config/settings.hpp"
#include "devices/device.hpp"
#include "gbp/dispatcher.hpp"

namespace gbp::provider {

// About what OpenSSL takes on a fast core. An operation that is within a factor of two of 35 us
// needs no entry.
constexpr std::chrono::microseconds cost_on_cpu(std::string_view operation) {
  constexpr auto costs = std::to_array<std::pair<std::string_view, int>>({
      // OpenSSL 3.5.9 on a Zen 3 core, which is about half as fast, signs in 0.7, 1.1 and 1.3 ms,
      // and verifies or makes a key in 0.15, 0.21 and 0.31.
      {"mldsa44_sign", 350},
      {"mldsa65_sign", 550},
      {"mldsa87_sign", 650},
      {"mldsa44", 75},
      {"mldsa65", 105},
      {"mldsa87", 155},
      {"rsa2048", 300},
      {"rsa3072", 1000},
      {"rsa4096", 2200},
      {"ed25519_verify", 120},
      {"x25519mlkem768", 100},
      {"p256_verify", 80},
      {"p256_ecdh", 55},
      {"p256", 20},
  });
  const auto* const found =
      std::ranges::find_if(costs, [&](auto cost) { return operation.starts_with(cost.first); });
  return std::chrono::microseconds{found == costs.end() ? 35 : found->second};
}

// On the CPU, a tenth of the default deadline's worth.
constexpr std::size_t least_window(std::string_view operation, DeviceKind kind) {
  const auto fitting = std::chrono::milliseconds{50} / cost_on_cpu(operation);
  return kind == DeviceKind::cpu ? static_cast<std::size_t>(fitting) : 0;
}

// Half of the stock must last through a refill, and nonces go several times as fast as keys.
template <class Op>
inline constexpr std::uint32_t full_stock = [] {
  if (Op::dependency == Dependency::full) return 0U;
  if (Op::name.starts_with("mldsa")) return 512U;  // no handshake needs one
  return Op::dependency == Dependency::partial ? 32768U : 4096U;
}();

template <class... Op>
struct FullStocks {
  static constexpr std::size_t bytes = (... + (full_stock<Op> * sizeof(detail::OutOf<Op>)));
};

template <class Op>
Options options_for(const Settings& settings, unsigned cores, DeviceKind kind, Observer& observer) {
  Options options;
  // An idle process keeps the first worker's channels, so these sizes set what it pins.
  options.max_batch = 2048;
  options.streams = 6;
  options.workers = std::clamp(cores / 2, 1U, 8U);  // the server needs the rest
  options.arena_bytes = 256U << 10;  // about 2,000 of the messages that a handshake signs
  if constexpr (Op::name.starts_with("rsa")) {  // its items are large, and share their keys
    options.max_batch = Op::largest_batch / 4;
    options.arena_bytes = 64U << 10;
  } else if (sizeof(detail::InOf<Op>) + sizeof(detail::OutOf<Op>) > 512) {
    options.max_batch = 256;  // each item pins kilobytes
  }
  // The daemon does the batching, so a request should not have to wait for a free channel here.
  if (kind == DeviceKind::daemon) {
    options.own_threads = false;
    options.max_batch /= 4;
    options.streams = 16;
  }
  // A core takes as long over one item as over eight, so requests should gather. With one core a
  // batch also holds up the worker, so it is kept to some milliseconds.
  if (kind == DeviceKind::cpu) {
    options.streams = 2;
    options.spin = false;
    options.max_batch =
        std::min(options.max_batch, (Op::name.starts_with("rsa") ? 32 : 256) * cores);
  }

  using Nonces = FullStocks<p256::SignPrecomputedUnsafeIfCloned>;
  const std::size_t wanted =
      Operations::Apply<FullStocks>::bytes - (settings.precomputes_nonces() ? 0 : Nonces::bytes);
  const std::size_t allowed = settings.precompute ? std::min(settings.stock_memory, wanted) : 0;
  options.stock = static_cast<std::uint32_t>(full_stock<Op> * allowed / wanted);
  if (settings.backend == BackendChoice::host) options.stock = std::min(options.stock, 64U);

  options.cpu_after_fork = false;  // OpenSSL's own code is the faster CPU path
  options.deadline = settings.deadline_in_force();
  options.observer = &observer;
  return options;
}

}  // namespace gbp::provider
