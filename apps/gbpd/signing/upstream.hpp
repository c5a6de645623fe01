// Forwarding requests to key hosts. The code is in a library of its own, which is loaded only for
// --upstream, so that gbpd itself needs no gRPC.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "signing/signing_job.hpp"

namespace gbp::daemon {

struct UpstreamOptions {
  std::vector<std::string> hosts;  // each as HOST:PORT
  std::string certificate;         // these three are files in PEM
  std::string key;
  std::string authority;
};

// Has other machines sign, with keys that this daemon lacks.
class Upstream {
 public:
  Upstream() = default;
  Upstream(const Upstream&) = delete;
  Upstream& operator=(const Upstream&) = delete;
  virtual ~Upstream() = default;

  // Any thread may call this. It does not wait, unless the caller says that it would only wait for
  // the job anyway. If it throws, the job is the caller's to end.
  virtual void submit(std::shared_ptr<SigningJob> job, bool is_blocking) = 0;
  // Ends all jobs, and every later one at once. It does not wait for a caller that is inside
  // submit(), so such threads must be joined before this object is destroyed.
  virtual void shut_down() noexcept = 0;
  // Whether a key host is connected and healthy.
  [[nodiscard]] virtual bool is_reachable() const = 0;
  // In Prometheus's text format.
  [[nodiscard]] virtual std::string metrics() const = 0;
};

// The library's one function. The caller owns the result. Throws std::runtime_error.
extern "C" Upstream* gbp_make_upstream(const UpstreamOptions& options);

}  // namespace gbp::daemon
