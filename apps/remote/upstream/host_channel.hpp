#pragma once

#include <grpcpp/grpcpp.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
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

  // Sends one batch, and waits for `time` or up to a quarter of a second more. If every item is
  // answered by then, well or not, this calls `use` and returns true.
  bool call(const v1::BatchRequest& request, detail::Clock::duration time,
            const std::function<void(const v1::BatchResponse&)>& use);

 private:
  struct Stream {
    detail::Clock::duration time{};  // that each of its batches has at least
    detail::Clock::time_point reusable_until;
    grpc::ClientContext context;
    std::unique_ptr<grpc::ClientReaderWriter<v1::BatchRequest, v1::BatchResponse>> messages;

    [[nodiscard]] bool is_reusable() const { return detail::Clock::now() < reusable_until; }
    grpc::Status finish() const;
  };

  std::unique_ptr<Stream> stream_for(detail::Clock::duration time);
  void finish_expired_stream();
  void keep_connected();

  const std::shared_ptr<grpc::Channel> channel_;
  const std::unique_ptr<v1::Signer::Stub> stub_;
  std::mutex mutex_;  // guards idle_
  std::unique_ptr<Stream> idle_;
  std::atomic<bool> is_failing_{false};
  std::atomic<bool> is_closing_{false};
  detail::Thread watcher_{"gbpd-key-host", [this] { keep_connected(); }};
};

}  // namespace gbp::remote
