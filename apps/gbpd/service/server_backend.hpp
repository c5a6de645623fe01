#pragma once

#include <memory>
#include <string>
#include <vector>

#include "registry/dynamic_backend.hpp"
#include "service/service.hpp"

namespace gbp::daemon {

// A back end that has started, and every operation's service on it.
struct ServerBackend {
  std::string description;
  std::unique_ptr<registry::DynamicBackend> backend;
  Services services;
};

// Throws std::runtime_error if none of the devices starts.
ServerBackend start_backend(registry::BackendChoice choice, const std::vector<int>& devices);

}  // namespace gbp::daemon
