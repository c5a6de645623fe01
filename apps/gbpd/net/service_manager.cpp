#include "net/service_manager.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdlib>
#include <numeric>

#include "gbp/detail/os/descriptor.hpp"

namespace gbp::daemon {
namespace {

std::string_view variable(const char* name) noexcept {
  const char* const value = ::secure_getenv(name);
  return value == nullptr ? "" : value;
}

// Zero if it is not a number.
std::uint32_t number_in(const char* name) noexcept {
  const std::string_view text = variable(name);
  std::uint32_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

std::vector<int> inherited_sockets() {
  if (std::cmp_not_equal(number_in("LISTEN_PID"), ::getpid())) return {};
  std::vector<int> descriptors(std::min(number_in("LISTEN_FDS"), 1024U));
  std::iota(descriptors.begin(), descriptors.end(), STDERR_FILENO + 1);
  return descriptors;
}

void notify_service_manager(std::string_view state) noexcept {
  const std::string_view name = variable("NOTIFY_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (name.empty() || name.size() >= sizeof address.sun_path) return;
  std::ranges::copy(name, std::begin(address.sun_path));
  if (name.front() == '@') address.sun_path[0] = '\0';
  const detail::Descriptor socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  if (socket.get() < 0) return;
  ::sendto(socket.get(), state.data(), state.size(), MSG_DONTWAIT,
           reinterpret_cast<sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size()));
}

}  // namespace gbp::daemon
