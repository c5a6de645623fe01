#pragma once

#include "held/signing.hpp"

namespace gbp::daemon {

// A client's request for a signature, on its way through the daemon.
class SigningJob {
 public:
  SigningJob() = default;
  SigningJob(const SigningJob&) = delete;
  SigningJob& operator=(const SigningJob&) = delete;
  virtual ~SigningJob() = default;

  // Answers the client. It is called exactly once, on any thread.
  virtual void finish(held::Outcome outcome, BytesView signature = {}) noexcept = 0;

  held::Request request;
};

}  // namespace gbp::daemon
