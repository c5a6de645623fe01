// The back end that sends its batches to gbpd. docs/daemon.md describes the daemon.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "gbp/concepts.hpp"
#include "gbp/detail/daemon_client.hpp"
#include "gbp/detail/daemon_formats.hpp"
#include "gbp/detail/os/process.hpp"

namespace gbp {

struct DaemonOptions {
  std::string socket = detail::wire::default_socket;
  // Private keys go to the daemon, so it must run as root, as this process's user, or as this one.
  std::optional<uid_t> user{};
  // A daemon that shows no sign of life for this long has hung, and its batches fail with
  // `timed_out`. At least 200 ms.
  std::chrono::milliseconds patience{2000};
};

// A back end that has gbpd run the built-in operations, in batches that mix all of its clients. It
// needs no GPU driver and starts no thread. Each forked child gets its own session with the daemon.
//
// Without a daemon the status is `no_device`, and a dispatcher looks for it again about once a
// second while requests come. Those in flight when it dies fail: compute them on the CPU, as Router
// describes, or submit them again.
class Daemon {
 public:
  static constexpr std::string_view name = "daemon";

  // Touches no socket. Throws std::invalid_argument for options that cannot work.
  explicit Daemon(const DaemonOptions& options = {})
      : control_{detail::wire::full_path(options.socket), options.user},
        patience_{options.patience} {
    if (options.patience < 2 * detail::wire::heartbeat_period ||
        options.patience > std::chrono::days{1}) {
      throw std::invalid_argument{"gbp: patience must be from 200 ms to a day"};
    }
  }

  // Connects at once instead of at the first request. Call it before forking, dropping privileges
  // or entering a chroot, and before other threads use this object. Children are then admitted as
  // this process was, for as long as that daemon runs. Returns false if no trusted daemon is
  // listening.
  bool connect() noexcept {
    detail::wire::ErrorText why = "";
    const bool connected = control_.connect(why);
    last_error_ = why;
    return connected;
  }

  // What last went wrong in reaching the daemon, or nothing.
  [[nodiscard]] std::string_view last_error() const noexcept { return last_error_.load(); }

  template <Kernel K>
  Result<std::unique_ptr<Channel>> open([[maybe_unused]] const ChannelOptions& wanted) {
    using Served = detail::wire::ServedKernels;
    if constexpr (Served::has<K>) {
      return gbp_client().open(Served::formats[Served::index_of<K>()], wanted.capacity);
    } else if constexpr (requires { K::gbp_format; }) {
      return gbp_client().open(K::gbp_format, wanted.capacity);
    } else {
      return Status::unsupported;
    }
  }

  // For gbp's own code: this process's use of the connection, and what gives each session the
  // descriptor of the process's counters. Set that before the first request.
  detail::wire::Client& gbp_client() {
    return client_.get(control_, patience_, last_error_, gbp_counters);
  }
  std::function<int()> gbp_counters;

 private:
  detail::wire::ControlSocket control_;
  const detail::Clock::duration patience_;
  std::atomic<detail::wire::ErrorText> last_error_{""};
  detail::PerProcess<detail::wire::Client> client_;
};

}  // namespace gbp
