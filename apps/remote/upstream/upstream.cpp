// A front end's side of the service: gathers its workers' requests, and sends them to key hosts.
//
// gRPC spreads batches over the addresses of one name. It has no resolver for a list of names, and
// checks one name in the server's certificate. So each name has a channel, and they take turns.

#include "signing/upstream.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "common/protocol.hpp"
#include "common/tls.hpp"
#include "gbp/detail/os/clock.hpp"
#include "gbp/detail/os/thread.hpp"
#include "gbp/prometheus.hpp"
#include "upstream/host_channel.hpp"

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
// About how long a request may take in all, and on its first host. Clients wait for six seconds.
constexpr milliseconds time_for_request{4500};
constexpr milliseconds time_for_first_attempt{500};
constexpr milliseconds pause_between_rounds{20};

struct Pending {
  std::shared_ptr<SigningJob> job;
  Clock::time_point arrived;
  Outcome failure = Outcome::no_key_host;  // what its client is told if no host signs
  bool is_worth_retrying = false;          // a host has been silent or busy in this round
};
using Batch = std::vector<Pending>;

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
  const Outcome outcome = held::outcome_named(item.reason());
  return outcome == Outcome::signature ? Outcome{} : outcome;
}

// Whether the same host would give that answer again.
bool is_refusal(Outcome outcome) noexcept {
  return outcome != Outcome::no_key_host && outcome != Outcome::overloaded;
}

void remove_finished(Batch& batch) {
  std::erase_if(batch, [](const Pending& pending) { return !pending.job; });
}

class GrpcUpstream final : public daemon::Upstream {
 public:
  explicit GrpcUpstream(const daemon::UpstreamOptions& options) {
    const auto credentials =
        channel_credentials({options.certificate, options.key, options.authority});
    for (const std::string& name : options.hosts) {
      if (std::ranges::count(hosts_, name, &HostChannel::name) == 0)
        hosts_.emplace_back(name, credentials);
    }
  }
  GrpcUpstream(const GrpcUpstream&) = delete;
  GrpcUpstream& operator=(const GrpcUpstream&) = delete;
  ~GrpcUpstream() override { shut_down(); }

  void submit(std::shared_ptr<SigningJob> job, bool is_blocking) override {
    if (job->request.input.bytes().size() > longest_item_input) {
      job->finish(Outcome::bad_request);
      return;
    }
    std::unique_lock lock{mutex_};
    if (is_stopping_ || waiting_.size() >= most_waiting) {
      lock.unlock();
      job->finish(is_stopping_ ? Outcome::no_daemon : Outcome::overloaded);
      return;
    }
    // A request that is alone is sent by its own thread, which saves two threads' time to wake.
    if (is_blocking && waiting_.empty() && idle_senders_ == senders_.size() &&
        !is_caller_sending_) {
      Batch batch{{std::move(job), Clock::now()}};
      is_caller_sending_ = true;
      lock.unlock();
      send(batch);
      is_caller_sending_ = false;
      return;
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
    return std::ranges::any_of(hosts_, &HostChannel::is_ready);
  }

  [[nodiscard]] std::string metrics() const override {
    using Text = detail::PrometheusText;
    Text text{{}};
    const auto add = [&](const char* name, const char* type, const char* help, auto value_of) {
      text.begin(name, type, help);
      for (const HostChannel& host : hosts_) {
        text.line(Text::label("host", host.name), Text::plain(value_of(host)));
      }
    };
    add("gbpd_upstream_ready", "gauge", "Whether a key host is connected and healthy.",
        [](const HostChannel& host) { return host.is_ready() ? 1U : 0U; });
    add("gbpd_upstream_signatures_total", "counter", "Signatures that a key host has made.",
        [](const HostChannel& host) { return host.signatures.load(); });
    add("gbpd_upstream_failures_total", "counter", "Batches that a key host did not answer.",
        [](const HostChannel& host) { return host.failures.load(); });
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
      send(batch);
      const std::lock_guard lock{mutex_};
      ++idle_senders_;
    }
  }

  // Ends every job of the batch.
  void send(Batch& batch) noexcept {
    try {
      deliver(batch);
    } catch (const std::bad_alloc&) {
      remove_finished(batch);
      for (Pending& pending : batch) pending.failure = Outcome::overloaded;
    }
    for (const Pending& left : batch) {
      left.job->finish(is_stopping_ ? Outcome::no_daemon : left.failure);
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
        HostChannel& host = hosts_[turn++ % hosts_.size()];
        if (has_choice && !host.is_ready()) continue;
        attempt(host, batch, std::min(time, limit - Clock::now()));
      }
      // One host may have a key that another lacks, so a refusal is final only if all agree.
      for (Pending& pending : batch) {
        if (!std::exchange(pending.is_worth_retrying, false) && is_refusal(pending.failure)) {
          std::exchange(pending.job, nullptr)->finish(pending.failure);
        }
      }
      remove_finished(batch);
      if (!goes_on() || Clock::now() - time_for_request > silent_since_.load()) return;
      std::this_thread::sleep_for(pause_between_rounds);
    }
  }

  void attempt(HostChannel& host, Batch& batch, Clock::duration time) {
    const Clock::time_point begun = Clock::now();
    const auto use = [&](const v1::BatchResponse& response) {
      take_answers(host, response, batch);
    };
    if (host.call(request_for(batch), time, use)) return;
    silent_since_ = std::min(silent_since_.load(), begun);
    for (Pending& pending : batch) pending.is_worth_retrying = true;
  }

  void take_answers(HostChannel& host, const v1::BatchResponse& response, Batch& batch) {
    silent_since_ = detail::never;
    auto item = response.items().begin();
    for (Pending& pending : batch) {
      const Outcome outcome = outcome_of(*item);
      if (outcome == Outcome::signature) {
        ++host.signatures;
        std::exchange(pending.job, nullptr)->finish(outcome, item->signature());
      } else {
        pending.failure = outcome;
        if (!is_refusal(outcome)) pending.is_worth_retrying = true;
      }
      ++item;
    }
    remove_finished(batch);
  }

  std::deque<HostChannel> hosts_;
  std::atomic<std::size_t> next_turn_{0};
  std::atomic<Clock::time_point> silent_since_{detail::never};
  std::atomic<bool> is_stopping_{false};
  std::atomic<bool> is_caller_sending_{false};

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
