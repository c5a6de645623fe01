// What the daemon changes about its own process before it starts.
#pragma once

#include <cstddef>

#include "gbp/detail/os/descriptor.hpp"

namespace gbp::daemon {

// Forbids core dumps and tracing, raises the limit on descriptors, and fills any closed standard
// descriptor.
void prepare_process();

// Gives a descriptor that becomes readable when the daemon is to stop, and ignores the other
// signals that would end it in normal use. Call it before any thread starts. Throws
// std::system_error.
detail::Descriptor catch_signals();

// The size of a session's memory, which is a file: `wanted`, or the limit on a file's size if that
// is lower. Throws std::runtime_error if the result would be less than `least`.
std::size_t fit_file_size_limit(std::size_t wanted, std::size_t least);

// Tells systemd that clients can connect, as sd_notify(3) describes, so that it starts the servers.
void report_ready();

}  // namespace gbp::daemon
