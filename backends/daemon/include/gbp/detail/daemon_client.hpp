#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

#include "gbp/detail/daemon_channel.hpp"
#include "gbp/result.hpp"

namespace gbp::detail::wire {

// Gets one process a session, and channels in it. It never waits: each call takes the next step.
class Client {
 public:
  // `control` and `last_error` must outlive it and its channels.
  Client(ControlSocket& control, Clock::duration patience,
         std::atomic<ErrorText>& last_error) noexcept
      : control_{control}, patience_{patience}, last_error_{last_error} {}

  Result<std::unique_ptr<Channel>> open(std::uint32_t operation, const Layout& layout) {
    const std::lock_guard lock{mutex_};
    if (const Status joined = join(); joined != Status::ok) return joined;
    if (const Status served = query_readiness(operation); served != Status::ok) return served;
    if (auto channel = DaemonChannel::open(session_, operation, layout))
      return {std::move(channel)};
    return fail(Status::no_resources,
                "the memory shared with gbpd is full; see its option --client-memory");
  }

 private:
  struct ReadinessQuery {
    std::unique_ptr<DaemonChannel> channel;  // null once answered
    Clock::time_point good_until = at_once;
  };

  // A dispatcher tries a failed back end again after a second, and must then get fresh news.
  static constexpr Clock::duration answer_lifetime = std::chrono::milliseconds{500};

  Status fail(Status status, ErrorText why) noexcept {
    last_error_ = why;
    return status;
  }

  Status join() {
    if (session_ && session_->state() == Status::ok) return Status::ok;
    queries_.clear();
    session_.reset();
    if (!greeted_) {
      ErrorText why = "";
      greeted_ = control_.ask_for_session(why);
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
    SharedMemory memory{received.enclosed.get(), sizeof(ControlBlock)};
    if (!memory) return fail(Status::no_resources, "cannot map the memory shared with gbpd");
    session_ =
        std::make_shared<Session>(std::move(socket), std::move(memory), patience_, last_error_);
    last_error_ = "";
    return Status::ok;
  }

  // The daemon opens an operation when it is first asked about it, which may outlast a deadline.
  Status query_readiness(std::uint32_t operation) {
    ReadinessQuery& query = queries_[operation];
    if (Clock::now() < query.good_until) return Status::ok;
    if (!query.channel) {
      query.channel = DaemonChannel::open(session_, operation, Layout{{}, {}});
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

  std::mutex mutex_;           // guards the control socket, and the rest
  PrivateDescriptor greeted_;  // until the reply comes
  Clock::time_point welcome_due_;
  std::shared_ptr<Session> session_;
  std::map<std::uint32_t, ReadinessQuery> queries_;
};

}  // namespace gbp::detail::wire
