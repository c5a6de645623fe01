#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

#include "gbp/detail/daemon_channel.hpp"
#include "gbp/detail/os/backoff.hpp"
#include "gbp/result.hpp"

namespace gbp::detail::wire {

// One process's connection to gbpd. It obtains a session, and opens channels in it. No call waits
// for the daemon: open() takes the next step, and says `pending` until the daemon has answered.
class Client {
 public:
  // `control`, `last_error` and `counters` must outlive it and its channels.
  Client(ControlSocket& control, Clock::duration patience, std::atomic<ErrorText>& last_error,
         const std::function<int()>& counters) noexcept
      : control_{control}, patience_{patience}, last_error_{last_error}, counters_{counters} {}

  Result<std::unique_ptr<Channel>> open(const KernelFormat& kernel, Extent capacity) {
    const std::lock_guard lock{mutex_};
    if (const Status joined = join(); joined != Status::ok) return joined;
    if (const Status served = query_readiness(kernel); served != Status::ok) return served;
    if (auto channel = DaemonChannel::open(session_, kernel, capacity)) return {std::move(channel)};
    return fail(Status::no_resources,
                "the memory shared with gbpd is full; see its option --client-memory");
  }

  // These three are ControlSocket's members of the same names, for any thread.
  PrivateDescriptor greet(Purpose purpose, ErrorText& why) {
    const std::lock_guard lock{mutex_};
    return control_.greet(purpose, why);
  }
  void connect_unless_connected() {
    const std::lock_guard lock{mutex_};
    control_.connect_unless_connected();
  }
  ErrorText refusal() {
    const std::lock_guard lock{mutex_};
    return control_.refusal();
  }

 private:
  struct ReadinessQuery {
    std::unique_ptr<DaemonChannel> channel;  // null once answered
    Clock::time_point good_until = at_once;
  };

  // How long a positive answer is remembered. It must have expired when a dispatcher retries after
  // a fault, so that the retry really asks the daemon.
  static constexpr Clock::duration answer_lifetime = first_retry_delay / 2;

  Status fail(Status status, ErrorText why) noexcept {
    last_error_ = why;
    return status;
  }

  // Makes sure of a live session: sends a Hello if need be, and looks for the Reply.
  Status join() {
    if (session_ && session_->is_open()) return Status::ok;
    queries_.clear();
    session_.reset();
    if (!greeted_) {
      ErrorText why = "";
      greeted_ = control_.greet(Purpose::session, why);
      if (!greeted_) return fail(Status::no_device, why);
      welcome_due_ = Clock::now() + patience_;
    }

    Reply reply;
    const Received received = receive(greeted_.get(), std::as_writable_bytes(std::span{&reply, 1}));
    const bool is_silent = received.size == 0 && !received.hung_up;
    if (is_silent && Clock::now() < welcome_due_) return Status::pending;
    PrivateDescriptor socket = std::move(greeted_);
    if (is_silent) return fail(Status::timed_out, "gbpd does not answer");
    const ErrorText why = received.hung_up ? control_.refusal() : error_in(reply, received);
    if (*why != '\0') return fail(Status::no_device, why);
    SharedMemory memory{received.attached.get(), sizeof(ControlBlock)};
    if (!memory) return fail(Status::no_resources, "cannot map the memory shared with gbpd");
    if (const int page = counters_ ? counters_() : -1; page >= 0)
      send(socket.get(), bytes_of(std::byte{}), page);
    session_ =
        std::make_shared<Session>(std::move(socket), std::move(memory), patience_, last_error_);
    last_error_ = "";
    return Status::ok;
  }

  // Asks whether the daemon can run a kernel, before any request is sent. So a kernel that it
  // lacks, or has in another format, fails no request. Nor does the time count against a request's
  // deadline that the daemon takes to open and test a kernel on its first use.
  Status query_readiness(const KernelFormat& kernel) {
    ReadinessQuery& query = queries_[kernel.id];
    if (Clock::now() < query.good_until) return Status::ok;
    if (!query.channel) {
      query.channel = DaemonChannel::open(session_, kernel, {});
      if (!query.channel) return Status::no_resources;
      query.channel->launch({}, Shape::automatic);
    }
    const Status answer = query.channel->poll();
    if (answer != Status::pending) query.channel.reset();
    if (answer == Status::ok) query.good_until = Clock::now() + answer_lifetime;
    return answer;
  }

  ControlSocket& control_;
  const Clock::duration patience_;
  std::atomic<ErrorText>& last_error_;
  const std::function<int()>& counters_;

  std::mutex mutex_;           // guards control_, and the members below
  PrivateDescriptor greeted_;  // the socket on which a Reply is awaited
  Clock::time_point welcome_due_;
  std::shared_ptr<Session> session_;
  std::map<std::uint32_t, ReadinessQuery> queries_;  // by kernel id
};

}  // namespace gbp::detail::wire
