// A client that speaks the protocol by hand, and so can get it wrong.
#pragma once

#include <cstring>
#include <span>
#include <string>

#include "server.hpp"

namespace gbp::test {

struct RawClient {
  static constexpr std::chrono::seconds limit{60};
  static constexpr std::uint32_t heap = 1U << 17;

  explicit RawClient(const std::string& path,
                     std::span<const std::byte> hello = wire::bytes_of(usual))
      : control{wire::Address::in_files(path)
                    ->connect()} {  // NOLINT(bugprone-unchecked-optional-access)
    std::array<int, 2> ends{};
    REQUIRE(::socketpair(AF_UNIX, wire::socket_type, 0, ends.data()) == 0);
    socket = detail::Descriptor{ends[0]};
    wire::send(control.get(), hello, detail::Descriptor{ends[1]}.get());
    REQUIRE(wire::wait_for_message(socket.get(), limit));
    const auto room = std::as_writable_bytes(std::span{&reply, 1});
    wire::Received received = wire::receive(socket.get(), room);
    if (received.hung_up) REQUIRE(wire::receive(control.get(), room).size == sizeof reply);
    file = std::move(received.attached);
    memory = wire::SharedMemory{file.get()};
  }

  // Arrays of 64 KiB each, from the start of the heap.
  template <class Op>
  static wire::Command command_for(std::uint32_t items) {
    constexpr std::uint32_t step = 1U << 16;
    return {wire::format_of<Op>, items, step, heap, heap + step, heap + 2 * step, heap + 3 * step};
  }

  template <class T>
  [[nodiscard]] T& at(std::uint32_t offset, std::size_t index = 0) const {
    return reinterpret_cast<T*>(memory.bytes().data() + offset)[index];
  }

  void launch(const wire::Command& command, std::size_t slot = 0) const {
    memory.block().slots[slot].command = command;
    memory.block().slots[slot].answer = Status::pending;
    memory.block().launched[slot / 64] |= std::uint64_t{1} << slot % 64;
    ring();
  }
  void ring() const { wire::send(socket.get(), wire::bytes_of(std::byte{})); }

  [[nodiscard]] Status answer(std::size_t slot = 0) const {
    return memory.block().slots[slot].answer;
  }
  [[nodiscard]] Status run(const wire::Command& command) const {
    launch(command);
    return eventually([&] { return answer() != Status::pending; }) ? answer() : Status::pending;
  }

  [[nodiscard]] bool is_dropped() const { return wire::wait_for_message(socket.get(), limit); }

  static constexpr wire::Hello usual{};
  detail::Descriptor control;
  detail::Descriptor socket;
  wire::Reply reply;
  detail::Descriptor file;
  wire::SharedMemory memory;
};

}  // namespace gbp::test
