// Turns a client's record into a request that its kernel can safely be given. A batch mixes
// clients, so a record must not make a kernel read another's bytes, run on, or fault.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>

#include "gbp/detail/daemon_formats.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "service/pending_command.hpp"

namespace gbp::daemon {

inline bool is_boolean(const bool& flag) noexcept {
  return *reinterpret_cast<const unsigned char*>(&flag) <= 1;
}

// Copies a slice of up to `most` bytes, or returns false.
inline bool read_bytes(std::span<const std::byte> arena, Slice slice, std::size_t most,
                       Buffer& into) {
  if (!detail::lies_within(slice, arena.size()) || slice.size > most) return false;
  into = std::span{reinterpret_cast<const std::uint8_t*>(arena.data()) + slice.offset, slice.size};
  return true;
}

// Copies the prepared keys of one command. Items share a copy, on the card too, as long as few
// others come between them.
template <class Key>
class KeyCopier {
 public:
  // Null unless the slice is a key's.
  std::shared_ptr<const Key> read(std::span<const std::byte> arena, Slice slice) {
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

// Each of these reads the items of one command. read() is false for a record that is not valid, and
// `most_bytes` is what a request may hold besides itself.

// For a record without slices.
template <class Input>
struct PlainReader {
  static constexpr std::size_t most_bytes = 0;
  using Request = Input;

  static bool read(const std::byte* record, std::span<const std::byte> /*arena*/,
                   Input& in) noexcept {
    snapshot(&in, record, sizeof in);
    if constexpr (requires { in.is_drawn; }) return is_boolean(in.is_drawn);
    return true;
  }

  static void pack(const Request& request, Input& in, Packer& /*packer*/) noexcept { in = request; }
};

// For Ed25519.
template <class Input, bool Input::* Flag>
struct MessageReader {
  static constexpr std::size_t most_bytes = ed25519::longest_hashed_on_device;
  struct Request {
    detail::Wiped<Input> in;
    Buffer message;
  };

  static bool read(const std::byte* record, std::span<const std::byte> arena, Request& request) {
    Input& in = request.in.value;
    snapshot(&in, record, sizeof in);
    return is_boolean(in.*Flag) && read_bytes(arena, in.message, most_bytes, request.message);
  }

  static void pack(const Request& request, Input& in, Packer& packer) noexcept {
    in = request.in.value;
    in.message = packer.input(request.message.bytes());
  }
};

// For RSA. Whether a key's numbers fit together is left to the check of each result.
template <class Input, class Key>
class KeyReader {
 public:
  static constexpr std::size_t most_bytes = sizeof(Key);
  struct Request {
    detail::Wiped<Input> in;
    std::shared_ptr<const Key> key;
  };

  bool read(const std::byte* record, std::span<const std::byte> arena, Request& request) {
    Input& in = request.in.value;
    snapshot(&in, record, sizeof in);
    request.key = keys_.read(arena, in.key);
    return request.key && suits(*request.key, in.x);
  }

  static void pack(const Request& request, Input& in, Packer& packer) noexcept {
    in = request.in.value;
    in.key = packer.shared_input(request.key);
  }

  // The public exponent's length is not secret. Keys in use have at most 33 bits.
  static bool is_long(const Request& request) noexcept {
    if constexpr (requires { request.key->public_key; }) {
      return request.key->public_key.e.bits > 64;
    } else {
      return request.key->e.bits > 64;
    }
  }

 private:
  // These two bits are the same in every valid key, so they are not secret.
  static bool is_modulus(const auto& number) noexcept {
    return (number.front() & (number.back() >> 31)) != 0;
  }

  template <int Bits>
  static bool suits(const detail::pkcs1::PublicKey<Bits>& key, const auto& x) noexcept {
    // Whether a request is valid is not secret.
    return is_modulus(key.n.value) && key.e.bits <= Bits &&
           detail::is_below(x, key.n.value).declassify();
  }

  template <int Bits>
  static bool suits(const detail::pkcs1::PrivateKey<Bits>& key, const auto& x) noexcept {
    return suits(key.public_key, x) && is_modulus(key.halves[0].prime.value) &&
           is_modulus(key.halves[1].prime.value);
  }

  KeyCopier<Key> keys_;
};

// For ML-DSA, whose kernels check a message's form themselves. Signing with a false key ends, after
// its last attempt.
template <class Input, class Key = Nothing>
class ContextReader {
  static constexpr bool has_key = !std::is_same_v<Key, Nothing>;

 public:
  static constexpr std::size_t most_bytes =
      sizeof(Key) + mldsa::longest_hashed_on_device + detail::fips204::longest_context;
  struct Request {
    detail::Wiped<Input> in;
    Buffer message;
    Buffer context;
    std::shared_ptr<const Key> key;
  };

  bool read(const std::byte* record, std::span<const std::byte> arena, Request& request) {
    Input& in = request.in.value;
    snapshot(&in, record, sizeof in);
    if constexpr (has_key) {
      request.key = keys_.read(arena, in.key);
      if (!request.key || !is_boolean(in.is_drawn)) return false;
    }
    return read_bytes(arena, in.message, mldsa::longest_hashed_on_device, request.message) &&
           read_bytes(arena, in.context, detail::fips204::longest_context, request.context);
  }

  static void pack(const Request& request, Input& in, Packer& packer) noexcept {
    in = request.in.value;
    if constexpr (has_key) in.key = packer.shared_input(request.key);
    in.message = packer.input(request.message.bytes());
    in.context = packer.input(request.context.bytes());
  }

 private:
  KeyCopier<Key> keys_;
};

template <class K>
struct Reader : PlainReader<typename K::In> {};

template <>
struct Reader<detail::eddsa::SignKernel>
    : MessageReader<detail::eddsa::SignKernel::In,
                    &detail::eddsa::SignKernel::In::prefix_is_nonce> {};

template <>
struct Reader<detail::eddsa::VerifyKernel>
    : MessageReader<detail::eddsa::VerifyKernel::In,
                    &detail::eddsa::VerifyKernel::In::has_challenge> {};

template <int Bits>
struct Reader<detail::pkcs1::PrivateKernel<Bits>>
    : KeyReader<detail::pkcs1::PrivateInput<Bits>, detail::pkcs1::PrivateKey<Bits>> {};

template <int Bits>
struct Reader<detail::pkcs1::PublicKernel<Bits>>
    : KeyReader<detail::pkcs1::PublicInput<Bits>, detail::pkcs1::PublicKey<Bits>> {};

template <class P>
struct Reader<detail::fips204::SignKernel<P>>
    : ContextReader<detail::fips204::SignInput<P>, detail::fips204::PreparedKey<P>> {};

template <class P>
struct Reader<detail::fips204::VerifyKernel<P>> : ContextReader<detail::fips204::VerifyInput<P>> {};

}  // namespace gbp::daemon
