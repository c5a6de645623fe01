#pragma once

#include <functional>

#include "options.hpp"

namespace gbp::daemon {

// Starts the back end, loads the keys, and serves until `signals` has one to read or the card is
// lost. For a lost card or SIGUSR2 it calls restart(), which must not return. Throws
// std::exception if it cannot start.
void serve(const Arguments& arguments, int signals, const std::function<void()>& restart);

}  // namespace gbp::daemon
