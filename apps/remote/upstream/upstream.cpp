// A front end's side of the service: gathers its workers' requests, and sends them to key hosts.
//
// Each batch has a short stream to itself, so that gRPC's deadline and its choice among a name's
// addresses apply to every batch. Each key host that is named has a channel, as gRPC has no
// resolver for a list of names and checks one name in the server's certificate.

#include "signing/upstream.hpp"

#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>

#include "common/protocol.hpp"
#include "common/tls.hpp"
#include "gbp/detail/os/clock.hpp"
#include "gbp/detail/os/log.hpp"
#include "gbp/detail/os/thread.hpp"
#include "gbp/prometheus.hpp"

namespace gbp::remote {
namespace {

using daemon::SigningJob;
using detail::Clock;
using held::Outcome;
using std::chrono::milliseconds;

// Batches in flight. While all are, requests gather into larger ones.
constexpr std::size_t most_senders = 32;
constexpr std::size_t batch_items = 256;
constexpr std::size_t most_waiting = 65536;
// How long a request may take in all, and on its first host. Clients wait for six seconds.
constexpr milliseconds time_for_request{4500};
constexpr milliseconds time_for_first_attempt{500};
constexpr milliseconds pause_between_rounds{20};

struct Pending {
  std::shared_ptr<SigningJob> job;
  Clock::time_point arrived;
  Outcome latest = Outcome::no_key_host;
  std::size_t refusals = 0;
};
using Batch = std::vector<Pending>;

void require_host_and_port(const std::string& target) {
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

class KeyHost {
 public:
  KeyHost(std::string host_and_port, const std::shared_ptr<grpc::ChannelCredentials>& credentials)
      : name{std::move(host_and_port)},
        channel_{grpc::CreateCustomChannel("dns:///" + name, credentials, channel_arguments())},
        stub_{v1::Signer::NewStub(channel_)} {
    static_cast<void>(is_ready());  // begins to connect
  }

  const std::string name;
  std::atomic<std::uint64_t> signatures{0};
  std::atomic<std::uint64_t> failures{0};

  [[nodiscard]] bool is_ready() const { return channel_->GetState(true) == GRPC_CHANNEL_READY; }

  // Returns true if every item has been answered, well or not.
  bool call(const v1::BatchRequest& request, v1::BatchResponse& response, Clock::duration time) {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + time);
    context.set_initial_metadata_corked(true);
    const auto stream = stub_->SignBatches(&context);
    stream->WriteLast(request, {});
    const bool is_answered =
        stream->Read(&response) && response.items_size() == request.items_size();
    const grpc::Status status = stream->Finish();
    if (!is_answered) ++failures;
    if (is_failing_.exchange(!is_answered) == is_answered) {
      detail::log_line("key host ", name, ": ",
                       is_answered ? "it answers again" : status.error_message());
    }
    return is_answered;
  }

 private:
  const std::shared_ptr<grpc::Channel> channel_;
  const std::unique_ptr<v1::Signer::Stub> stub_;
  std::atomic<bool> is_failing_{false};
};

v1::BatchRequest request_for(const Batch& batch) {
  v1::BatchRequest request;
  for (const Pending& pending : batch) {
    const auto& [header, input] = pending.job->request;
    v1::SignRequest& item = *request.add_items();
    item.set_key(string_of(header.key));
    item.set_token(string_of(header.token));
    item.set_scheme(static_cast<v1::Scheme>(header.scheme));
    item.set_hash(to_proto(header.hash));
    item.set_mask_hash(to_proto(header.mask_hash));
    item.set_salt_size(header.salt_size);
    *(header.scheme == held::Scheme::ed25519 ? item.mutable_message() : item.mutable_digest()) =
        string_of(input.bytes());
  }
  return request;
}

Outcome outcome_of(const v1::BatchResponse::Item& item) noexcept {
  if (item.code() == grpc::OK) return Outcome::signature;
  if (item.code() == grpc::UNAVAILABLE) return Outcome::no_key_host;
  const auto* const found =
      std::ranges::find(held::outcome_texts, item.reason(), &held::OutcomeText::label);
  const auto outcome = static_cast<Outcome>(found - held::outcome_texts.begin());
  return outcome == Outcome::signature ? Outcome{} : outcome;
}

class GrpcUpstream final : public daemon::Upstream {
 public:
  explicit GrpcUpstream(const daemon::UpstreamOptions& options) {
    std::ranges::for_each(options.hosts, &require_host_and_port);
    const auto credentials =
        channel_credentials({options.certificate, options.key, options.authority});
    for (const std::string& name : options.hosts) {
      if (std::ranges::count(hosts_, name, &KeyHost::name) == 0)
        hosts_.emplace_back(name, credentials);
    }
  }
  GrpcUpstream(const GrpcUpstream&) = delete;
  GrpcUpstream& operator=(const GrpcUpstream&) = delete;
  ~GrpcUpstream() override { shut_down(); }

  void submit(std::shared_ptr<SigningJob> job) override {
    if (job->request.input.bytes().size() > longest_item_input)
      return job->finish(Outcome::bad_request);
    std::unique_lock lock{mutex_};
    if (is_stopping_ || waiting_.size() >= most_waiting) {
      lock.unlock();
      return job->finish(is_stopping_ ? Outcome::no_daemon : Outcome::overloaded);
    }
    if (idle_senders_ == 0 && senders_.size() < most_senders) {
      senders_.emplace_back("gbpd-upstream", [this] { send_batches(); });
      ++idle_senders_;
    }
    waiting_.push_back({std::move(job), Clock::now()});
    if (waiting_.size() == 1) has_work_.notify_one();
  }

