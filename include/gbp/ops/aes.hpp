// AES in CTR, CBC and GCM, with a key for each message. A key's size picks AES-128, 192 or 256.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "gbp/buffer.hpp"
#include "gbp/concepts.hpp"
#include "gbp/crypto/aes/kernels.hpp"
#include "gbp/ops/detail/kat/aes.hpp"
#include "gbp/ops/detail/messages.hpp"

namespace gbp::aes {

// The request of the CTR and CBC operations.
struct Message {
  Buffer key;  // 16, 24 or 32 bytes
  Buffer iv;   // 16 bytes
  Buffer input;
};

struct GcmMessage {
  Buffer key;
  Buffer iv;     // at least one byte; 12 is recommended
  Buffer input;  // the plaintext to seal; or the ciphertext and then the tag, to open
  Buffer associated_data{};
  std::uint32_t tag_size = 16;  // 4, 8, or 12 to 16
};

}  // namespace gbp::aes

namespace gbp::detail::fips197 {

// The members that the operations of all modes share.
template <Mode M>
struct Cipher {
  static constexpr Dependency dependency = Dependency::full;
  static constexpr std::uint32_t arena_bytes = short_arena_bytes;
  static constexpr std::uint32_t long_arena_bytes = detail::long_arena_bytes;
  static constexpr std::uint32_t largest_batch = largest_message_batch;
  using Kernel = CipherKernel<M>;
  using Request = std::conditional_t<is_gcm<M>, aes::GcmMessage, aes::Message>;
  using Response = Buffer;
  using DeviceRequest = typename Kernel::In;
  using DeviceResponse = Slice;  // the part of the output that was written
  using SelfTest = CipherAnswer<M>;

  static Status screen(const Request& request) noexcept { return sizes_of(request).check(); }

  static bool is_long(const Request& request) noexcept {
    return screen(request) == Status::ok &&
           sizes_of(request).longest_part() > longest_short_message;
  }

  // Requires a request that screen() has accepted.
  static Status pack(const Request& request, DeviceRequest& in, Packer& packer) noexcept {
    in = {packer.input(request.key.bytes()), packer.input(request.iv.bytes()),
          packer.input(request.input.bytes()), packer.output(sizes_of(request).output())};
    if constexpr (is_gcm<M>) {
      in.associated_data = packer.input(request.associated_data.bytes());
      in.tag_size = request.tag_size;
    }
    return Status::ok;
  }

  static Status unpack(Slice written, Unpacker unpacker, const Request& request, Buffer& response) {
    return take_output(unpacker, written, sizes_of(request).output(), response);
  }

 private:
  static Sizes<M> sizes_of(const Request& request) noexcept {
    Sizes<M> sizes{request.key.bytes().size(), request.iv.bytes().size(),
                   request.input.bytes().size()};
    if constexpr (is_gcm<M>) {
      sizes.associated_data = request.associated_data.bytes().size();
      sizes.tag = request.tag_size;
    }
    return sizes;
  }
};

}  // namespace gbp::detail::fips197

namespace gbp::aes {

// CTR mode, which both encrypts and decrypts. The IV is the first counter: a big-endian number of
// 128 bits, which wraps.
struct Ctr : detail::fips197::Cipher<detail::fips197::Mode::ctr> {
  static constexpr std::string_view name = "aes_ctr";
};
static_assert(Operation<Ctr>);

// CBC has no padding here: a message of anything but whole blocks is `invalid_input`. One lane
// encrypts a message, so it takes thousands to fill a card.
struct CbcEncrypt : detail::fips197::Cipher<detail::fips197::Mode::cbc_encrypt> {
  static constexpr std::string_view name = "aes_cbc_encrypt";
};
static_assert(Operation<CbcEncrypt>);

struct CbcDecrypt : detail::fips197::Cipher<detail::fips197::Mode::cbc_decrypt> {
  static constexpr std::string_view name = "aes_cbc_decrypt";
};
static_assert(Operation<CbcDecrypt>);

// Gives the ciphertext and then the tag. Never use an IV twice with one key.
struct GcmSeal : detail::fips197::Cipher<detail::fips197::Mode::gcm_seal> {
  static constexpr std::string_view name = "aes_gcm_seal";
};
static_assert(Operation<GcmSeal>);

// Gives the plaintext, or `bad_tag`. The tag is checked before any plaintext is computed.
struct GcmOpen : detail::fips197::Cipher<detail::fips197::Mode::gcm_open> {
  static constexpr std::string_view name = "aes_gcm_open";
};
static_assert(Operation<GcmOpen>);

}  // namespace gbp::aes
