#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>

#include "config/settings.hpp"
#include "devices/backend.hpp"
#include "held/batched.hpp"
#include "held/client.hpp"
#include "held/rate_limited_log.hpp"
#include "offload/pause.hpp"

namespace gbp::provider {

// The provider's way to the keys that only gbpd holds. Unlike other requests, these have no
// fallback in this process, and no setting keeps them from the daemon. Any thread may use it.
class HeldKeys {
 public:
  // Shares the session of `primary` if that is the daemon, and it must then outlive this object.
  HeldKeys(const Settings& settings, DynamicBackend& primary,
           std::shared_ptr<Accounting> accounting);
  HeldKeys(const HeldKeys&) = delete;
  HeldKeys& operator=(const HeldKeys&) = delete;
  ~HeldKeys();

  // Connects if it can, while a server still has its privileges and has not entered a chroot.
  void connect() { daemon_.gbp_client().connect_unless_connected(); }

  // Pauses the job through `waiter`, or blocks if that is null. `longest` is the most bytes that
  // the signature can have.
  held::Answer sign(held::Request& request, std::size_t longest, Waiter* waiter);

  // See Dispatcher's members of the same names.
  std::chrono::steady_clock::time_point advance() noexcept;
  bool shut_down(std::chrono::steady_clock::time_point limit) noexcept;

 private:
  template <std::size_t Room>
  class Batches;

  const std::shared_ptr<Accounting> accounting_;
  std::optional<Daemon> own_daemon_;
  Daemon& daemon_;
  held::Client client_{daemon_};
  const std::unique_ptr<Batches<held::short_signature>> short_;
  const std::unique_ptr<Batches<held::long_signature>> long_;
  held::RateLimitedLog failures_;
};

}  // namespace gbp::provider
