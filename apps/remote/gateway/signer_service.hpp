#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/protocol.hpp"
#include "gateway/admission.hpp"
#include "gateway/key_directory.hpp"
#include "gbp/dispatcher.hpp"
#include "held/batched.hpp"
#include "held/rate_limited_log.hpp"

namespace gbp::remote {

// The service of signer.proto. gRPC gives each call a thread, which waits while gbpd signs.
class SignerService final : public v1::Signer::Service {
 public:
  static constexpr Admission::Limits call_limits{.for_all = 2048, .for_one = 256, .guaranteed = 4};
  static constexpr Admission::Limits item_limits{
      .for_all = 16384, .for_one = 8192, .guaranteed = most_batch_items};

  // Both must outlive it.
  SignerService(Daemon& daemon, KeyDirectory& directory);

  grpc::Status Sign(grpc::ServerContext* context, const v1::SignRequest* request,
                    v1::SignResponse* response) override;
  grpc::Status GetPublicKey(grpc::ServerContext* context, const v1::PublicKeyRequest* request,
                            v1::PublicKeyResponse* response) override;

  // In Prometheus's text format.
  [[nodiscard]] std::string metrics() const;

 private:
  struct Caller;
  class KeyFinder;
  using Requests = std::span<const v1::SignRequest* const>;
  using BatchStream = grpc::ServerReaderWriter<v1::BatchResponse, grpc::ByteBuffer>;

  grpc::Status sign_batches(grpc::ServerContext* context, BatchStream* stream);
  // Gives an answer for each request.
  std::vector<held::Answer> sign(const Caller& caller, Requests requests);
  void sign_admitted(const Caller& caller, Requests requests, std::span<held::Answer> answers);
  grpc::Status refuse_call();

  KeyDirectory& directory_;
  held::Client client_;
  Dispatcher<held::BatchedSign<held::short_signature>, Daemon> short_;
  Dispatcher<held::BatchedSign<held::long_signature>, Daemon> long_;
  Admission calls_{call_limits};
  Admission items_{item_limits};
  held::RateLimitedLog refusals_;
  std::atomic<std::uint64_t> refused_calls_{0};
  std::array<std::atomic<std::uint64_t>, held::outcome_texts.size()> outcomes_{};
};

}  // namespace gbp::remote
