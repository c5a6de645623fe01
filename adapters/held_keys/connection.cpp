#include "held/connection.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstring>

namespace gbp::held {
namespace {

// A packet must fit the socket's buffer, which has about 200 KiB by default.
constexpr std::size_t largest_packet = std::size_t{32} << 10;

bool wait_for_event(int socket, short event, Clock::time_point limit) noexcept {
  for (pollfd wanted{socket, event, 0};;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(limit - Clock::now());
    const int ready = ::poll(&wanted, 1, static_cast<int>(std::max<std::int64_t>(left.count(), 0)));
    if (ready >= 0 || errno != EINTR) return ready == 1;
  }
}

// Returns the packet's whole size, which is zero if none has come. Descriptors in it are dropped.
std::size_t receive_packet(int socket, void* into, std::size_t room, int flags,
                           Clock::time_point limit) noexcept {
  do {
    const ssize_t size = ::recv(socket, into, room, flags | MSG_DONTWAIT | MSG_TRUNC);
    if (size >= 0) return static_cast<std::size_t>(size);
  } while (errno == EAGAIN && wait_for_event(socket, POLLIN, limit));
  return 0;
}

std::string_view chars_of(BytesView bytes) noexcept {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

bool wait_for_packet(int socket, Clock::time_point limit) noexcept {
  return wait_for_event(socket, POLLIN, limit);
}

std::size_t size_of_next_message(int socket) noexcept {
  std::uint32_t size = 0;
  return receive_packet(socket, &size, sizeof size, MSG_PEEK, Clock::now()) < sizeof size ? 0
                                                                                          : size;
}

bool send_message(int socket, std::string_view message, Clock::time_point limit) {
  const auto size = static_cast<std::uint32_t>(message.size());
  SecretText whole{reinterpret_cast<const char*>(&size), sizeof size};
  whole += message;
  for (std::string_view rest = whole; !rest.empty();) {
    const ssize_t sent = ::send(socket, rest.data(), std::min(rest.size(), largest_packet),
                                MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && (errno != EAGAIN || !wait_for_event(socket, POLLOUT, limit))) return false;
    rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
  }
  return true;
}

std::optional<SecretText> receive_message(int socket, std::size_t most, Clock::time_point limit) {
  std::uint32_t size = 0;
  if (receive_packet(socket, &size, sizeof size, MSG_PEEK, limit) < sizeof size || size > most) {
    return std::nullopt;
  }
  // It grows as packets come, so that a peer cannot take memory by a claim alone.
  SecretText whole;
  while (whole.size() < sizeof size + size) {
    const std::size_t had = whole.size();
    const std::size_t expected = std::min(sizeof size + size - had, largest_packet);
    whole.resize(had + expected);
    if (receive_packet(socket, &whole[had], expected, 0, limit) != expected) return std::nullopt;
  }
  whole.erase(0, sizeof size);
  return whole;
}

SecretText encode(const Request& request) {
  SecretText message{reinterpret_cast<const char*>(&request.header), sizeof request.header};
  return message += chars_of(request.input.bytes());
}

SecretText encode(const Answer& answer) {
  SecretText message(1, static_cast<char>(answer.outcome));
  return message += chars_of(answer.signature);
}

std::optional<Request> decode_request(std::string_view message) {
  RequestHeader header;
  if (message.size() < sizeof header) return std::nullopt;
  std::memcpy(static_cast<void*>(&header), message.data(), sizeof header);
  return Request{header, message.substr(sizeof header)};
}

std::optional<Answer> decode_answer(std::string_view message) {
  if (message.empty()) return std::nullopt;
  const BytesView signature = message.substr(1);
  return Answer{static_cast<Outcome>(message[0]), {signature.begin(), signature.end()}};
}

}  // namespace gbp::held
