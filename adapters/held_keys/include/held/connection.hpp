// A connection to gbpd on which a client sends one request at a time, and waits for its answer.
// Each is a 32-bit size and then that many bytes, in as many packets as that takes.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "gbp/detail/os/clock.hpp"
#include "held/record.hpp"
#include "held/signing.hpp"

namespace gbp::held {

using detail::Clock;

// Each gives up if the peer hangs up, or at `limit`. A message over `most` bytes is not received.
bool send_message(int socket, std::string_view message, Clock::time_point limit);
std::optional<SecretText> receive_message(int socket, std::size_t most, Clock::time_point limit);

// The size that the message which has begun to arrive claims to have, or zero.
std::size_t size_of_next_message(int socket) noexcept;

// Whether a packet or a hang-up has come by `limit`.
bool wait_for_packet(int socket, Clock::time_point limit) noexcept;

// The messages of a connection whose purpose is signing.
SecretText encode(const Request& request);
SecretText encode(const Answer& answer);
std::optional<Request> decode_request(std::string_view message);
std::optional<Answer> decode_answer(std::string_view message);

}  // namespace gbp::held
