// Requests that go through gbpd, which each row starts for itself.

#include "gbp/daemon.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <numeric>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "child_process.hpp"
#include "gbp/dispatcher.hpp"
#include "x25519.hpp"

namespace gbp::bench {
namespace {
namespace of_daemon {

using Clock = std::chrono::steady_clock;
using x25519::Derive;

// Makes whole-span calls until `end`. Returns how many items came out right in those that lay
// wholly after `start`, or zero if any came out wrong.
std::size_t derive_until(const std::string& socket, const Workload<Derive>& work, std::size_t count,
                         Clock::time_point start, Clock::time_point end) {
  Daemon daemon{{socket}};
  Dispatcher<Derive, Daemon> dispatcher{daemon, {.max_batch = 4096, .workers = 1}};
  std::vector<Derive::Response> responses(count);
  std::vector<Status> statuses(count);
  std::size_t done = 0;
  for (Clock::time_point now = Clock::now(); now < end;) {
    const bool has_begun = now >= start;
    if (dispatcher.run(std::span{work.requests}.first(count), responses, statuses) != Status::ok)
      return 0;
    now = Clock::now();
    if (has_begun && now <= end) done += count;
  }
  return work.are_right(0, responses) ? done : 0;
}

Counters several_processes(Machine& machine, unsigned processes) {
  const Workload<Derive>& work = derivations(machine);
  const RunningDaemon gbpd{machine.backend_name()};
  const std::chrono::duration<double> length{machine.has_card ? 4 : 0.5};
  const auto start = Clock::now() + std::chrono::milliseconds{machine.has_card ? 1500 : 200};
  const auto end = start + std::chrono::duration_cast<Clock::duration>(length);

  std::array<int, 2> pipe{};
  verify(::pipe(pipe.data()) == 0, "cannot make a pipe");
  std::vector<pid_t> children(processes);
  for (pid_t& child : children) {
    child = ::fork();
    if (child != 0) continue;
    const std::size_t done =
        derive_until(gbpd.socket(), work, machine.has_card ? 32768 : 4, start, end);
    std::_Exit(::write(pipe[1], &done, sizeof done) == sizeof done ? 0 : 1);
  }
  ::close(pipe[1]);
  std::vector<std::size_t> shares(processes);
  for (std::size_t& share : shares) {
    if (::read(pipe[0], &share, sizeof share) != sizeof share) share = 0;
  }
  ::close(pipe[0]);
  for (const pid_t child : children) {
    if (child > 0) ::waitpid(child, nullptr, 0);
  }

  verify(std::ranges::min(shares) != 0, "a process failed, or got a wrong response");
  const auto total = static_cast<double>(std::reduce(shares.begin(), shares.end()));
  return {{"items_per_second", total / length.count()},
          {"least_share", static_cast<double>(std::ranges::min(shares)) / total}};
}

// The median time from a submit to its callback, with the workers asleep before each.
template <class B>
double lone_microseconds(B& backend, const Workload<Derive>& work, std::size_t repeats) {
  Dispatcher<Derive, B> dispatcher{backend};
  std::vector<double> times(repeats);
  for (double& time : times) {
    std::this_thread::sleep_for(std::chrono::microseconds{200});
    std::array<Derive::Response, 1> response{};
    std::atomic<bool> done{false};
    time = 1e6 * seconds_of([&] {
             const auto ticket = dispatcher.submit(work.requests[0], [&](const auto& result) {
               if (result) response[0] = *result;
               done = true;
             });
             while (ticket && !done) std::this_thread::yield();
           });
    verify(work.are_right(0, response), "wrong response");
  }
  return median(times);
}

Counters lone_request(Machine& machine) {
  const Workload<Derive>& work = derivations(machine);
  const std::size_t repeats = machine.has_card ? 2000 : 100;
  const double in_process = lone_microseconds(machine.backend, work, repeats);
  const RunningDaemon gbpd{machine.backend_name()};
  Daemon daemon{{gbpd.socket()}};
  const double through_daemon = lone_microseconds(daemon, work, repeats);
  return {{"in_process_us", in_process},
          {"daemon_us", through_daemon},
          {"added_us", through_daemon - in_process}};
}

}  // namespace of_daemon
}  // namespace

void add_daemon(Machine& machine) {
  const std::string row = "daemon/x25519_derive/" + machine.backend_name();
  add_counted(row + "/processes:8",
              [&machine] { return of_daemon::several_processes(machine, 8); });
  add_counted(row + "/lone", [&machine] { return of_daemon::lone_request(machine); });
}

}  // namespace gbp::bench
