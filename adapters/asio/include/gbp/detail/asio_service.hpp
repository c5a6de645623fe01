// What all of gbp's calls in one of Asio's execution contexts share.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_set>
#include <utility>

#ifdef GBP_BOOST_ASIO
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/system_executor.hpp>
#else
#include <asio/any_io_executor.hpp>
#include <asio/associated_cancellation_slot.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/system_executor.hpp>
#endif

namespace gbp::detail {

#ifdef GBP_BOOST_ASIO
namespace net = ::boost::asio;
#else
namespace net = ::asio;
#endif

class PendingCall {
 public:
  PendingCall() = default;
  PendingCall(const PendingCall&) = delete;
  PendingCall& operator=(const PendingCall&) = delete;
  virtual ~PendingCall() = default;

  // False if the target has no room.
  virtual bool try_submit() noexcept = 0;
  // Destroys the handler without running it.
  virtual void discard() noexcept = 0;
};

// Knows every call that has not completed, so that none outlives the context. It also queues the
// calls that wait for room, with one timer for each target however many they are.
class CallService final : public net::execution_context::service {
 public:
  using Call = std::shared_ptr<PendingCall>;
  // NOLINTNEXTLINE(cert-err58-cpp): its constructor does nothing
  static inline net::execution_context::id id;

  explicit CallService(net::execution_context& owner) : service{owner} {}

  void start(const Call& call, const void* target, const net::any_io_executor& executor) {
    std::unique_lock lock{mutex_};
    calls_.insert(call);
    if (!waiting_.contains(target)) {
      lock.unlock();  // as the call may complete at once
      if (call->try_submit()) return;
      lock.lock();
    }
    std::deque<Call>& queue = waiting_[target];
    queue.push_back(call);
    if (queue.size() == 1) retry_soon(target, std::make_shared<net::steady_timer>(executor));
  }

  void forget(const Call& call) noexcept {
    const std::lock_guard lock{mutex_};
    calls_.erase(call);
  }

 private:
  // Room is also made by requests that did not come through here, so only polling notices it all.
  void retry_soon(const void* target, const std::shared_ptr<net::steady_timer>& timer) {
    timer->expires_after(std::chrono::microseconds{100});
    timer->async_wait([this, target, timer](const auto& /*error*/) {
      if (!submit_waiting(target)) retry_soon(target, timer);
    });
  }

  // True once none is left.
  bool submit_waiting(const void* target) {
    std::unique_lock lock{mutex_};
    for (std::deque<Call>& queue = waiting_[target]; !queue.empty(); queue.pop_front()) {
      const Call first = queue.front();
      lock.unlock();
      if (!first->try_submit()) return false;
      lock.lock();
    }
    waiting_.erase(target);
    return true;
  }

  void shutdown() override {
    std::unique_lock lock{mutex_};
    const auto calls = std::exchange(calls_, {});
    const auto waiting = std::exchange(waiting_, {});
    lock.unlock();
    // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): any order will do
    for (const Call& call : calls) call->discard();
  }

  std::mutex mutex_;
  std::unordered_set<Call> calls_;
  std::map<const void*, std::deque<Call>> waiting_;
};

}  // namespace gbp::detail
