#pragma once

#include <optional>
#include <string>

namespace gbp::cli {

// gbpd's own counters, as Prometheus text; or nothing, if no daemon listens there or this user may
// not connect. Throws std::runtime_error if one refuses or does not answer.
std::optional<std::string> daemon_stats(const std::string& socket);

}  // namespace gbp::cli
