#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "keys/held_keys.hpp"
#include "signing/backend_signer.hpp"
#include "signing/fair_queue.hpp"
#include "signing/upstream.hpp"

namespace gbp::daemon {

// What decides between the daemon's CPU and its back end, for one request.
struct SigningLoad {
  bool is_blocking;  // the client's thread does nothing else meanwhile
  bool is_light;     // all recent requests together would take under a fifth of a core
  std::chrono::nanoseconds cpu_time;
  std::chrono::nanoseconds backend_latency;
  // 1 if a core is free, and one more for each round of signatures that it must await.
  unsigned rounds;
};

// A busy client that can pause wants the CPU spared. Any other wants the quicker answer.
constexpr bool prefers_cpu(const SigningLoad& load) noexcept {
  return (load.is_blocking || load.is_light) && load.cpu_time * load.rounds <= load.backend_latency;
}

// Signs with held keys. It checks who asks and what for, and then has the back end, the CPU or a
// key host sign. The CPU takes over whatever the back end fails. Any thread may use it.
class KeySigner final : private BackendSigner::Receiver {
 public:
  // `keys` must outlive it. There need be no back end's signers, and no upstream.
  KeySigner(const HeldKeys& keys, BackendSigners backend, std::unique_ptr<Upstream> upstream);
  KeySigner(const KeySigner&) = delete;
  KeySigner& operator=(const KeySigner&) = delete;
  ~KeySigner() override;

  // Returns at once, and finishes the job later.
  void submit(const std::shared_ptr<SigningJob>& job, const Peer& peer) noexcept;
  // Waits for the answer.
  [[nodiscard]] held::Answer sign(const held::Request& request, const Peer& peer);

  // Launches what waits for the back end, which saves the time that a worker takes to wake.
  void flush() noexcept;
  // Ends the jobs that are not on the back end, and every later one, so that clients ask again.
  void stop() noexcept;

  [[nodiscard]] std::vector<BackendUser*> backend_users() const;

  struct Counters {
    std::atomic<std::uint64_t> on_backend{0};
    std::atomic<std::uint64_t> on_cpu{0};
    std::atomic<std::uint64_t> sent_upstream{0};
    std::array<std::atomic<std::uint64_t>, held::outcome_texts.size()> refusals{};  // by Outcome
  };
  [[nodiscard]] const Counters& counters() const noexcept { return counters_; }

 private:
  using Job = std::shared_ptr<SigningJob>;

  void start(const Job& job, const Peer& peer, bool is_blocking) noexcept;
  [[nodiscard]] bool try_backend(const Job& job, bool is_blocking, Clock::time_point now);
  void receive(const Job& job, BytesView signature) noexcept override;
  [[nodiscard]] bool note_demand(std::chrono::nanoseconds cpu_time, Clock::time_point now) noexcept;
  void queue_for_cpu(const Job& job) noexcept;
  void sign_here(SigningJob& job) noexcept;
  void refuse(SigningJob& job, KeyMaterial* material, held::Outcome why) noexcept;

  const HeldKeys& keys_;
  const unsigned cores_ = detail::usable_cores();
  // Workers write the counters for every signature, while sessions read what is around them.
  alignas(detail::cache_line) Counters counters_;
  alignas(detail::cache_line) std::atomic<unsigned> on_cpu_now_{0};  // queued or running
  std::atomic<Clock::time_point> demand_until_{};
  FairQueue cpu_{cores_};
  // Destroyed before the rest, which their callbacks use.
  const BackendSigners backend_;
  const std::unique_ptr<Upstream> upstream_;
};

}  // namespace gbp::daemon
