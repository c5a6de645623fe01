#pragma once

#include <memory>
#include <string>
#include <vector>

#include "registry/dynamic_backend.hpp"
#include "service/service.hpp"

namespace gbp::daemon {

// The daemon's back end, and every operation's service on it.
struct ServerBackend {
  // Starts nothing. If `is_optional`, and `auto` finds none present, there is neither.
  ServerBackend(registry::BackendChoice choice, const std::vector<int>& devices, bool is_optional);

  // Opens the devices, and returns their names. Throws std::runtime_error if none of them starts.
  [[nodiscard]] std::string start() const;

  std::unique_ptr<registry::DynamicBackend> backend;
  ServiceOptions options;
  Services services;
};

}  // namespace gbp::daemon
