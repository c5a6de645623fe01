// ML-KEM on the CPU by gbp's own code.

#include <openssl/crypto.h>

#include <algorithm>
#include <memory>

#include "algorithms/kem/cpu_mlkem.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "gbp/ops/detail/mlkem_cpu.hpp"
#include "glue/secure_heap.hpp"

namespace gbp::provider {
namespace {

template <int Set>
class OwnMlKem final : public CpuMlKem {
 public:
  void generate(ByteView seed) override {
    detail::Wiped<mlkem::PrivateKey<Set>> typed;
    std::ranges::copy(seed, typed.value.begin());
    key_.generate(typed.value);
    ::new (&expanded_.emplace()) auto(key_.expanded_key());  // This leaves no copy on the stack.
    key_.forget_secrets();
  }

  bool import_public(ByteView key) override {
    return key_.import(record_of<mlkem::PublicKey<Set>>(key));
  }

  bool import_expanded(ByteView key) override {
    std::ranges::copy(key, expanded_.emplace().begin());
    const bool is_sound = key_.import(*expanded_) && key_.is_canonical() && passes_pairwise_test();
    key_.forget_secrets();
    return is_sound;
  }

  void write_public(MutableBytes key) const override {
    std::ranges::copy(key_.public_key(), key.begin());
  }

  void write_expanded(MutableBytes key) const override {
    std::ranges::copy(*expanded_, key.begin());
  }

  void encapsulate(const mlkem::Randomness& message, MutableBytes ciphertext,
                   MutableBytes secret) const override {
    detail::Wiped<mlkem::Encapsulation<Set>> made;
    key_.encapsulate(message, made.value);
    std::ranges::copy(made.value.ciphertext, ciphertext.begin());
    std::ranges::copy(made.value.secret, secret.begin());
  }

  void decapsulate(ByteView ciphertext, MutableBytes secret) const override {
    detail::Wiped<mlkem::SharedSecret> found;
    const auto whole = std::make_unique<CpuKey>(key_);
    whole->recall_secrets(*expanded_);
    whole->decapsulate(record_of<mlkem::Ciphertext<Set>>(ciphertext), found.value);
    std::ranges::copy(found.value, secret.begin());
  }

 private:
  using CpuKey = detail::fips203::CpuKey<detail::fips203::MlKem<Set>>;

  // The test of FIPS 203, section 7.1. The hash check alone would pass a damaged secret vector.
  [[nodiscard]] bool passes_pairwise_test() const {
    mlkem::Encapsulation<Set> sent{};
    detail::Wiped<mlkem::SharedSecret> received;
    key_.encapsulate(mlkem::Randomness{}, sent);
    key_.decapsulate(sent.ciphertext, received.value);
    return CRYPTO_memcmp(sent.secret.data(), received.value.data(), sent.secret.size()) == 0;
  }

  // Most of a key is its public matrix, which would crowd a secure heap. So `key_` forgets its
  // secrets between operations, and only `expanded_` is kept there.
  CpuKey key_;
  Secret<mlkem::ExpandedKey<Set>> expanded_;
};

}  // namespace

std::unique_ptr<CpuMlKem> make_own_mlkem(int set) {
  return with_set(set, []<int Set>() -> std::unique_ptr<CpuMlKem> {
    return std::make_unique<OwnMlKem<Set>>();
  });
}

}  // namespace gbp::provider
