// ML-DSA's keys, and what the host computes once for a private one, in constant time and on a small
// stack. `Set` is 44, 65 or 87, and every byte string has the encoding of FIPS 204.
#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "gbp/crypto/lattice/mldsa/keygen.hpp"
#include "gbp/crypto/lattice/mldsa/sign.hpp"
#include "gbp/detail/os/destroyed_once.hpp"
#include "gbp/detail/os/wipe_stack.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "gbp/ops/detail/key_access.hpp"
#include "gbp/result.hpp"

namespace gbp::detail::fips204 {

// The working memory for preparing one key. Its owner wipes it, and keeps it on the heap, because
// it is too large for a stack.
template <class P>
class Preparation {
 public:
  // Prepares the key of a seed. Returns true, as every seed is valid.
  bool run(const PrivateKey<P>& seed, PreparedKey<P>& prepared) noexcept {
    expand_seed(lane_, seed, key_);
    for (unsigned i = 0; i < P::l + P::k; ++i) sample_secret(key_, i);
    encode_secrets(lane_, key_);
    finish(prepared);
    return true;
  }

  // Prepares an expanded key. Returns false unless s1 and s2 are in range, and t0 and the hash are
  // those that follow from them. Whether a key is valid is not secret.
  bool run(const ExpandedKey<P>& given, PreparedKey<P>& prepared) noexcept {
    copy_bytes<sizeof given>(lane_, &key_.parts, &given);
    SizeCheck<OneLane> check{lane_};
    for (unsigned i = 0; i < P::l + P::k; ++i) {
      check.add(read_secret(lane_, key_.parts, i), P::eta + 1);
    }
    finish(prepared);
    const auto* const made = reinterpret_cast<const u8*>(&key_.parts);
    return (check.all_below() & are_equal<sizeof given>(lane_, made, given.data())).declassify();
  }

  // The key that run() has prepared.
  [[nodiscard]] const NewKey<P>& key() const noexcept { return key_; }

 private:
  using OneLane = LoopGroup<1>;

  void finish(PreparedKey<P>& prepared) noexcept {
    for (unsigned entry = 0; entry < P::k * P::l; ++entry) {
      sample_matrix_vartime<P>(prepared.matrix, key_.parts.rho.data(), entry);
    }
    derive_t(lane_, prepared.matrix, key_);
    fips202::hash<H>(lane_, key_.parts.hash, key_.public_key);

    transform_into(lane_, prepared.s,
                   [&](unsigned i) { return read_secret(lane_, key_.parts, i); });
    transform_into(lane_, prepared.t0, [&](unsigned i) {
      return read_signed<t0_bits, t0_top>(lane_, element<t0_bits>(key_.parts.t0, i));
    });
    prepared.signing_seed = key_.parts.signing_seed;
    prepared.hash = key_.parts.hash;
  }

  OneLane lane_{};
  NewKey<P> key_{};
};

}  // namespace gbp::detail::fips204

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
    return prepared_.get() == nullptr ? PublicKey<Set>{} : *public_key_;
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
    key.prepared_.get() = {held, &held->prepared.value};
    key.public_key_ = &held->public_key;
    return key;
  } catch (const std::bad_alloc&) {
    return Status::no_resources;
  }

  detail::DestroyedOnce<std::shared_ptr<const Prepared>> prepared_;
  const PublicKey<Set>* public_key_ = nullptr;  // which prepared_ keeps alive
};

}  // namespace gbp::mldsa
