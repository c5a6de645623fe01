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
  // `lobby` and `complaint` must outlive it and its channels.
  Client(Lobby& lobby, Clock::duration patience, std::atomic<Complaint>& complaint) noexcept
      : lobby_{lobby}, patience_{patience}, complaint_{complaint} {}

  Result<std::unique_ptr<Channel>> open(std::uint32_t operation, const Layout& layout) {
    const std::lock_guard lock{mutex_};
    if (const Status joined = join(); joined != Status::ok) return joined;
    if (const Status served = enquire(operation); served != Status::ok) return served;
    if (auto channel = DaemonChannel::open(session_, operation, layout))
      return {std::move(channel)};
    return fail(Status::no_resources,
                "the memory shared with gbpd is full; see its option --client-memory");
  }

 private:
  struct Enquiry {
    std::unique_ptr<DaemonChannel> channel;  // null once answered
    Clock::time_point good_until = at_once;
  };

  // A dispatcher tries a failed back end again after a second, and must then get fresh news.
  static constexpr Clock::duration shelf_life = std::chrono::milliseconds{500};

  Status fail(Status status, Complaint why) noexcept {
    complaint_ = why;
    return status;
  }

  Status join() {
    if (session_ && session_->state() == Status::ok) return Status::ok;
    enquiries_.clear();
    session_.reset();
    if (!greeted_) {
      Complaint why = "";
      greeted_ = lobby_.ask_for_session(why);
      if (!greeted_) return fail(Status::no_device, why);
      welcome_due_ = Clock::now() + patience_;
    }

    Reply reply;
    const Received received = receive(greeted_.get(), std::as_writable_bytes(std::span{&reply, 1}));
    const bool is_silent = received.size == 0 && !received.hung_up;
    if (is_silent && Clock::now() < welcome_due_) return Status::pending;
    PrivateDescriptor socket = std::move(greeted_);
    if (is_silent) return fail(Status::timed_out, "gbpd does not answer");
    const Complaint why = received.hung_up ? lobby_.refusal() : complaint_in(reply, received);
    if (*why != '\0') return fail(Status::no_device, why);
    SharedMemory memory{received.enclosed.get(), sizeof(Board)};
    if (!memory) return fail(Status::no_resources, "cannot map the memory shared with gbpd");
    session_ =
        std::make_shared<Session>(std::move(socket), std::move(memory), patience_, complaint_);
    complaint_ = "";
    return Status::ok;
  }

  // The daemon opens an operation when it is first asked about it, which may outlast a deadline.
  Status enquire(std::uint32_t operation) {
    Enquiry& enquiry = enquiries_[operation];
    if (Clock::now() < enquiry.good_until) return Status::ok;
    if (!enquiry.channel) {
      enquiry.channel = DaemonChannel::open(session_, operation, Layout{{}, {}});
      if (!enquiry.channel) return Status::no_resources;
      enquiry.channel->launch({}, Shape::automatic);
    }
    const Status answer = enquiry.channel->poll();
    if (answer != Status::pending) enquiry.channel.reset();
    if (answer == Status::ok) enquiry.good_until = Clock::now() + shelf_life;
    return answer;
  }

  Lobby& lobby_;
  const Clock::duration patience_;
  std::atomic<Complaint>& complaint_;

  std::mutex mutex_;           // guards the lobby, and the rest
  PrivateDescriptor greeted_;  // until the reply comes
  Clock::time_point welcome_due_;
  std::shared_ptr<Session> session_;
  std::map<std::uint32_t, Enquiry> enquiries_;
};

}  // namespace gbp::detail::wire
