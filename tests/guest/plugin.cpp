// A library that has its host run a signal handler from inside dlopen, under the loader's lock.

#include <csignal>

namespace {

[[gnu::constructor]] void call_host() { static_cast<void>(std::raise(SIGUSR1)); }

}  // namespace
