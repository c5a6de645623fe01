// RSA keys, checked and prepared once for any number of requests.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include "gbp/detail/os/wipe_stack.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "gbp/ops/detail/key_access.hpp"
#include "gbp/ops/detail/rsa_preparation.hpp"
#include "gbp/result.hpp"

namespace gbp::detail::pkcs1 {

// The supported lengths of a modulus, in bits.
template <int Bits>
concept Size = Bits == 2048 || Bits == 3072 || Bits == 4096;

}  // namespace gbp::detail::pkcs1

namespace gbp::rsa {

template <int Bits>
  requires detail::pkcs1::Size<Bits>
class SigningKey;

// A prepared public key. Copies are cheap, and their requests share one copy of the numbers in a
// batch.
template <int Bits>
  requires detail::pkcs1::Size<Bits>
class VerifyingKey {
 public:
  // Holds no key: a request with it is `invalid_input`.
  VerifyingKey() = default;

  // The result is `invalid_input` unless n is odd and has `Bits` bits, and e is odd and 3 <= e < n.
  // A batch takes as long as its longest e needs, so limit the length of an e that a peer chose.
  static Result<VerifyingKey> prepare(const PublicNumbers& numbers) noexcept try {
    auto key = std::make_shared<Prepared>();
    if (!detail::pkcs1::prepare(numbers, *key)) return Status::invalid_input;
    return VerifyingKey{std::move(key)};
  } catch (const std::bad_alloc&) {
    return Status::no_resources;
  }

 private:
  friend class SigningKey<Bits>;
  friend struct detail::KeyAccess;
  using Prepared = detail::pkcs1::PublicKey<Bits>;

  explicit VerifyingKey(std::shared_ptr<const Prepared> key) noexcept : prepared_{std::move(key)} {}

  std::shared_ptr<const Prepared> prepared_;
};

// A prepared private key. Copies are cheap, and the key is wiped when the last is destroyed. It
// holds no blinding state, so threads and forked children may share it.
template <int Bits>
  requires detail::pkcs1::Size<Bits>
class SigningKey {
 public:
  // Holds no key: a request with it is `invalid_input`.
  SigningKey() = default;

  // The result is `invalid_input` unless n and e make a VerifyingKey, p and q have `Bits` / 2 bits
  // each, in either order, and the other numbers are reduced and agree with them. Primality is not
  // tested: if p or q is composite, requests fail the check of their result. The key is stored in
  // memory from `allocator`.
  template <class Allocator = std::allocator<std::byte>>
  static Result<SigningKey> prepare(const PrivateNumbers& numbers,
                                    const Allocator& allocator = {}) noexcept try {
    const auto key = std::allocate_shared<detail::Wiped<Prepared>>(allocator);
    bool valid = false;
    detail::with_stack_wipe<stack_depth>(
        [&] { valid = detail::pkcs1::prepare(numbers, key->value); });
    if (!valid) return Status::invalid_input;
    return SigningKey{{key, &key->value}};
  } catch (const std::bad_alloc&) {
    return Status::no_resources;
  }

  // Throws std::bad_alloc.
  [[nodiscard]] VerifyingKey<Bits> verifying_key() const {
    if (!prepared_) return {};
    return VerifyingKey<Bits>{
        std::make_shared<detail::pkcs1::PublicKey<Bits>>(prepared_->public_key)};
  }

 private:
  friend struct detail::KeyAccess;
  using Prepared = detail::pkcs1::PrivateKey<Bits>;
  static constexpr std::size_t stack_depth = 5120;  // an asynchronous job has 32 KiB in all

  explicit SigningKey(std::shared_ptr<const Prepared> key) noexcept : prepared_{std::move(key)} {}

  std::shared_ptr<const Prepared> prepared_;
};

}  // namespace gbp::rsa