  void shut_down() noexcept override {
    {
      const std::lock_guard lock{mutex_};
      is_stopping_ = true;
    }
    has_work_.notify_all();
    senders_.clear();  // which no other thread touches from now on
  }

  [[nodiscard]] bool is_reachable() const override {
    return std::ranges::any_of(hosts_, &KeyHost::is_ready);
  }

  [[nodiscard]] std::string metrics() const override {
    using Text = detail::PrometheusText;
    Text text{{}};
    const auto add = [&](const char* name, const char* type, const char* help, auto value_of) {
      text.begin(name, type, help);
      for (const KeyHost& host : hosts_) {
        text.line(Text::label("host", host.name), Text::plain(value_of(host)));
      }
    };
    add("gbpd_upstream_ready", "gauge", "Whether a key host is connected and healthy.",
        [](const KeyHost& host) { return host.is_ready() ? 1U : 0U; });
    add("gbpd_upstream_signatures_total", "counter", "Signatures that a key host has made.",
        [](const KeyHost& host) { return host.signatures.load(); });
    add("gbpd_upstream_failures_total", "counter", "Batches that a key host did not answer.",
        [](const KeyHost& host) { return host.failures.load(); });
    return text.take();
  }

 private:
  // Waits for requests. The batch is empty only when the daemon stops.
  Batch take_batch() {
    std::unique_lock lock{mutex_};
    has_work_.wait(lock, [&] { return is_stopping_ || !waiting_.empty(); });
    Batch batch;
    // With one more item of the longest kind, the message is still within its limit.
    for (std::size_t bytes = 0;
         !waiting_.empty() && batch.size() < batch_items && bytes < 2 * longest_item_input;) {
      bytes += waiting_.front().job->request.input.bytes().size();
      batch.push_back(std::move(waiting_.front()));
      waiting_.pop_front();
    }
    --idle_senders_;
    if (!waiting_.empty()) has_work_.notify_one();
    return batch;
  }

  void send_batches() {
    for (Batch batch = take_batch(); !batch.empty(); batch = take_batch()) {
      deliver(batch);
      for (const Pending& left : batch)
        left.job->finish(is_stopping_ ? Outcome::no_daemon : left.latest);
      const std::lock_guard lock{mutex_};
      ++idle_senders_;
    }
  }

  // Tries the hosts in turn, and takes each job that has its answer out of the batch. Asking twice
  // is safe, as no nonce leaves a key host.
  //
  // Once no host has answered for `time_for_request`, a batch gets one round, so that a server
  // which cannot pause goes on with its other work.
  void deliver(Batch& batch) {
    const Clock::time_point limit = batch.front().arrived + time_for_request;
    const auto goes_on = [&] { return !batch.empty() && !is_stopping_ && Clock::now() < limit; };
    Clock::duration time = time_for_first_attempt;
    std::size_t turn = next_turn_++;
    for (;; time *= 2, time = std::min<Clock::duration>(time, time_for_request)) {
      // A call to a host that is not ready fails at once, or waits for its connection. That is
      // worth it only if there is no other, and it tells the log why.
      const bool has_choice = is_reachable();
      for (std::size_t tried = 0; tried < hosts_.size() && goes_on(); ++tried) {
        KeyHost& host = hosts_[turn++ % hosts_.size()];
        if (has_choice && !host.is_ready()) continue;
        attempt(host, batch, std::min(time, limit - Clock::now()));
      }
      std::erase_if(batch, [](const Pending& pending) {
        if (pending.refusals != 0) pending.job->finish(pending.latest);
        return pending.refusals != 0;
      });
      if (!goes_on() || Clock::now() - time_for_request > silent_since_.load()) return;
      std::this_thread::sleep_for(pause_between_rounds);
    }
  }

  // Another host may have a key that this one refuses, so a refusal is final only after the round.
  void attempt(KeyHost& host, Batch& batch, Clock::duration time) {
    const Clock::time_point begun = Clock::now();
    v1::BatchResponse response;
    if (!host.call(request_for(batch), response, time)) {
      silent_since_ = std::min(silent_since_.load(), begun);
      return;
    }
    silent_since_ = detail::never;
    auto item = response.items().begin();
    for (Pending& pending : batch) {
      const Outcome outcome = outcome_of(*item);
      if (outcome == Outcome::signature) {
        ++host.signatures;
        std::exchange(pending.job, nullptr)->finish(outcome, item->signature());
      } else if (outcome != Outcome::no_key_host && outcome != Outcome::overloaded) {
        ++pending.refusals;
        pending.latest = outcome;
      } else if (pending.refusals == 0) {
        pending.latest = outcome;
      }
      ++item;
    }
    std::erase_if(batch, [](const Pending& pending) { return !pending.job; });
  }

  std::deque<KeyHost> hosts_;
  std::atomic<std::size_t> next_turn_{0};
  std::atomic<Clock::time_point> silent_since_{detail::never};
  std::atomic<bool> is_stopping_{false};

  std::mutex mutex_;  // guards the rest, and changes of is_stopping_
  std::condition_variable has_work_;
  std::deque<Pending> waiting_;
  std::size_t idle_senders_ = 0;
  std::vector<detail::Thread> senders_;
};

}  // namespace
}  // namespace gbp::remote

gbp::daemon::Upstream* gbp::daemon::gbp_make_upstream(const UpstreamOptions& options) {
  return new remote::GrpcUpstream{options};
}
