// Chooses where the provider's messages go. Descriptor 2 is the program's: it may be a client's
// connection, as under inetd and in vsftpd, or whatever the program opened after closing it.
#pragma once

#include "config/settings.hpp"

namespace gbp::provider {

// Notes what descriptor 2 is now, and sends later messages where `choice` says. There is one log
// for the process, so the provider that loads last decides.
void set_log_destination(LogChoice choice) noexcept;

}  // namespace gbp::provider
