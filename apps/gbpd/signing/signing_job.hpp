#pragma once

#include <memory>

#include "held/signing.hpp"
#include "signing/fair_queue.hpp"

namespace gbp::daemon {

class KeyMaterial;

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
  // KeySigner sets these once it has allowed the request.
  std::shared_ptr<KeyMaterial> material;
  FairQueue::Flow flow;
};

}  // namespace gbp::daemon
