// SHA-1 and SHA-2 (FIPS 180-4): in batches, and on the calling thread.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "gbp/buffer.hpp"
#include "gbp/concepts.hpp"
#include "gbp/crypto/hash/sha_kernels.hpp"
#include "gbp/ops/detail/ecdsa_digest.hpp"
#include "gbp/ops/detail/kat/hashes.hpp"
#include "gbp/ops/detail/messages.hpp"
#include "gbp/result.hpp"

namespace gbp::sha {

// A hash's output, which knows the hash that made it.
class Digest {
 public:
  // An empty digest. A request with it is `invalid_input`.
  Digest() = default;

  // Hashes on the calling thread. The result is empty if `hash` is not a valid Hash.
  static Digest of(Hash hash, BytesView text) noexcept {
    using namespace detail::fips180;
    const std::span<const std::uint8_t> message = text;
    Digest digest{hash};
    with_family(hash, [&]<class F>(F) {
      store_digest(digest.bytes_.data(), finish<F>(F::initial_state(hash), 0, message), hash);
    });
    return digest;
  }

  // Wraps a digest that was computed elsewhere. It is `invalid_input` if it has the wrong size.
  static Result<Digest> from_bytes(Hash hash, BytesView bytes) noexcept {
    Digest digest{hash};
    if (bytes.empty() || bytes.size() != digest.size_) return Status::invalid_input;
    std::ranges::copy(bytes, digest.bytes_.begin());
    return digest;
  }

  [[nodiscard]] Hash hash() const noexcept { return hash_; }
  [[nodiscard]] std::span<const std::uint8_t> bytes() const noexcept {
    return std::span{bytes_}.first(size_);
  }

  // Converts to the Digest that ECDSA signs on any curve. An empty digest throws Error, as anyone
  // can forge a signature of the zeros that it would become.
  template <std::size_t N>
  // NOLINTNEXTLINE(google-explicit-constructor): a request is written in braces
  operator Bytes<N, detail::EcdsaDigest>() const {
    if (size_ == 0) throw Error{Status::invalid_input};
    return detail::to_ecdsa_digest<N>(bytes());
  }

 private:
  template <Hash>
  friend class Hasher;

  explicit Digest(Hash hash) noexcept
      : hash_{hash}, size_{static_cast<std::uint8_t>(size_of(hash))} {}

  Hash hash_{};
  std::uint8_t size_ = 0;
  std::array<std::uint8_t, 64> bytes_{};
};

// Hashes one message of any length on the calling thread, piece by piece. It wipes nothing.
template <Hash H>
class Hasher {
 public:
  void update(BytesView bytes) noexcept {
    using namespace detail::fips180;
    while (!bytes.empty()) {
      const std::size_t held = size_ % block_.size();
      const std::size_t count = std::min(block_.size() - held, bytes.size());
      std::ranges::copy(bytes.first(count), block_.data() + held);
      bytes = bytes.subspan(count);
      size_ += count;
      if (held + count == block_.size()) {
        Family::compress(state_, reverse_each(load_block<typename Family::Word>(block_)));
      }
    }
  }

  // The digest of all the bytes so far. update() may be called again afterwards.
  [[nodiscard]] Digest digest() const noexcept {
    using namespace detail::fips180;
    const auto held = std::span{block_}.first(size_ % block_.size());
    Digest made{H};
    store_digest(made.bytes_.data(), finish<Family>(state_, size_ - held.size(), held), H);
    return made;
  }

 private:
  using Family = detail::fips180::FamilyOf<H>;

  alignas(16) std::array<std::uint8_t, 16 * sizeof(typename Family::Word)> block_{};
  typename Family::State state_ = Family::initial_state(H);
  std::uint64_t size_ = 0;
};

// A message of up to `longest_message` bytes.
struct Message {
  Buffer message;
};

// The digest of a message.
template <Hash H>
struct Compute : detail::HashOperation<Message> {
  static constexpr std::string_view name = detail::fips180::known::of(H).name;
  using Kernel = detail::fips180::HashKernel<detail::fips180::FamilyOf<H>>;
  using Response = Digest;
  using DeviceResponse = typename Kernel::Out;
  using SelfTest = detail::fips180::HashAnswer<H>;

  static Status pack(const Message& request, typename Kernel::In& in, Packer& packer) noexcept {
    in = {packer.input(request.message.bytes()), H};
    return Status::ok;
  }

  static Status unpack(const DeviceResponse& out, Unpacker /*unpacker*/, const Message& /*request*/,
                       Digest& digest) {
    digest = *Digest::from_bytes(H, std::span{out}.first(size_of(H)));
    return Status::ok;
  }
};
static_assert(Operation<Compute<Hash::sha256>>);

}  // namespace gbp::sha
