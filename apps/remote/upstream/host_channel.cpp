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
void HostChannel::keep_connected() const {
  using std::chrono::milliseconds;
  while (!is_closing_) {
    const grpc_connectivity_state state = channel_->GetState(true);
    // While this thread waits inside gRPC it also receives the answers to calls, and passing those
    // on delays them. So once the channel is ready, it only looks in from time to time.
    const bool is_ready = state == GRPC_CHANNEL_READY;
    const bool has_changed = channel_->WaitForStateChange(
        state, std::chrono::system_clock::now() + milliseconds{is_ready ? 2 : 250});
    if (is_ready && !has_changed) std::this_thread::sleep_for(milliseconds{100});
  }
}

// Each batch has a call to itself, so that gRPC's deadline and its choice among a name's addresses
// apply to every batch. A plain call is quicker than a stream, but takes only one request.
bool HostChannel::call(const v1::BatchRequest& request, detail::Clock::duration time,
                       const Use& use) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + time);
  const auto problem = request.items_size() == 1 ? call_for_one(context, request.items(0), use)
                                                 : call_for_many(context, request, use);
  if (problem) ++failures;
  if (is_failing_.exchange(problem.has_value()) != problem.has_value()) {
    detail::log_line("key host ", name, ": ",
                     problem ? detail::printable(*problem) : "it answers again");
  }
  return !problem;
}

std::optional<std::string> HostChannel::call_for_one(grpc::ClientContext& context,
                                                     const v1::SignRequest& request,
                                                     const Use& use) {
  v1::SignResponse answer;
  const grpc::Status status = stub_->Sign(&context, request, &answer);
  v1::BatchResponse response;
  v1::BatchResponse::Item& item = *response.add_items();
  item.set_signature(answer.signature());
  if (!status.ok()) {
    const auto& metadata = context.GetServerTrailingMetadata();
    const auto reason = metadata.find(reason_key);
    if (reason == metadata.end()) return status.error_message();
    item.set_code(status.error_code());
    item.set_reason(reason->second.data(), reason->second.size());
  }
  use(response);
  return std::nullopt;
}

std::optional<std::string> HostChannel::call_for_many(grpc::ClientContext& context,
                                                      const v1::BatchRequest& request,
                                                      const Use& use) {
  context.set_initial_metadata_corked(true);
  const auto stream = stub_->SignBatches(&context);
  stream->WriteLast(request, {});
  v1::BatchResponse response;
  const bool is_answered = stream->Read(&response) && response.items_size() == request.items_size();
  if (is_answered) use(response);  // now, as the end of the stream comes in a later packet
  const grpc::Status status = stream->Finish();
  return is_answered ? std::nullopt : std::optional{status.error_message()};
}

}  // namespace gbp::remote
