#include "daemon_stats.hpp"

#include <chrono>
#include <span>
#include <stdexcept>

#include "gbp/detail/daemon_control_socket.hpp"

namespace gbp::cli {

namespace wire = detail::wire;

std::optional<std::string> daemon_stats(const std::string& socket) {
  const auto address = wire::Address::in_files(wire::full_path(socket));
  const detail::Descriptor control = address ? address->connect() : detail::Descriptor{};
  if (!control) return std::nullopt;

  const detail::PrivateDescriptor ours =
      wire::greet(control.get(), {.purpose = wire::Purpose::statistics});
  const auto next_message = [&](auto room, int flags = 0) {
    if (ours && !wire::wait_for_message(ours.get(), std::chrono::seconds{2})) {
      throw std::runtime_error{"gbpd does not answer"};
    }
    wire::Received received = wire::receive(ours.get(), std::as_writable_bytes(room), flags);
    if (received.hung_up) throw std::runtime_error{wire::refusal_in(control.get())};
    return received;
  };

  wire::Reply reply;
  const wire::Received received = next_message(std::span{&reply, 1});
  if (const wire::ErrorText why = wire::error_in(reply, received); *why != '\0') {
    throw std::runtime_error{why};
  }
  // The text has no fixed size, so peek at the message to learn it.
  std::string text(next_message(std::span<char>{}, MSG_PEEK).size, '\0');
  next_message(std::span{text});
  return text;
}

}  // namespace gbp::cli
