// RSA and RSA-PSS keys. gbp has no cipher or KEM for them: to encrypt or decrypt, OpenSSL copies
// the key to the default provider.

#include "algorithms/rsa/rsa_key.hpp"

#include <openssl/bn.h>
#include <openssl/core_names.h>
#include <openssl/params.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "gbp/base/ct.hpp"
#include "glue/parameters.hpp"
#include "glue/secure_heap.hpp"
#include "keys/key_management.hpp"

namespace gbp::provider {
namespace {

constinit const Algorithm rsa_pss_keys{OSSL_OP_KEYMGMT, "RSA-PSS"};

// One number of a key, big-endian, or zero if the key lacks it or it is longer than `size`. It is
// kept off the stack, which is small in a job.
class RsaNumber {
 public:
  RsaNumber(const DefaultRsaKey& key, const char* name, std::size_t size) : bytes_(size) {
    if (ask(key, OSSL_PARAM_construct_BN(name, bytes_.data(), size))) swap_if_little_endian(bytes_);
  }
  RsaNumber(const RsaNumber&) = delete;
  RsaNumber& operator=(const RsaNumber&) = delete;
  ~RsaNumber() { detail::ct::wipe(bytes_.data(), bytes_.size()); }

  [[nodiscard]] std::span<const std::uint8_t> bytes() const noexcept { return bytes_; }

 private:
  std::vector<std::uint8_t> bytes_;
};

// Runs Fermat's test to the base 2, in constant time. It also passes if there is no memory for it.
bool seems_prime(const RsaNumber& factor) noexcept {
  using Number = support::Handle<BIGNUM, BN_clear_free>;
  const support::Handle<BN_CTX, BN_CTX_free> scratch{BN_CTX_secure_new()};
  const Number prime{BN_secure_new()};
  const Number power{BN_secure_new()};
  const Number two{BN_new()};
  ERR_set_mark();
  const bool computed = scratch && prime && power && two && BN_set_word(two.get(), 2) == 1 &&
                        BN_bin2bn(factor.bytes().data(), static_cast<int>(factor.bytes().size()),
                                  prime.get()) != nullptr &&
                        BN_mod_exp_mont_consttime(power.get(), two.get(), prime.get(), prime.get(),
                                                  scratch.get(), nullptr) == 1;
  ERR_pop_to_mark();
  return !computed || BN_is_word(power.get(), 2) == 1;
}

template <const Algorithm& Id>
struct RsaGeneration : DefaultObject<Id, keymgmt::gen_cleanup> {
  static RsaKey::Shared* blank(Provider& provider) {
    return RsaKey::wrap(
        {provider, Id.default_table()[keymgmt::create](provider.default_context())});
  }

  static RsaGeneration* init(Provider& provider, int selection, const OSSL_PARAM* parameters) {
    auto context = RsaGeneration::make(provider, keymgmt::gen_init, selection, parameters);
    return context.get() == nullptr ? nullptr : new RsaGeneration{std::move(context)};
  }

