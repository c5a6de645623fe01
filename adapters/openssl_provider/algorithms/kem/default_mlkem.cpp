// ML-KEM on the CPU by the default provider of OpenSSL 3.5 or later.

#include <openssl/core_names.h>

#include <array>
#include <memory>

#include "algorithms/kem/cpu_mlkem.hpp"
#include "support/handles.hpp"

namespace gbp::provider {
namespace {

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

}  // namespace

std::unique_ptr<CpuMlKem> make_default_mlkem(const KemTables& defaults, void* context) {
  return std::make_unique<DefaultMlKem>(defaults, context);
}

}  // namespace gbp::provider
