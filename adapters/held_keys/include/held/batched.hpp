// Signing with a held key as an operation, so that a Dispatcher on gbp::Daemon can send requests in
// batches through a session's shared memory. Only gbpd can run it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "gbp/concepts.hpp"
#include "gbp/detail/daemon_protocol.hpp"
#include "gbp/ops/detail/facts.hpp"
#include "held/signing.hpp"

namespace gbp::held {

// A longer input must go through Client::sign.
inline constexpr std::size_t longest_batched_input = 4096;

// An output record has a fixed size. So that most records stay small, there is one kind for
// signatures up to RSA-4096's, and another for those up to ML-DSA-87's.
inline constexpr std::size_t short_signature = 512;
inline constexpr std::size_t long_signature = 4628;

struct InputRecord {
  RequestHeader header{};
  Slice input{};
};

template <std::size_t Room>
struct OutputRecord {
  Outcome outcome;
  std::uint8_t unused;
  std::uint16_t size;
  std::array<std::uint8_t, Room> bytes;

  [[nodiscard]] BytesView signature() const noexcept {
    return {bytes.data(), std::min<std::size_t>(size, Room)};
  }
  [[nodiscard]] Answer answer() const {
    return {outcome, {signature().begin(), signature().end()}};
  }
};

template <std::size_t Room>
struct BatchedSign {
  static constexpr Dependency dependency = Dependency::full;
  static constexpr Arenas arenas = Arenas::input;
  static constexpr struct {
    detail::Secrets secrets = detail::Secrets::none;
  } facts{};
  using Request = held::Request;
  using Response = OutputRecord<Room>;

  struct Kernel {
    using In = InputRecord;
    using Out = OutputRecord<Room>;
    static constexpr detail::wire::KernelFormat gbp_format{Room == short_signature ? 9000U : 9001U,
                                                           1, sizeof(In), sizeof(Out), 0};
    static Status run(const In& /*in*/, Out& /*out*/) { return Status::unsupported; }
  };

  static Status pack(const Request& request, InputRecord& in, Packer& packer) noexcept {
    in = {request.header, packer.input(request.input.bytes())};
    return Status::ok;
  }
};

}  // namespace gbp::held
