// The messages and the shared memory of gbpd's protocol, which docs/daemon.md describes.
// tests/interface/ has a client that does not read this file, and so notices a change.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "gbp/base/status.hpp"

namespace gbp::detail::wire {

inline constexpr std::uint32_t magic = 0x64706267;  // "gbpd"
inline constexpr std::uint32_t version = 2;         // raise it for any change of the bytes below

inline constexpr const char* default_socket = "/run/gbp/gbpd.sock";
// While a command is unanswered, the daemon advances its heartbeat at least this often.
inline constexpr std::chrono::milliseconds heartbeat_period{100};

// NOLINTNEXTLINE(performance-enum-size): a word on the wire
enum class Purpose : std::uint32_t { session = 1, statistics = 2, signing = 3, keys = 4 };

// A client sends this over the control socket, with one end of a socket pair on which the Reply
// comes. Hello and Reply begin with the same two words in every version, so that peers of different
// versions can say why they cannot work together.
struct Hello {
  std::uint32_t magic = wire::magic;
  std::uint32_t version = wire::version;
  Purpose purpose = Purpose::session;
};

// NOLINTNEXTLINE(performance-enum-size): a word on the wire
enum class Verdict : std::uint32_t {
  welcome = 1,
  malformed = 2,
  wrong_version = 3,
  not_admitted = 4,
  full = 5,
  no_resources = 6,
};

// A welcome to a session carries the descriptor of its memory. A welcome to a request for
// statistics is followed by one message of text. After a welcome for `signing` or `keys`, the
// client makes calls on the socket, about the keys that the daemon holds.
struct Reply {
  std::uint32_t magic = wire::magic;
  std::uint32_t version = wire::version;
  Verdict verdict = Verdict::welcome;
};

// Names a kernel, and the layout of the bytes that a client sends it. gbpd runs a command only if
// it has a kernel of exactly this format, and otherwise answers `unsupported`. The sizes catch most
// changes of layout for which somebody forgot to raise the version.
struct KernelFormat {
  std::uint32_t id = 0;
  std::uint32_t layout_version = 0;
  std::uint32_t in_size = 0;
  std::uint32_t out_size = 0;
  std::uint32_t key_size = 0;  // of a prepared key in the input arena, or zero

  auto operator<=>(const KernelFormat&) const = default;
};

// A batch, given by the offsets of its arrays in the session's memory. A command with no items asks
// whether the daemon can run the kernel.
struct Command {
  KernelFormat kernel;
  std::uint32_t items = 0;
  std::uint32_t input_bytes = 0;
  std::uint32_t in = 0;
  std::uint32_t input_arena = 0;
  std::uint32_t out = 0;
  std::uint32_t status = 0;
};

// From a command's launch until its answer, the client must not touch its slot or its arrays.
struct alignas(64) CommandSlot {
  Command command;
  std::atomic<Status> answer;
  // With the answer: about how much CPU time the daemon's back end spends computing an item.
  std::atomic<std::uint32_t> item_cpu_nanoseconds;
};

// The start of a session's memory, which is zero at first. The client allocates the rest.
struct ControlBlock {
  static constexpr std::size_t slot_count = 1024;

  // To launch a command, the client sets its slot's bit and then `doorbell`. If `doorbell` was
  // zero, it also sends a byte to wake the daemon, which clears the two in the opposite order.
  // While the daemon polls, it sets `doorbell` itself, and so spares the client that system call.
  alignas(64) std::array<std::atomic<std::uint64_t>, slot_count / 64> launched;
  std::atomic<std::uint32_t> doorbell;
  alignas(64) std::atomic<std::uint32_t> heartbeat;
  std::array<CommandSlot, slot_count> slots;
};

static_assert(std::atomic<std::uint64_t>::is_always_lock_free);
static_assert(sizeof(Hello) == 12 && sizeof(Reply) == 12 && sizeof(Command) == 44);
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
