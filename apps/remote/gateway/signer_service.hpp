#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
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

  // `daemon` and `directory` must outlive it. `where` is what `daemon` was made with.
  SignerService(Daemon& daemon, const DaemonOptions& where, KeyDirectory& directory);

  grpc::Status Sign(grpc::ServerContext* context, const v1::SignRequest* request,
                    v1::SignResponse* response) override;
  grpc::Status GetPublicKey(grpc::ServerContext* context, const v1::PublicKeyRequest* request,
                            v1::PublicKeyResponse* response) override;

  // In Prometheus's text format.
  [[nodiscard]] std::string metrics() const;

 private:
  struct Caller;
  class KeyFinder;
  struct Session {
    explicit Session(const DaemonOptions& where);

    Daemon daemon;
    Dispatcher<held::BatchedSign<held::short_signature>, Daemon> for_short;
    Dispatcher<held::BatchedSign<held::long_signature>, Daemon> for_long;
  };
  using Requests = std::span<const v1::SignRequest* const>;
  using BatchStream = grpc::ServerReaderWriter<v1::BatchResponse, grpc::ByteBuffer>;

  grpc::Status sign_batches(grpc::ServerContext* context, BatchStream* stream);
  // Gives an answer for each request.
  std::vector<held::Answer> sign(const Caller& caller, Requests requests);
  void sign_admitted(const Caller& caller, Requests requests, std::span<held::Answer> answers);
  grpc::Status refuse_call();

  KeyDirectory& directory_;
  held::Client client_;
  // gbpd has one thread for each session, so batches take turns among several. With an H100 and 16
  // cores, one session carries 0.7 million P-256 signatures a second, and four carry twice that.
  static constexpr std::size_t session_count = 4;
  std::deque<Session> sessions_;
  std::atomic<std::size_t> batches_{0};
  Admission calls_{call_limits};
  Admission items_{item_limits};
  held::RateLimitedLog refusals_;
  std::atomic<std::uint64_t> refused_calls_{0};
  std::array<std::atomic<std::uint64_t>, held::outcome_texts.size()> outcomes_{};
};

}  // namespace gbp::remote
