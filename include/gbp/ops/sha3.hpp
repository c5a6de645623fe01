// SHA-3 and SHAKE (FIPS 202).
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "gbp/crypto/hash/sha3_kernels.hpp"
#include "gbp/ops/detail/kat/hashes.hpp"
#include "gbp/ops/detail/messages.hpp"
#include "gbp/ops/sha.hpp"

namespace gbp::sha3 {

using Message = sha::Message;

template <unsigned Bits>
  requires(detail::fips202::is_digest_size(Bits))
struct Compute;

template <unsigned Bits>
class Digest {
 public:
  [[nodiscard]] std::span<const std::uint8_t, Bits / 8> bytes() const noexcept { return bytes_; }

 private:
  friend struct Compute<Bits>;

  std::array<std::uint8_t, Bits / 8> bytes_{};
};

// The digest of a message.
template <unsigned Bits>
  requires(detail::fips202::is_digest_size(Bits))
struct Compute : detail::HashOperation<Message> {
  static constexpr std::string_view name =
      std::array{"sha3_224", "sha3_256", "sha3_384", "sha3_512"}[Bits / 128 - 1];
  using Kernel = detail::fips202::DigestKernel;
  using Response = Digest<Bits>;
  using DeviceResponse = DeviceDigest;
  using SelfTest = detail::fips202::DigestAnswer<Bits>;

  static Status pack(const Message& request, Kernel::In& in, Packer& packer) noexcept {
    in = {packer.input(request.message.bytes()), Bits};
    return Status::ok;
  }

  static Status unpack(const DeviceResponse& out, Unpacker /*unpacker*/, const Message& /*request*/,
                       Response& digest) noexcept {
    std::copy_n(out.begin(), digest.bytes_.size(), digest.bytes_.begin());
    return Status::ok;
  }
};
static_assert(Operation<Compute<256>>);

// The message and the output may each have from zero to `longest_message` bytes.
struct MessageAndSize {
  Buffer message;
  std::size_t output_size = 0;
};

// Gives `output_size` bytes of SHAKE128 or SHAKE256.
template <unsigned Bits>
  requires(detail::fips202::is_shake_strength(Bits))
struct Shake : detail::HashOperation<MessageAndSize, DeviceMessageAndOutput> {
  static constexpr std::string_view name = Bits == 128 ? "shake128" : "shake256";
  static constexpr Arenas arenas = Arenas::both;
  using Kernel = detail::fips202::ShakeKernel;
  using Response = Buffer;
  using DeviceResponse = Slice;  // the request's `output`
  using SelfTest = detail::fips202::ShakeAnswer<Bits>;

  static Status pack(const MessageAndSize& request, Kernel::In& in, Packer& packer) noexcept {
    in = {packer.input(request.message.bytes()), packer.output(request.output_size), Bits};
    return Status::ok;
  }

  static Status unpack(const Slice& out, Unpacker unpacker, const MessageAndSize& request,
                       Buffer& output) {
    return detail::take_output(unpacker, out, request.output_size, output);
  }
};
static_assert(Operation<Shake<128>>);

}  // namespace gbp::sha3
