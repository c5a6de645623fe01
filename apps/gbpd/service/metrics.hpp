// The metrics that gbpd gives to `gbp stats`.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "service/service.hpp"

namespace gbp::daemon {

struct ClientCounters {
  std::atomic<std::size_t> sessions{0};
  std::array<std::atomic<std::uint64_t>, 7> verdicts{};  // by wire::Verdict
  std::atomic<std::uint64_t> expelled{0};
  std::atomic<std::uint64_t> evicted{0};
};

// These are in Prometheus's text format. docs/settings.md describes them.
std::string client_metrics(const ClientCounters& counters);
std::string backend_metrics(std::span<BackendUser* const> users);

}  // namespace gbp::daemon
