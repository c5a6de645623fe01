// RSA with OpenSSL's code, which blinds the private operation by itself.

#include <openssl/core_names.h>
#include <openssl/param_build.h>
#include <openssl/rsa.h>

#include <algorithm>
#include <initializer_list>
#include <new>
#include <optional>
#include <utility>

#include "cpu_kernel.hpp"

namespace gbp::openssl::detail {
namespace {

using SecretNumber = support::Handle<BIGNUM, BN_clear_free>;
using NamedNumbers = std::initializer_list<std::pair<const char*, const BIGNUM*>>;

// OpenSSL wipes its own copies of a number only if that is marked as secure.
SecretNumber new_number() {
  SecretNumber number{BN_secure_new()};
  if (!number) throw std::bad_alloc{};
  BN_set_flags(number.get(), BN_FLG_CONSTTIME);
  return number;
}

SecretNumber number_of(const auto& limbs) {
  SecretNumber number = new_number();
  if (BN_lebin2bn(reinterpret_cast<const std::uint8_t*>(&limbs), sizeof limbs, number.get()) ==
      nullptr)
    throw std::bad_alloc{};
  return number;
}

// One of RSA's two primitives under one key, with no padding. It fails if OpenSSL refused the key.
class Primitive {
 public:
  Primitive() = default;
  Primitive(const support::Key& key, int (*init)(EVP_PKEY_CTX*), decltype(&EVP_PKEY_sign) function)
      : context_{key ? EVP_PKEY_CTX_new_from_pkey(default_library(), key.get(), nullptr) : nullptr},
        function_{function} {
    if (context_ && (init(context_.get()) != 1 ||
                     EVP_PKEY_CTX_set_rsa_padding(context_.get(), RSA_NO_PADDING) != 1)) {
      context_.reset();
    }
  }

  template <class Natural>
  [[nodiscard]] bool apply(const Natural& x, Natural& power) const {
    using Block = std::array<std::uint8_t, sizeof x>;
    const auto in = pkcs1::reversed<Block>(x);
    Block out{};
    std::size_t size = out.size();
    if (!context_ || function_(context_.get(), out.data(), &size, in.data(), in.size()) != 1 ||
        size != out.size())
      return false;
    power = pkcs1::reversed<Natural>(out);
    return true;
  }

 private:
  support::KeyContext context_;
  decltype(&EVP_PKEY_sign) function_ = nullptr;
};

template <int Bits>
support::Key import_key(const pkcs1::PublicKey<Bits>& key, NamedNumbers secrets = {}) {
  const SecretNumber n = number_of(key.n.value);
  const SecretNumber e = number_of(key.e.value);
  const support::Handle<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free> builder{OSSL_PARAM_BLD_new()};
  const auto add = [&](const auto& part) {
    return OSSL_PARAM_BLD_push_BN(builder.get(), part.first, part.second) == 1;
  };
  const bool is_listed =
      builder && std::ranges::all_of(secrets, add) &&
      std::ranges::all_of(
          NamedNumbers{{OSSL_PKEY_PARAM_RSA_N, n.get()}, {OSSL_PKEY_PARAM_RSA_E, e.get()}}, add);
  const support::Handle<OSSL_PARAM, OSSL_PARAM_free> parts{
      is_listed ? OSSL_PARAM_BLD_to_param(builder.get()) : nullptr};
  return parts ? KeyImporter{"RSA"}(parts.get()) : nullptr;
}

// gbp's key has no d. OpenSSL asks for one, but uses it only to compute again after a result has
// failed its check. So it gets 1, and the caller checks each result as well.
template <int Bits>
support::Key import_key(const pkcs1::PrivateKey<Bits>& key) {
  const SecretNumber p = number_of(key.halves[0].prime.value);
  const SecretNumber q = number_of(key.halves[1].prime.value);
  const SecretNumber dp = number_of(key.halves[0].exponent);
  const SecretNumber dq = number_of(key.halves[1].exponent);
  const SecretNumber qinv = new_number();
  const support::Handle<BN_CTX, BN_CTX_free> context{BN_CTX_secure_new_ex(default_library())};
  if (!context || BN_add_word(dp.get(), 1) != 1 || BN_add_word(dq.get(), 1) != 1 ||
      BN_div(qinv.get(), nullptr, number_of(key.only_p).get(), q.get(), context.get()) != 1) {
    return nullptr;
  }
  return import_key(key.public_key, {{OSSL_PKEY_PARAM_RSA_D, BN_value_one()},
                                     {OSSL_PKEY_PARAM_RSA_FACTOR1, p.get()},
                                     {OSSL_PKEY_PARAM_RSA_FACTOR2, q.get()},
                                     {OSSL_PKEY_PARAM_RSA_EXPONENT1, dp.get()},
                                     {OSSL_PKEY_PARAM_RSA_EXPONENT2, dq.get()},
                                     {OSSL_PKEY_PARAM_RSA_COEFFICIENT1, qinv.get()}});
}

Primitive public_primitive(const support::Key& key) {
  return {key, &EVP_PKEY_verify_recover_init, &EVP_PKEY_verify_recover};
}

}  // namespace

// The items of a batch that share a key share its place in the arena.
template <int Bits>
class WithOpenSsl<pkcs1::PrivateKernel<Bits>> {
 public:
  Status compute(auto item) {
    if (std::exchange(key_offset_, item.in().key.offset) != item.in().key.offset) {
      const support::Key key = import_key(pkcs1::key_of<pkcs1::PrivateKey<Bits>>(item));
      private_ = {key, &EVP_PKEY_sign_init, &EVP_PKEY_sign};
      public_ = public_primitive(key);
    }
    Natural<Bits> power{};
    Natural<Bits> again{};
    if (!private_.apply(item.in().x, power) || !public_.apply(power, again)) return undecided;
    // Every result of a true key passes, so this verdict reveals nothing.
    if (!are_equal(again, item.in().x).declassify()) return undecided;
    item.out().value = power;
    return Status::ok;
  }

 private:
  std::optional<std::uint32_t> key_offset_;
  Primitive private_;
  Primitive public_;
};

template <int Bits>
class WithOpenSsl<pkcs1::PublicKernel<Bits>> {
 public:
  Status compute(auto item) {
    if (std::exchange(key_offset_, item.in().key.offset) != item.in().key.offset) {
      public_ = public_primitive(import_key(pkcs1::key_of<pkcs1::PublicKey<Bits>>(item)));
    }
    return public_.apply(item.in().x, item.out().value) ? Status::ok : undecided;
  }

 private:
  std::optional<std::uint32_t> key_offset_;
  Primitive public_;
};

}  // namespace gbp::openssl::detail

GBP_OPENSSL_KERNEL(gbp::rsa::Private<2048>);
GBP_OPENSSL_KERNEL(gbp::rsa::Private<3072>);
GBP_OPENSSL_KERNEL(gbp::rsa::Private<4096>);
GBP_OPENSSL_KERNEL(gbp::rsa::Public<2048>);
GBP_OPENSSL_KERNEL(gbp::rsa::Public<3072>);
GBP_OPENSSL_KERNEL(gbp::rsa::Public<4096>);
