// Validates the records that clients send. A batch mixes clients, so no record may make a kernel
// read another client's bytes, run without end, or fault.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>

#include "gbp/detail/os/wiped.hpp"
#include "gbp/ops/detail/builtin.hpp"
#include "service/pending_command.hpp"

namespace gbp::daemon {

using Arena = std::span<const std::byte>;

// Whether a bool that came from a client holds 0 or 1. Reading any other value is undefined.
inline bool is_boolean(const bool& flag) noexcept {
  return *reinterpret_cast<const unsigned char*>(&flag) <= 1;
}

// Copies a slice of up to `most` bytes, or returns false.
inline bool read_bytes(Arena arena, Slice slice, std::size_t most, Buffer& into) {
  if (!detail::lies_within(slice, arena.size()) || slice.size > most) return false;
  into = std::span{reinterpret_cast<const std::uint8_t*>(arena.data()) + slice.offset, slice.size};
  return true;
}

// Copies the prepared keys of one command. It remembers the latest eight, so that items with the
// same key share one copy, in the batch as well.
template <class Key>
class KeyCopier {
 public:
  // Returns null unless the slice lies in the arena and has the size of a Key.
  std::shared_ptr<const Key> read(Arena arena, Slice slice) {
    if (!detail::lies_within(slice, arena.size()) || slice.size != sizeof(Key)) return nullptr;
    for (const Copy& copy : latest_) {
      if (copy.key && copy.offset == slice.offset) return copy.key;
    }
    const auto made = std::make_shared<detail::Wiped<Key>>();
    snapshot(&made->value, arena.data() + slice.offset, sizeof(Key));
    Copy& oldest = latest_[made_++ % latest_.size()];
    oldest = {{made, &made->value}, slice.offset};
    return oldest.key;
  }

 private:
  struct Copy {
    std::shared_ptr<const Key> key;
    std::uint32_t offset = 0;
  };
  std::array<Copy, 8> latest_;
  std::size_t made_ = 0;
};

// A reader handles the items of one command. read() copies a record and all that it refers to into
// a Request, and returns false if the copy is not valid. The Request is then copied or packed into
// a batch. `most_bytes` is the most that one request puts in the batch's input arena.
//
// This reader is for a record without slices.
template <class Input>
struct PlainReader {
  static constexpr std::uint32_t most_bytes = 0;
  using Request = Input;

  static bool read(const std::byte* record, Arena /*arena*/, Input& in) noexcept {
    snapshot(&in, record, sizeof in);
    if constexpr (requires { in.is_drawn; }) return is_boolean(in.is_drawn);
    return true;
  }
};

// The reader of a record with slices. It has a `key` unless Key is Nothing, and a `message` and a
// `context` unless their limits are zero. `Flag` lists its members of type bool.
template <class Input, class Key, std::size_t LongestMessage, std::size_t LongestContext,
          bool Input::*... Flag>
class SliceReader {
  static constexpr bool has_key = !std::is_same_v<Key, Nothing>;

 public:
  static constexpr std::uint32_t most_bytes =
      (has_key ? sizeof(Key) : 0) + LongestMessage + LongestContext;
  struct Request {
    detail::Wiped<Input> in;
    std::shared_ptr<const Key> key;
    std::conditional_t<LongestMessage != 0, Buffer, Nothing> message{};
    std::conditional_t<LongestContext != 0, Buffer, Nothing> context{};
  };

  bool read(const std::byte* record, Arena arena, Request& request) {
    Input& in = request.in.value;
    snapshot(&in, record, sizeof in);
    if constexpr (has_key) {
      request.key = keys_.read(arena, in.key);
      if (!request.key) return false;
    }
    if constexpr (LongestMessage != 0) {
      if (!read_bytes(arena, in.message, LongestMessage, request.message)) return false;
    }
    if constexpr (LongestContext != 0) {
      if (!read_bytes(arena, in.context, LongestContext, request.context)) return false;
    }
    return (... && is_boolean(in.*Flag));
  }

