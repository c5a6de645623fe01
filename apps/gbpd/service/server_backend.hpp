#pragma once

#include <memory>
#include <string>
#include <vector>

#include "service/service.hpp"

namespace gbp::daemon {

// A back end that has started, and every operation's service on it.
struct ServerBackend {
  std::string description;
  std::shared_ptr<void> backend;
  Services services;
};

// `backend` is a name, or auto. Throws std::runtime_error if none of the devices starts.
ServerBackend start_backend(const std::string& backend, const std::vector<int>& devices);

}  // namespace gbp::daemon
