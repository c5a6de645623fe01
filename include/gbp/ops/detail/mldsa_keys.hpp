// ML-DSA's keys. `Set` is 44, 65 or 87, and every byte string has the encoding of FIPS 204.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include "gbp/detail/os/wipe_stack.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "gbp/ops/detail/key_access.hpp"
#include "gbp/ops/detail/mldsa_preparation.hpp"
#include "gbp/result.hpp"

namespace gbp::mldsa {

// The seed, from which the whole key follows. Prefer it to the expanded form.
template <int Set>
using PrivateKey = detail::fips204::PrivateKey<detail::fips204::MlDsa<Set>>;
// The standard's pk and sk.
template <int Set>
using PublicKey = detail::fips204::PublicKey<detail::fips204::MlDsa<Set>>;
template <int Set>
using ExpandedKey = detail::fips204::ExpandedKey<detail::fips204::MlDsa<Set>>;

// {private_key, public_key}
template <int Set>
using KeyPair = detail::fips204::KeyPair<detail::fips204::MlDsa<Set>>;
// {expanded_key, public_key}
template <int Set>
using ExpandedPair = detail::fips204::ExpandedPair<detail::fips204::MlDsa<Set>>;

// A private key with its matrix and transforms, made once for any number of signatures. That is 28,
// 47 or 79 KiB, which copies share, a batch carries once, and the last copy wipes. Threads and
// forked children may share it.
template <int Set>
class SigningKey {
 public:
  // Holds no key: signing with it is `invalid_input`.
  SigningKey() = default;

  // Costs a key generation on this thread. Every seed is a key, so the only failure is
  // `no_resources`. The key lies in memory from `allocator`.
  template <class Allocator = std::allocator<std::byte>>
  static Result<SigningKey> prepare(const PrivateKey<Set>& seed,
                                    const Allocator& allocator = {}) noexcept {
    return from(seed, allocator);
  }

  // Prepares an expanded key. It is `invalid_input` if its secrets are out of range or its parts
  // disagree.
  template <class Allocator = std::allocator<std::byte>>
  static Result<SigningKey> prepare(const ExpandedKey<Set>& key,
                                    const Allocator& allocator = {}) noexcept {
    return from(key, allocator);
  }

  // All zeros if this holds no key.
  [[nodiscard]] PublicKey<Set> public_key() const noexcept {
    return prepared_ == nullptr ? PublicKey<Set>{} : *public_key_;
  }

 private:
  friend struct detail::KeyAccess;
  using Prepared = detail::fips204::PreparedKey<detail::fips204::MlDsa<Set>>;
  using Preparation = detail::fips204::Preparation<detail::fips204::MlDsa<Set>>;
  static constexpr std::size_t stack_depth = 10240;  // an asynchronous job has 32 KiB in all

  struct Storage {
    detail::Wiped<Prepared> prepared;
    PublicKey<Set> public_key{};
  };

  static Result<SigningKey> from(const auto& given, const auto& allocator) noexcept try {
    const auto held = std::allocate_shared<Storage>(allocator);
    const auto work = std::make_unique<detail::Wiped<Preparation>>();
    bool valid = false;
    detail::with_stack_wipe<stack_depth>(
        [&] { valid = work->value.run(given, held->prepared.value); });
    if (!valid) return Status::invalid_input;
    held->public_key = work->value.key().public_key;
    SigningKey key;
    key.prepared_ = {held, &held->prepared.value};
    key.public_key_ = &held->public_key;
    return key;
  } catch (const std::bad_alloc&) {
    return Status::no_resources;
  }

  std::shared_ptr<const Prepared> prepared_;
  const PublicKey<Set>* public_key_ = nullptr;  // which prepared_ keeps alive
};

}  // namespace gbp::mldsa
