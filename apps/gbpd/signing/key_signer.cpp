#include "signing/key_signer.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <utility>

#include "key_state.hpp"
#include "signing/cpu_signer.hpp"

namespace gbp::daemon {
namespace {

class BlockingJob final : public SigningJob {
 public:
  void finish(held::Outcome outcome, BytesView signature) noexcept override {
    const std::lock_guard lock{mutex_};
    try {
      answer_ = held::Answer{outcome, {signature.begin(), signature.end()}};
    } catch (const std::bad_alloc&) {
      answer_ = held::Answer{held::Outcome::overloaded};
    }
    is_finished_ = true;
    finished_.notify_one();
  }

  held::Answer wait() {
    std::unique_lock lock{mutex_};
    finished_.wait(lock, [&] { return is_finished_; });
    return std::move(answer_);
  }

 private:
  std::mutex mutex_;
  std::condition_variable finished_;
  bool is_finished_ = false;
  held::Answer answer_;
};

// Counts a key host's refusal, or the lack of a key host, as this daemon's refusal.
class ForwardedJob final : public SigningJob {
 public:
  ForwardedJob(std::shared_ptr<SigningJob> original, KeySigner::Counters& counters)
      : original_{std::move(original)}, counters_{counters} {
    request = original_->request;
  }

  void finish(held::Outcome outcome, BytesView signature) noexcept override {
    if (outcome != held::Outcome::signature) ++counters_.refusals[index_of(outcome)];
    original_->finish(outcome, signature);
  }

 private:
  const std::shared_ptr<SigningJob> original_;
  KeySigner::Counters& counters_;
};

}  // namespace

KeySigner::KeySigner(const HeldKeys& keys, BackendSigners backend,
                     std::unique_ptr<Upstream> upstream)
    : keys_{keys}, backend_{std::move(backend)}, upstream_{std::move(upstream)} {}

KeySigner::~KeySigner() { stop(); }

void KeySigner::submit(const std::shared_ptr<SigningJob>& job, const Peer& peer) noexcept {
  start(job, peer, false);
}

held::Answer KeySigner::sign(const held::Request& request, const Peer& peer) {
  const auto job = std::make_shared<BlockingJob>();
  job->request = request;
  start(job, peer, true);
  return job->wait();
}

void KeySigner::start(const Job& job, const Peer& peer, bool is_blocking) noexcept try {
  const held::RequestHeader& header = job->request.header;
  const HeldKeys::Shared key = keys_.find(header.key);
  if (!key && upstream_) {
    ++counters_.sent_upstream;
    upstream_->submit(std::make_shared<ForwardedJob>(job, counters_), is_blocking);
    return;
  }
  if (!key) {
    refuse(*job, nullptr, held::Outcome::unknown_key);
    return;
  }

  KeyMaterial& material = *key->material;
  held::Outcome verdict = keys_.authorize(*key, header.token, peer);
  if (verdict == held::Outcome::signature) {
    const SigningKey* const decoded = material.signing_key();
    if (decoded == nullptr) verdict = held::Outcome::damaged_key;
    if (decoded != nullptr && !suits(*decoded, job->request)) verdict = held::Outcome::bad_request;
  }
  if (verdict != held::Outcome::signature) {
    refuse(*job, &material, verdict);
    return;
  }

  const Clock::time_point now = Clock::now();
  if (material.last_use.load(std::memory_order_relaxed) < now - std::chrono::milliseconds{1}) {
    material.last_use.store(now, std::memory_order_relaxed);
  }
  job->material = key->material;
  // Any other client could get many turns by making up flows.
  job->flow = {peer.user, peer.pid, keys_.may_be_gateway(peer) ? header.flow : 0};
  if (try_backend(job, is_blocking, now)) return;
  // A caller's own thread saves the time that another takes to wake. Once every core is busy it
  // must wait its turn, or a client with many connections would crowd out the others.
  if (!is_blocking || on_cpu_now_ >= cores_) {
    queue_for_cpu(job);
    return;
  }
  ++on_cpu_now_;
  sign_here(*job);
} catch (const std::exception&) {
  refuse(*job, nullptr, held::Outcome::overloaded);
}

bool KeySigner::try_backend(const Job& job, bool is_blocking, Clock::time_point now) {
  const SigningKey& key = *job->material->signing_key();
  const auto scheme = static_cast<std::size_t>(state_of(key.key)->scheme());
  if (scheme >= backend_.size() || !backend_[scheme]) return false;
  BackendSigner& signer = *backend_[scheme];
  const SigningLoad load{.is_blocking = is_blocking,
                         .is_light = note_demand(signer.cpu_time, now),
                         .cpu_time = signer.cpu_time,
                         .backend_latency = signer.latency,
                         .rounds = 1 + on_cpu_now_ / cores_};
  // The back end is asked first, so that it opens before load comes.
  if (signer.prepare() != Status::ok || prefers_cpu(load)) return false;

  const bool is_submitted = signer.submit(job, *this);
  if (is_submitted && is_blocking) signer.flush();
  return is_submitted;
}

void KeySigner::receive(const Job& job, BytesView signature) noexcept {
  if (signature.empty()) {
    queue_for_cpu(job);
    return;
  }
  ++counters_.on_backend;
  ++job->material->signatures;
  job->finish(held::Outcome::signature, signature);
}

// A leaky bucket, which says whether demand is light. Each request adds five times its CPU time,
// whichever way it is signed, so under steady load the bucket stays full and none goes to the CPU.
// Threads may overwrite each other's update, which only delays that. They write nothing while it is
// nearly full, as they would otherwise contend for it with every request.
bool KeySigner::note_demand(std::chrono::nanoseconds cpu_time, Clock::time_point now) noexcept {
  using std::chrono::milliseconds;
  const Clock::duration level =
      std::max(demand_until_.load(std::memory_order_relaxed) - now, Clock::duration{});
  if (level > milliseconds{90}) return false;
  demand_until_.store(now + std::min<Clock::duration>(level + 5 * cpu_time, milliseconds{100}),
                      std::memory_order_relaxed);
  return level < milliseconds{10};
}

void KeySigner::queue_for_cpu(const Job& job) noexcept {
  ++on_cpu_now_;
  try {
    cpu_.push(job->flow, [this, job](bool is_stopping) {
      if (!is_stopping) {
        sign_here(*job);
        return;
      }
      job->finish(held::Outcome::no_daemon);
    });
  } catch (const std::exception&) {
    sign_here(*job);
  }
}

void KeySigner::sign_here(SigningJob& job) noexcept {
  const held::Answer answer = sign_with_openssl(*job.material->signing_key(), job.request);
  --on_cpu_now_;
  if (!answer) {
    refuse(job, job.material.get(), answer.outcome);
    return;
  }
  ++counters_.on_cpu;
  ++job.material->signatures;
  job.finish(answer.outcome, answer.signature);
}

void KeySigner::refuse(SigningJob& job, KeyMaterial* material, held::Outcome why) noexcept {
  ++counters_.refusals[index_of(why)];
  if (material != nullptr) ++material->refusals;
  job.finish(why);
}

void KeySigner::flush() noexcept {
  for (const auto& signer : backend_) {
    if (signer) signer->flush();
  }
}

void KeySigner::stop() noexcept {
  if (upstream_) upstream_->shut_down();
  cpu_.stop();
}

std::vector<BackendUser*> KeySigner::backend_users() const {
  std::vector<BackendUser*> users;
  for (const auto& signer : backend_) {
    if (signer) users.push_back(signer.get());
  }
  return users;
}

}  // namespace gbp::daemon
