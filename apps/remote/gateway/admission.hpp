#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <mutex>
#include <string>

namespace gbp::remote {

// Shares out a number of places, such as streams or requests in flight, among clients. Any thread
// may use it.
class Admission {
 public:
  struct Limits {
    std::size_t for_all;
    std::size_t for_one;
    // A client may have this many even when all are taken, so that others cannot starve it.
    std::size_t guaranteed;
  };

  explicit Admission(const Limits& limits) noexcept : limits_{limits} {}

  // Holds places while it lives, unless it is false. `client` must outlive it.
  class Permit {
   public:
    Permit(Admission& admission, const std::string& client, std::size_t count)
        : admission_{admission},
          client_{client},
          count_{count},
          is_granted_{admission.take(client, count)} {}
    Permit(const Permit&) = delete;
    Permit& operator=(const Permit&) = delete;
    ~Permit() {
      if (is_granted_) admission_.give_back(client_, count_);
    }
    explicit operator bool() const noexcept { return is_granted_; }

   private:
    Admission& admission_;
    const std::string& client_;
    const std::size_t count_;
    const bool is_granted_;
  };

  [[nodiscard]] std::size_t taken() const {
    const std::lock_guard lock{mutex_};
    return total_;
  }

  // Fits the limit for all to the speed of the machine, so that overload is refused instead of
  // being served too late. `count` places have been served, behind a `backlog` that included them.
  // `lateness` is the time that took over the longest good time.
  void adapt(std::size_t count, std::size_t backlog, double lateness) {
    const std::lock_guard lock{mutex_};
    const auto timely =
        static_cast<std::size_t>(static_cast<double>(backlog) / std::max(lateness, 1.0));
    room_ = lateness > 1 ? std::min(room_, timely) : std::min(room_ + count, limits_.for_all);
  }

 private:
  bool take(const std::string& client, std::size_t count) {
    const std::lock_guard lock{mutex_};
    const auto found = by_client_.find(client);
    const std::size_t own = (found == by_client_.end() ? 0 : found->second) + count;
    if (own > limits_.for_one || (total_ + count > room_ && own > limits_.guaranteed)) {
      return false;
    }
    by_client_[client] = own;
    total_ += count;
    return true;
  }

  void give_back(const std::string& client, std::size_t count) noexcept {
    const std::lock_guard lock{mutex_};
    total_ -= count;
    const auto found = by_client_.find(client);
    if (found == by_client_.end()) return;
    found->second -= count;
    if (found->second == 0) by_client_.erase(found);
  }

  const Limits limits_;
  mutable std::mutex mutex_;  // guards the rest
  std::map<std::string, std::size_t> by_client_;
  std::size_t total_ = 0;
  std::size_t room_ = limits_.for_all;  // the limit for all at present
};

}  // namespace gbp::remote