  static RsaKey::Shared* generate(RsaGeneration& self, OSSL_CALLBACK* progress, void* argument) {
    return RsaKey::wrap({self.provider(), self.forward(keymgmt::gen, progress, argument)});
  }
};

// The default provider's export leaves out a hash that an RSA-PSS key requires both when that is
// SHA-1, the default, and when it is one that the export has no name for, such as SHA-3. An import
// then takes either for SHA-1.
bool leaves_out_a_hash(const OSSL_PARAM* parameters) noexcept {
  const auto has = [&](const char* name) {
    return OSSL_PARAM_locate_const(parameters, name) != nullptr;
  };
  return has(OSSL_PKEY_PARAM_RSA_PSS_SALTLEN) &&
         !(has(OSSL_PKEY_PARAM_RSA_DIGEST) && has(OSSL_PKEY_PARAM_RSA_MGF1_DIGEST));
}

// Finds out by beginning a verification, because the default provider refuses to use a key that
// requires a hash which it has no name for.
bool has_named_hashes(const RsaKey& key) noexcept {
  using Verifier = DefaultObject<rsa_signature, signature::freectx>;
  return Verifier::make(key.provider(), signature::newctx, nullptr)
             .after(signature::verify_init, key.default_key().get(), nullptr)
             .get() != nullptr;
}

// Unlike the default provider's export, this names both hashes of an RSA-PSS key, or fails.
int export_rsa_key(const RsaKey::Shared& key, int selection, OSSL_CALLBACK* callback,
                   void* argument) {
  // Where gbp has no encoders, OpenSSL prints an RSA key's parameters by importing them alone into
  // the default provider, whose text encoder then crashes for want of a modulus.
  const bool has_encoder = key->provider().program_library().has_value();
  if ((selection & OSSL_KEYMGMT_SELECT_KEYPAIR) == 0 && !has_encoder) return 0;
  auto complete = [&](const OSSL_PARAM* parameters) {
    if (!leaves_out_a_hash(parameters)) return callback(parameters, argument);
    if (!has_named_hashes(*key)) {
      throw std::runtime_error{"this RSA-PSS key requires a hash that OpenSSL cannot export"};
    }
    const std::array defaults{text(OSSL_PKEY_PARAM_RSA_DIGEST, "SHA1"),
                              text(OSSL_PKEY_PARAM_RSA_MGF1_DIGEST, "SHA1"),
                              OSSL_PARAM_construct_end()};
    const support::Handle<OSSL_PARAM, OSSL_PARAM_free> merged{
        OSSL_PARAM_merge(defaults.data(), parameters)};
    return merged ? callback(merged.get(), argument) : 0;
  };
  return key->default_key().forward(keymgmt::export_key, selection, as_callback(complete),
                                    &complete);
}

// Refuses a list from the default provider's export that leaves out a hash. Only such a list has
// the restrictions before the key's numbers. OpenSSL then leaves the key with that provider, which
// knows what it requires.
int import_rsa_key(const RsaKey::Shared& key, int selection, const OSSL_PARAM* parameters) {
  if (leaves_out_a_hash(parameters) &&
      is_among(*parameters, {OSSL_PKEY_PARAM_RSA_DIGEST, OSSL_PKEY_PARAM_RSA_MGF1_DIGEST,
                             OSSL_PKEY_PARAM_RSA_MASKGENFUNC, OSSL_PKEY_PARAM_RSA_PSS_SALTLEN})) {
    throw std::invalid_argument{"the restrictions of an RSA-PSS key must name both of its hashes"};
  }
  return key->change(keymgmt::import_key, selection, parameters);
}

template <const Algorithm& Id>
DispatchTable rsa_key_table(const DispatchTable& defaults) {
  ForwardingKeyManagement<RsaKey, RsaGeneration<Id>> management{defaults};
  management.template replace<&export_rsa_key>(keymgmt::export_key);
  management.template replace<&import_rsa_key>(keymgmt::import_key);
  return management.table;
}

}  // namespace

int RsaKey::read_bits() const noexcept {
  int bits = 0;
  return ask(default_key_, OSSL_PARAM_construct_int(OSSL_PKEY_PARAM_BITS, &bits)) ? bits : 0;
}

void RsaKey::test_primes() const {
  primes_pass_.get([&] {
    const auto size = static_cast<std::size_t>(read_bits() / 8);
    return seems_prime({default_key_, OSSL_PKEY_PARAM_RSA_FACTOR1, size}) &&
           seems_prime({default_key_, OSSL_PKEY_PARAM_RSA_FACTOR2, size});
  });
}

// This fails for a key with a third prime, because the first two then do not multiply to n.
template <int Bits>
std::optional<rsa::SigningKey<Bits>> RsaKey::prepare() const {
  const auto read = [&](const char* name) { return RsaNumber{default_key_, name, Bits / 8}; };
  const auto key = rsa::SigningKey<Bits>::prepare(
      {
          .n = read(OSSL_PKEY_PARAM_RSA_N).bytes(),
          .e = read(OSSL_PKEY_PARAM_RSA_E).bytes(),
          .p = read(OSSL_PKEY_PARAM_RSA_FACTOR1).bytes(),
          .q = read(OSSL_PKEY_PARAM_RSA_FACTOR2).bytes(),
          .dp = read(OSSL_PKEY_PARAM_RSA_EXPONENT1).bytes(),
          .dq = read(OSSL_PKEY_PARAM_RSA_EXPONENT2).bytes(),
          .qinv = read(OSSL_PKEY_PARAM_RSA_COEFFICIENT1).bytes(),
      },
      SecureAllocator<std::byte>{});
  return key ? std::optional{*key} : std::nullopt;
}

template std::optional<rsa::SigningKey<2048>> RsaKey::prepare<2048>() const;
template std::optional<rsa::SigningKey<3072>> RsaKey::prepare<3072>() const;
template std::optional<rsa::SigningKey<4096>> RsaKey::prepare<4096>() const;

void offer_rsa(Provider& provider) {
  provider.offer(rsa_keys, &HeldKeyManagement<RsaKey, &rsa_key_table<rsa_keys>>::table,
                 {Family::rsa, &conversion_of<RsaKey>});
  provider.offer(rsa_pss_keys, &HeldKeyManagement<RsaKey, &rsa_key_table<rsa_pss_keys>>::table,
                 {Family::rsa, &conversion_of<RsaKey>});
  provider.offer(rsa_signature, &rsa_signature_table, {Family::rsa});
}

}  // namespace gbp::provider