  static Status pack(const Request& request, Input& in, Packer& packer) noexcept {
    in = request.in.value;
    if constexpr (has_key) in.key = packer.shared_input(request.key);
    if constexpr (LongestMessage != 0) in.message = packer.input(request.message.bytes());
    if constexpr (LongestContext != 0) in.context = packer.input(request.context.bytes());
    // The client's guess was for its own batch.
    if constexpr (requires { in.same_key_distance; }) detail::fips204::guess_shared_key(in, packer);
    return Status::ok;
  }

 private:
  KeyCopier<Key> keys_;
};

// Also checks what the RSA kernels assume of a key and an input. A key whose numbers do not fit
// together is safe to run, and is caught by the kernel's check of its result.
template <class Input, class Key>
class RsaReader : public SliceReader<Input, Key, 0, 0> {
 public:
  using Request = typename RsaReader::SliceReader::Request;
  static constexpr std::uint32_t long_arena_bytes = 1U << 20;

  bool read(const std::byte* record, Arena arena, Request& request) {
    return RsaReader::SliceReader::read(record, arena, request) &&
           is_safe(*request.key, request.in.value.x);
  }

  // A batch takes as long as its slowest item, so keys with a long public exponent get batches of
  // their own. Keys in use have at most 33 bits, and that length is not secret.
  static bool is_long(const Request& request) noexcept {
    if constexpr (requires { request.key->public_key; }) {
      return request.key->public_key.e.bits > 64;
    } else {
      return request.key->e.bits > 64;
    }
  }

 private:
  // Whether it is odd and has its top bit set. Every valid key has those bits, so they are public.
  static bool is_modulus(const auto& number) noexcept {
    return (number.front() & (number.back() >> 31)) != 0;
  }

  template <int Bits>
  static bool is_safe(const detail::pkcs1::PublicKey<Bits>& key, const auto& x) noexcept {
    // Whether a request is valid is not secret.
    return is_modulus(key.n.value) && key.e.bits <= Bits &&
           detail::is_below(x, key.n.value).declassify();
  }

  template <int Bits>
  static bool is_safe(const detail::pkcs1::PrivateKey<Bits>& key, const auto& x) noexcept {
    return is_safe(key.public_key, x) && is_modulus(key.halves[0].prime.value) &&
           is_modulus(key.halves[1].prime.value);
  }
};

template <class Input, bool Input::* Flag>
using Ed25519Reader = SliceReader<Input, Nothing, ed25519::longest_hashed_on_device, 0, Flag>;

// ML-DSA's kernels check a message's form themselves. Any key is safe to run, because signing gives
// up after a fixed number of attempts.
template <class Input, class Key, bool Input::*... Flag>
using MlDsaReader = SliceReader<Input, Key, mldsa::longest_hashed_on_device,
                                detail::fips204::longest_context, Flag...>;

// The reader of each kernel.
template <class K>
struct Reader : PlainReader<typename K::In> {};

template <>
struct Reader<detail::eddsa::SignKernel>
    : Ed25519Reader<detail::eddsa::SignKernel::In,
                    &detail::eddsa::SignKernel::In::prefix_is_nonce> {};

template <>
struct Reader<detail::eddsa::VerifyKernel>
    : Ed25519Reader<detail::eddsa::VerifyKernel::In,
                    &detail::eddsa::VerifyKernel::In::has_challenge> {};

template <int Bits>
struct Reader<detail::pkcs1::PrivateKernel<Bits>>
    : RsaReader<detail::pkcs1::PrivateInput<Bits>, detail::pkcs1::PrivateKey<Bits>> {};

template <int Bits>
struct Reader<detail::pkcs1::PublicKernel<Bits>>
    : RsaReader<detail::pkcs1::PublicInput<Bits>, detail::pkcs1::PublicKey<Bits>> {};

template <class P>
struct Reader<detail::fips204::SignKernel<P>>
    : MlDsaReader<detail::fips204::SignInput<P>, detail::fips204::PreparedKey<P>,
                  &detail::fips204::SignInput<P>::is_drawn> {};

template <class P>
struct Reader<detail::fips204::VerifyKernel<P>>
    : MlDsaReader<detail::fips204::VerifyInput<P>, Nothing> {};

}  // namespace gbp::daemon
