#pragma once

#include <functional>
#include <memory>
#include <string>

namespace gbp {

// Why the text is not a numeric address and a port, as in 127.0.0.1:9100 or [::1]:9100, or nothing.
std::string problem_with_address(const std::string& text);

// Serves /metrics and /healthz by HTTP, on a thread of its own, which also calls the two functions.
class MetricsServer {
 public:
  // `metrics` gives Prometheus text. `problem` says why the program is not healthy, or nothing.
  // Throws std::runtime_error if it cannot listen.
  MetricsServer(const std::string& address, std::function<std::string()> metrics,
                std::function<std::string()> problem);
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;
  ~MetricsServer();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace gbp
