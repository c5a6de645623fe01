// The daemon's side of sd_listen_fds(3) and sd_notify(3), which systemd documents as stable.
#pragma once

#include <string_view>
#include <vector>

namespace gbp::daemon {

// The descriptors of the sockets that the service manager has passed to this process.
std::vector<int> inherited_sockets();

// Sends a state such as "READY=1", if there is a service manager.
void notify_service_manager(std::string_view state) noexcept;

}  // namespace gbp::daemon
