#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <vector>

#include "held/signing.hpp"
#include "keys/held_key.hpp"
#include "service/service.hpp"
#include "signing/signing_job.hpp"

namespace gbp::registry {
class DynamicBackend;
}

namespace gbp::daemon {

// Signs with the held keys of one scheme and size, in batches on the back end. These batches are
// apart from those of the records that clients write, and the daemon packs every record itself.
class BackendSigner : public BackendUser {
 public:
  class Receiver {
   public:
    Receiver() = default;
    Receiver(const Receiver&) = delete;
    Receiver& operator=(const Receiver&) = delete;
    virtual ~Receiver() = default;

    // Gets the signature, or no bytes if the back end has failed. It runs on one of gbp's threads.
    virtual void receive(const std::shared_ptr<SigningJob>& job, BytesView signature) noexcept = 0;
  };

  BackendSigner(std::string_view operation, std::chrono::nanoseconds cost) noexcept
      : BackendUser{operation}, cpu_time{cost} {}

  // Requires a job that has its material, which it suits(). Returns false if the back end has no
  // room or its kernels do not take this key or hash. Throws std::bad_alloc.
  virtual bool submit(const std::shared_ptr<SigningJob>& job, Receiver& receiver) = 0;

  void landed(std::size_t count, std::chrono::nanoseconds took) noexcept final {
    BackendUser::landed(count, took);
    latency = latency.load() + (took - latency.load()) / 8;
  }

  // About how long OpenSSL takes over one signature, and how long a batch has lately taken.
  const std::chrono::nanoseconds cpu_time;
  std::atomic<std::chrono::nanoseconds> latency{std::chrono::microseconds{500}};
};

// By openssl::detail::Scheme. An entry is null if the back end lacks that kernel.
using BackendSigners = std::vector<std::unique_ptr<BackendSigner>>;

BackendSigners make_backend_signers(registry::DynamicBackend& backend, ServiceOptions options);

}  // namespace gbp::daemon
