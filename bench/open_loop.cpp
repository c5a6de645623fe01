// One server thread under requests that arrive at random whether or not it keeps up. A request's
// latency counts from its arrival.

#include <poll.h>
#include <sys/prctl.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <future>
#include <random>
#include <string>
#include <vector>

#include "harness.hpp"
#include "serving.hpp"
#include "support/job.hpp"
#include "support/poller.hpp"

namespace gbp::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

class Server {
 public:
  Server(const support::MakeStep& make_step, double offered) : gaps_{offered} {
    while (seats_.size() < 256) vacant_.push_back(&seats_.emplace_back(make_step()));
  }

  // The first third is not counted, and neither is what is still waiting at the end.
  Counters run(Seconds time) {
    ::prctl(PR_SET_TIMERSLACK, 1000UL);
    start_ = Clock::now();
    counted_from_ = time / 3;
    end_ = time;
    Seconds arrival{};
    while (now() < end_) {
      for (int i = 0; i < 8 && arrival <= now() && !vacant_.empty(); ++i) {
        Seat& seat = *vacant_.back();
        vacant_.pop_back();
        seat.arrival = std::exchange(arrival, arrival + Seconds{gaps_(random_)});
        step(seat);
      }
      resume_woken(vacant_.empty() ? Seconds{0.01} : arrival - now());
    }
    while (vacant_.size() < seats_.size()) resume_woken(Seconds{0.01});

    verify(!latencies_.empty(), "no request was served");
    std::ranges::sort(latencies_);
    return {{"rate", static_cast<double>(latencies_.size()) / (end_ - counted_from_).count()},
            {"p50_ms", 1e3 * latencies_[latencies_.size() / 2]},
            {"p99_ms", 1e3 * latencies_[latencies_.size() * 99 / 100]}};
  }

 private:
  struct Seat {
    explicit Seat(support::Step work) : step{std::move(work)} {}
    support::Step step;
    support::Job job{[this] { right = step(); }};
    Seconds arrival{};
    bool right = false;
    bool watched = false;
  };

  [[nodiscard]] Seconds now() const { return Clock::now() - start_; }

  void step(Seat& seat) {
    if (seat.job.run()) {
      if (!std::exchange(seat.watched, true)) poller_.watch(seat.job.descriptor(), &seat);
      return;
    }
    verify(seat.right, "an operation failed or gave a wrong result");
    const Seconds done = now();
    if (done >= counted_from_ && done < end_) latencies_.push_back((done - seat.arrival).count());
    vacant_.push_back(&seat);
  }

  void resume_woken(Seconds patience) {
    if (patience > Seconds{}) {
      pollfd any{poller_.descriptor(), POLLIN, 0};
      const timespec limit{0, static_cast<long>(1e9 * std::min(patience.count(), 0.5))};
      ::ppoll(&any, 1, &limit, nullptr);
    }
    if (vacant_.size() == seats_.size()) return;
    poller_.dispatch<Seat>(0, [&](Seat& seat) { step(seat); });
  }

  const support::Poller poller_;
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): both servers get the same load
  std::exponential_distribution<double> gaps_;
  std::deque<Seat> seats_;
  std::vector<Seat*> vacant_;
  std::vector<double> latencies_;
  Clock::time_point start_;
  Seconds counted_from_{};
  Seconds end_{};
};

// `percent` is of what unmodified OpenSSL can serve.
Counters compare(const std::string& backend, const support::Steps& steps, int percent) {
  const support::Library reference;
  const auto provider = warm_provider(backend, {steps.operation});
  const double offered =
      support::measure({1, 0, Seconds{0.2}}, steps.in(reference)).rate() * percent / 100;
  // Long enough that ten latencies lie above the 99th percentile.
  const Seconds time{backend == "host" ? 0.3 : std::max(1.2, 1500 / offered)};
  const Offloaded before = Offloaded::by(*provider, steps.operation);
  Counters found{{"offered", offered}};
  for (const auto& [name, library] : {std::pair{"stock_", &reference}, {"gbp_", provider.get()}}) {
    const auto serve = [&, in = library] { return Server{steps.in(*in), offered}.run(time); };
    for (const auto& [counter, value] : std::async(std::launch::async, serve).get()) {
      found[name + counter] = value;
    }
  }
  found["offloaded"] = Offloaded::by(*provider, steps.operation).share_since(before);
  return found;
}

}  // namespace

void add_open_loop(const std::string& backend) {
  for (const char* operation : {"x25519_derive", "rsa2048_private"}) {
    for (const int percent : {10, 30, 60, 80, 120, 200, 400, 800}) {
      add_counted(
          "open/" + std::string{operation} + "/" + backend + "/percent:" + std::to_string(percent),
          [=] { return compare(backend, steps_for(operation), percent); });
    }
  }
}

}  // namespace gbp::bench
