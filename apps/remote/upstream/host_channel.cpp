#include "upstream/host_channel.hpp"

#include <algorithm>
#include <stdexcept>
#include <thread>
#include <utility>

#include "gbp/detail/os/log.hpp"
#include "gbp/detail/os/printable.hpp"

namespace gbp::remote {
namespace {

std::string checked_target(std::string target) {
  const std::size_t colon = target.rfind(':');
  const std::string port = colon == std::string::npos ? "" : target.substr(colon + 1);
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view{".-_:[]"}.find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (colon == 0 || port.empty() || port.size() > 5 ||
      port.find_first_not_of("0123456789") != std::string::npos || std::stoi(port) > UINT16_MAX ||
      !std::ranges::all_of(target, is_plain)) {
    throw std::runtime_error{"--upstream takes HOST:PORT, and \"" + target + "\" is not that"};
  }
  return target;
}

grpc::ChannelArguments channel_arguments() {
  grpc::ChannelArguments arguments;
  arguments.SetServiceConfigJSON(
      R"({"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}})");
  for (const char* feature : unused_grpc_features) arguments.SetInt(feature, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // a proxy in the environment is for other uses
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, keepalive_milliseconds);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, keepalive_milliseconds);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 3000);  // gRPC's name for the time to connect
  return arguments;
}

}  // namespace

HostChannel::HostChannel(std::string host_and_port,
                         const std::shared_ptr<grpc::ChannelCredentials>& credentials)
    : name{checked_target(std::move(host_and_port))},
      channel_{grpc::CreateCustomChannel("dns:///" + name, credentials, channel_arguments())},
      stub_{v1::Signer::NewStub(channel_)} {}

// gRPC reads its sockets only while some thread waits inside it, or else every five seconds.
// Without this thread, an idle front end would miss the deadlines of its handshakes and its pings.
void HostChannel::keep_connected() {
  using std::chrono::milliseconds;
  while (!is_closing_) {
    finish_expired_stream();
    const grpc_connectivity_state state = channel_->GetState(true);
    // While this thread waits inside gRPC it also receives the answers to calls, and passing those
    // on delays them. So once the channel is ready, it only looks in from time to time.
    const bool is_ready = state == GRPC_CHANNEL_READY;
    const bool has_changed = channel_->WaitForStateChange(
        state, std::chrono::system_clock::now() + milliseconds{is_ready ? 2 : 250});
    if (is_ready && !has_changed) std::this_thread::sleep_for(milliseconds{100});
  }
}

// Starting a stream takes about as long as sending a small batch on one, so an idle one is used
// again. But gRPC's deadline, and its choice among a name's addresses, apply to a whole stream. So
// that they still serve every batch, a stream takes batches only for a quarter of a second.
std::unique_ptr<HostChannel::Stream> HostChannel::stream_for(detail::Clock::duration time) {
  constexpr std::chrono::milliseconds reusable_for{250};
  if (const std::lock_guard lock{mutex_}; idle_ && idle_->time == time && idle_->is_reusable()) {
    return std::move(idle_);
  }
  auto stream = std::make_unique<Stream>();
  stream->time = time;
  stream->reusable_until = detail::Clock::now() + reusable_for;
  stream->context.set_deadline(std::chrono::system_clock::now() + reusable_for + time);
  stream->context.set_initial_metadata_corked(true);
  stream->messages = stub_->SignBatches(&stream->context);
  return stream;
}

grpc::Status HostChannel::Stream::finish() const {
  messages->WritesDone();
  return messages->Finish();
}

void HostChannel::finish_expired_stream() {
  std::unique_lock lock{mutex_};
  if (!idle_ || idle_->is_reusable()) return;
  const std::unique_ptr<Stream> expired = std::move(idle_);
  lock.unlock();
  expired->finish();
}

bool HostChannel::call(const v1::BatchRequest& request, detail::Clock::duration time,
                       const std::function<void(const v1::BatchResponse&)>& use) {
  std::unique_ptr<Stream> stream = stream_for(time);
  v1::BatchResponse response;
  const bool is_answered = stream->messages->Write(request) && stream->messages->Read(&response) &&
                           response.items_size() == request.items_size();
  if (is_answered) use(response);  // now, as ending a stream takes another round trip

  // After a refusal, the next batch may do better at another of the name's addresses.
  const auto is_signed = [](const auto& item) { return item.code() == grpc::OK; };
  if (is_answered && std::ranges::all_of(response.items(), is_signed)) {
    const std::lock_guard lock{mutex_};
    if (!idle_ || idle_->reusable_until < stream->reusable_until) std::swap(idle_, stream);
  }
  const grpc::Status status = stream ? stream->finish() : grpc::Status::OK;
  if (!is_answered) ++failures;
  if (is_failing_.exchange(!is_answered) == is_answered) {
    detail::log_line("key host ", name, ": ",
                     is_answered ? "it answers again" : detail::printable(status.error_message()));
  }
  return is_answered;
}

}  // namespace gbp::remote
