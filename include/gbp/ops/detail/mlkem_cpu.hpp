#pragma once

#include <cstddef>

#include "gbp/crypto/lattice/mlkem/mlkem.hpp"
#include "gbp/detail/os/wipe_stack.hpp"

namespace gbp::detail::fips203 {

// ML-KEM on the calling thread. It runs the kernels' steps on one lane, and keeps a key's matrix
// and hash for the next use. The object takes up to 12 KiB, so it belongs on the heap. Only its
// const members may be called from several threads at once.
template <class P>
class CpuKey {
 public:
  // Each call uses this much stack at most, and wipes it.
  static constexpr std::size_t stack_depth = std::size_t{14} << 10;

  CpuKey() = default;
  CpuKey(const CpuKey&) = default;
  CpuKey& operator=(const CpuKey&) = default;
  CpuKey(CpuKey&&) noexcept = default;
  CpuKey& operator=(CpuKey&&) noexcept = default;
  ~CpuKey() { ct::wipe(key_.parts); }

  void generate(const PrivateKey<P>& seed) noexcept {
    in_session([&](Session<P>& session) {
      expand_seed(Lane{}, seed, key_, session);
      sample_matrix();
      make_key(Lane{}, key_, session);
      hash_key(Lane{}, key_);
    });
  }

  // Returns false, with nothing changed, if the key fails the modulus check.
  [[nodiscard]] bool import(const PublicKey<P>& key) noexcept {
    if (!is_reduced<P>(Lane{}, key)) return false;
    key_.parts.public_key = key;
    forget_secrets();
    hash_key(Lane{}, key_);
    sample_matrix();
    return true;
  }

  // Returns false, with nothing changed, if the key fails the hash check.
  [[nodiscard]] bool import(const ExpandedKey<P>& key) noexcept {
    Digest hash{};
    fips202::hash<H>(Lane{}, hash, {key.data() + vector_size<P>, sizeof(PublicKey<P>)});
    if (!claims_hash<P>(Lane{}, key, hash)) return false;
    recall_secrets(key);
    sample_matrix();
    return true;
  }

  // These two let the owner keep the expanded key in safer memory between uses. recall_secrets()
  // requires the key that this object held before.
  void forget_secrets() noexcept {
    ct::wipe(key_.parts.s);
    ct::wipe(key_.parts.z);
  }
  void recall_secrets(const ExpandedKey<P>& key) noexcept {
    with_stack_wipe<256>([&] { copy_bytes<sizeof key>(Lane{}, &key_.parts, key.data()); });
  }

  // Whether both vectors pass the modulus check, which the standard does not ask of a private key.
  [[nodiscard]] bool is_canonical() const noexcept {
    bool reduced = false;
    with_stack_wipe<stack_depth>([&] { reduced = is_reduced<P>(Lane{}, key_.parts.s); });
    return reduced && is_reduced<P>(Lane{}, key_.parts.public_key);
  }

  [[nodiscard]] const PublicKey<P>& public_key() const noexcept { return key_.parts.public_key; }
  // The caller must wipe the result.
  [[nodiscard]] ExpandedKey<P> expanded_key() const noexcept {
    return __builtin_bit_cast(ExpandedKey<P>, key_.parts);
  }

  void encapsulate(const Message& message, Encapsulation<P>& out) const noexcept {
    in_session([&](Session<P>& session) {
      set_message(Lane{}, message, session);
      expand_message(Lane{}, key_, session);
      encrypt(Lane{}, key_, session);
      out.ciphertext = session.ciphertext;
      release_secret(Lane{}, session.ciphertext, session, out.secret.data());
    });
  }

  // Requires a private key.
  void decapsulate(const Ciphertext<P>& received, SharedSecret& secret) const noexcept {
    in_session([&](Session<P>& session) {
      decrypt(Lane{}, key_, received, session);
      expand_message(Lane{}, key_, session);
      make_rejection(Lane{}, key_.parts.z.data(), received, session);
      encrypt(Lane{}, key_, session);
      reject_if_false(Lane{}, received, session);
      release_secret(Lane{}, received, session, secret.data());
    });
  }

 private:
  using Lane = LoopGroup<1>;

  static void in_session(auto steps) noexcept {
    with_stack_wipe<stack_depth>([&] {
      Session<P> session;  // NOLINT(cppcoreguidelines-pro-type-member-init): steps write, then read
      steps(session);
    });
  }

  void sample_matrix() noexcept {
    for (unsigned entry = 0; entry < key_.matrix.size(); ++entry) {
      sample_matrix_vartime(rho_of<P>(key_.parts.public_key), entry, key_);
    }
  }

  Key<P> key_{};
};

}  // namespace gbp::detail::fips203
