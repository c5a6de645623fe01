// ML-KEM on the CPU, by the default provider or by gbp's own code.
#pragma once

#include <openssl/core_names.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <array>
#include <memory>

#include "algorithms/kem/kem_key.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "gbp/ops/detail/mlkem_cpu.hpp"
#include "glue/parameters.hpp"
#include "glue/secure_heap.hpp"
#include "support/handles.hpp"

namespace gbp::provider {

// One ML-KEM key in the form that the CPU computes with, which has its matrix expanded. It starts
// blank, and one of the first three members fills it; after that threads may share it. Each span
// has the size that the parameter set gives. A failure that no input causes is an exception.
class CpuMlKem {
 public:
  CpuMlKem() = default;
  CpuMlKem(const CpuMlKem&) = delete;
  CpuMlKem& operator=(const CpuMlKem&) = delete;
  virtual ~CpuMlKem() = default;

  virtual void generate(ByteView seed) = 0;
  // Returns false if the key fails its check in FIPS 203, section 7.
  [[nodiscard]] virtual bool import_public(ByteView key) = 0;
  // Also returns false if the key cannot decapsulate what its own public key encapsulates.
  [[nodiscard]] virtual bool import_expanded(ByteView key) = 0;

  virtual void write_public(MutableBytes key) const = 0;
  virtual void encapsulate(const mlkem::Randomness& message, MutableBytes ciphertext,
                           MutableBytes secret) const = 0;

  // Returns the default provider's key, or null if gbp's own code computes.
  [[nodiscard]] virtual void* default_key() const noexcept { return nullptr; }

  // These require a private key.
  virtual void write_expanded(MutableBytes key) const = 0;
  virtual void decapsulate(ByteView ciphertext, MutableBytes secret) const = 0;
};

// Computes with the default provider of OpenSSL 3.5 or later, whose functions take `context`.
class DefaultMlKem final : public CpuMlKem {
 public:
  DefaultMlKem(const KemTables& defaults, void* context) noexcept
      : keys_{defaults.keymgmt}, kem_{defaults.kem}, context_{context} {}

  void generate(ByteView seed) override {
    const std::array list{octets(seed_parameter, seed), OSSL_PARAM_construct_end()};
    const Owned generator{
        keys_[keymgmt::gen_init](context_, OSSL_KEYMGMT_SELECT_KEYPAIR, list.data()),
        keys_[keymgmt::gen_cleanup]};
    if (generator) key_.reset(keys_[keymgmt::gen](generator.get(), nullptr, nullptr));
    expect(key_ != nullptr);
  }

  bool import_public(ByteView key) override { return import(OSSL_PKEY_PARAM_PUB_KEY, key); }
  bool import_expanded(ByteView key) override { return import(OSSL_PKEY_PARAM_PRIV_KEY, key); }

  [[nodiscard]] void* default_key() const noexcept override { return key_.get(); }

  void write_public(MutableBytes key) const override { write(OSSL_PKEY_PARAM_PUB_KEY, key); }
  void write_expanded(MutableBytes key) const override { write(OSSL_PKEY_PARAM_PRIV_KEY, key); }

  void encapsulate(const mlkem::Randomness& message, MutableBytes ciphertext,
                   MutableBytes secret) const override {
    const std::array list{octets(message_parameter, message), OSSL_PARAM_construct_end()};
    const Owned operation = begin(kem::encapsulate_init, list.data());
    std::size_t ciphertext_size = ciphertext.size();
    std::size_t secret_size = secret.size();
    expect(kem_[kem::encapsulate](operation.get(), ciphertext.data(), &ciphertext_size,
                                  secret.data(), &secret_size) == 1);
  }

  void decapsulate(ByteView ciphertext, MutableBytes secret) const override {
    const Owned operation = begin(kem::decapsulate_init, nullptr);
    std::size_t size = secret.size();
    expect(kem_[kem::decapsulate](operation.get(), secret.data(), &size, ciphertext.data(),
                                  ciphertext.size()) == 1);
  }

 private:
  static void expect(bool succeeded) {
    if (!succeeded) support::require(false, "the default provider's ML-KEM failed");
  }

  bool import(const char* name, ByteView key) {
    key_.reset(keys_[keymgmt::create](context_));
    expect(key_ != nullptr);
    const std::array list{octets(name, key), OSSL_PARAM_construct_end()};
    return keys_[keymgmt::import_key](key_.get(), OSSL_KEYMGMT_SELECT_KEYPAIR, list.data()) == 1;
  }

  void write(const char* name, MutableBytes key) const {
    expect(read_octets(keys_, key_.get(), name, key));
  }

  Owned begin(auto init, const OSSL_PARAM* parameters) const {
    Owned operation{kem_[kem::newctx](context_), kem_[kem::freectx]};
    expect(operation && kem_[init](operation.get(), key_.get(), parameters) == 1);
    return operation;
  }

  const DispatchTable& keys_;
  const DispatchTable& kem_;
  void* const context_;
  Owned key_{nullptr, keys_[keymgmt::destroy]};
};

// Computes with gbp's own code, for an OpenSSL that has no ML-KEM.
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

}  // namespace gbp::provider
