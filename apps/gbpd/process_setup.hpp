// What the daemon changes about its own process before it starts.
#pragma once

#include <cstddef>

#include "gbp/detail/os/descriptor.hpp"

namespace gbp::daemon {

// Forbids dumps and tracing, raises the limits that it may, and keeps its sockets off the standard
// descriptors.
void prepare_process();

// Gives a descriptor that becomes readable when the daemon is to stop, and ignores the other
// signals that would end it in normal use. Call it before any thread starts. Throws
// std::system_error.
detail::Descriptor catch_signals();

// `wanted`, or less if the limit on a file's size is lower, as a session's memory is a file. Throws
// std::runtime_error if that leaves less than `least`.
std::size_t fit_file_size_limit(std::size_t wanted, std::size_t least);

// As sd_notify(3) describes, so that systemd starts the servers only now.
void report_ready();

}  // namespace gbp::daemon
