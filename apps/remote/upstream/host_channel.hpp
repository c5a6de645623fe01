#pragma once

#include <grpcpp/grpcpp.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/protocol.hpp"
#include "gbp/detail/os/clock.hpp"
#include "gbp/detail/os/thread.hpp"

namespace gbp::remote {

// A front end's connection to one key host, or to all the addresses of its name. Any thread may use
// it.
class HostChannel {
 public:
  // Begins to connect. Throws std::runtime_error unless the name is like HOST:PORT.
  HostChannel(std::string host_and_port,
              const std::shared_ptr<grpc::ChannelCredentials>& credentials);
  HostChannel(const HostChannel&) = delete;
  HostChannel& operator=(const HostChannel&) = delete;
  ~HostChannel() { is_closing_ = true; }

  const std::string name;
  std::atomic<std::uint64_t> signatures{0};
  std::atomic<std::uint64_t> failures{0};

  // Whether it is connected, and the host's health service says that it is serving.
  [[nodiscard]] bool is_ready() const { return channel_->GetState(true) == GRPC_CHANNEL_READY; }

  // Sends one batch. If every item is answered in time, well or not, this calls `use` and returns
  // true.
  using Use = std::function<void(const v1::BatchResponse&)>;
  bool call(const v1::BatchRequest& request, detail::Clock::duration time, const Use& use);

 private:
  // Each of these returns why there is no answer, or else nothing.
  std::optional<std::string> call_for_one(grpc::ClientContext& context,
                                          const v1::SignRequest& request, const Use& use);
  std::optional<std::string> call_for_many(grpc::ClientContext& context,
                                           const v1::BatchRequest& request, const Use& use);
  void keep_connected() const;

  const std::shared_ptr<grpc::Channel> channel_;
  const std::unique_ptr<v1::Signer::Stub> stub_;
  std::atomic<bool> is_failing_{false};
  std::atomic<bool> is_closing_{false};
  detail::Thread watcher_{"gbpd-key-host", [this] { keep_connected(); }};
};

}  // namespace gbp::remote
