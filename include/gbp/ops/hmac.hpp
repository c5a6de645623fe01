// HMAC (FIPS 198-1) with SHA-1 and SHA-2.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "gbp/ops/sha.hpp"

namespace gbp::hmac {

// The key and the message may each have from zero to `longest_message` bytes.
struct KeyAndMessage {
  Buffer key;
  Buffer message;
};

// The output of HMAC.
template <sha::Hash H>
class Mac {
 public:
  [[nodiscard]] std::span<const std::uint8_t, sha::size_of(H)> bytes() const noexcept {
    return bytes_;
  }

  // Compares in constant time. A truncated MAC does not match.
  [[nodiscard]] bool matches(std::span<const std::uint8_t> claimed) const noexcept {
    return detail::ct::equal(bytes_, claimed).declassify();  // the verdict is the result
  }

 private:
  template <sha::Hash>
  friend struct Compute;

  std::array<std::uint8_t, sha::size_of(H)> bytes_{};
};

template <sha::Hash H>
struct Compute : detail::HashOperation<KeyAndMessage, DeviceKeyAndMessage> {
  static constexpr std::string_view name = detail::fips180::known::of(H).hmac_name;
  using Kernel = detail::fips180::HmacKernel<detail::fips180::FamilyOf<H>>;
  using Response = Mac<H>;
  using DeviceResponse = typename Kernel::Out;
  using SelfTest = detail::fips180::HmacAnswer<H>;

  static Status pack(const KeyAndMessage& request, typename Kernel::In& in,
                     Packer& packer) noexcept {
    in = {packer.input(request.key.bytes()), packer.input(request.message.bytes()), H};
    return Status::ok;
  }

  static Status unpack(const DeviceResponse& out, Unpacker /*unpacker*/,
                       const KeyAndMessage& /*request*/, Response& mac) noexcept {
    std::copy_n(out.begin(), mac.bytes_.size(), mac.bytes_.begin());
    return Status::ok;
  }
};
static_assert(Operation<Compute<sha::Hash::sha256>>);

}  // namespace gbp::hmac
