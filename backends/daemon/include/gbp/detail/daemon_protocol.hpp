// What gbpd and its clients exchange, which may be of different releases. docs/daemon.md describes
// the protocol and how it may grow; tests/interface/ has a client that does not read this file.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "gbp/base/status.hpp"

namespace gbp::detail::wire {

inline constexpr std::uint32_t magic = 0x64706267;  // "gbpd"
inline constexpr std::uint32_t version = 1;

inline constexpr const char* default_socket = "/run/gbp/gbpd.sock";
// The daemon shows a sign of life at least this often while it owes an answer.
inline constexpr std::chrono::milliseconds beat_period{100};

// NOLINTNEXTLINE(performance-enum-size): a word on the wire
enum class Purpose : std::uint32_t { session = 1, statistics = 2 };

// Sent to the control socket with one end of a socket pair, on which the reply comes. In every
// version, both messages begin with the same two words.
struct Hello {
  std::uint32_t magic = wire::magic;
  std::uint32_t version = wire::version;
  Purpose purpose = Purpose::session;
};

// NOLINTNEXTLINE(performance-enum-size): likewise
enum class Verdict : std::uint32_t {
  welcome = 1,
  malformed = 2,
  wrong_version = 3,
  not_admitted = 4,
  full = 5,
  no_resources = 6,
};

// A session's memory comes with it, and the text of the statistics follows it.
struct Reply {
  std::uint32_t magic = wire::magic;
  std::uint32_t version = wire::version;
  Verdict verdict = Verdict::welcome;
};

// A batch, by the offsets of its arrays in the session's memory. One of no items asks whether the
// operation can be served.
struct Command {
  std::uint32_t operation = 0;
  std::uint32_t items = 0;
  std::uint32_t input_bytes = 0;
  std::uint32_t in = 0;
  std::uint32_t input_arena = 0;
  std::uint32_t out = 0;
  std::uint32_t status = 0;
};

// From its launch to its answer, a slot and its command's arrays are the daemon's.
struct alignas(64) CommandSlot {
  Command command;
  std::atomic<Status> answer;
};

// The start of a session's memory, zero at first. The client shares out the rest.
struct ControlBlock {
  static constexpr std::size_t slot_count = 1024;

  // The client sets a slot's bit, and then `doorbell`. If that was zero, it sends a byte to wake
  // the daemon, which clears them in the opposite order. The daemon sets `doorbell` itself while it
  // polls.
  alignas(64) std::array<std::atomic<std::uint64_t>, slot_count / 64> launched;
  std::atomic<std::uint32_t> doorbell;
  alignas(64) std::atomic<std::uint32_t> heartbeat;
  std::array<CommandSlot, slot_count> slots;
};

static_assert(std::atomic<std::uint64_t>::is_always_lock_free);
static_assert(sizeof(Hello) == 12 && sizeof(Reply) == 12 && sizeof(Command) == 28);
static_assert(offsetof(ControlBlock, heartbeat) == 192 && sizeof(ControlBlock) == 256 + 64 * 1024);

constexpr std::string_view describe(Verdict verdict) noexcept {
  switch (verdict) {
    case Verdict::welcome: return "";
    case Verdict::malformed: return "gbpd did not understand the greeting";
    case Verdict::wrong_version: return "gbpd speaks another version of the protocol";
    case Verdict::not_admitted: return "gbpd does not admit this user; see its option --group";
    case Verdict::full: return "gbpd has too many clients; see its option --max-clients";
    case Verdict::no_resources: return "gbpd is out of memory, threads or descriptors";
  }
  return "gbpd refused";
}

}  // namespace gbp::detail::wire
