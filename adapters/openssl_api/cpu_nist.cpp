// The NIST curves with OpenSSL's point arithmetic. Nonces and the arithmetic modulo n are gbp's, as
// OpenSSL's ECDSA would choose a nonce of its own.

#include <openssl/ec.h>
#include <openssl/obj_mac.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <new>
#include <optional>

#include "cpu_kernel.hpp"

namespace gbp::openssl::detail {
namespace {

template <class Curve>
constexpr int openssl_id = NID_undef;
template <>
constexpr int openssl_id<nist::P256> = NID_X9_62_prime256v1;
template <>
constexpr int openssl_id<nist::P384> = NID_secp384r1;

template <class Curve>
class Points {
 public:
  using Number = nist::Number<Curve>;
  using PublicKey = typename Curve::PublicKey;

  // Throws std::bad_alloc.
  Points() {
    if (!context_ || !given_ || !result_) throw std::bad_alloc{};
  }

  // of_generator * G + of_point * point, without a term whose scalar is null. One term alone takes
  // constant time. It is empty for infinity, for a point off the curve, and if OpenSSL fails.
  [[nodiscard]] std::optional<PublicKey> combine(const Number* of_generator,
                                                 const Number* of_point = nullptr,
                                                 const PublicKey& point = {}) const {
    std::array<std::uint8_t, 1 + PublicKey{}.size()> encoded{POINT_CONVERSION_UNCOMPRESSED};
    std::ranges::copy(point, encoded.begin() + 1);
    const bool is_computed =
        (of_point == nullptr || EC_POINT_oct2point(group_, given_.get(), encoded.data(),
                                                   encoded.size(), context_.get()) == 1) &&
        EC_POINT_mul(group_, result_.get(), scalar(of_generator).get(),
                     of_point == nullptr ? nullptr : given_.get(), scalar(of_point).get(),
                     context_.get()) == 1 &&
        EC_POINT_point2oct(group_, result_.get(), POINT_CONVERSION_UNCOMPRESSED, encoded.data(),
                           encoded.size(), context_.get()) == encoded.size();
    if (!is_computed) return std::nullopt;
    return *bytes_as<PublicKey>(std::span{encoded}.subspan(1));
  }

  // As nist::make_nonce.
  [[nodiscard]] std::optional<nist::Nonce<Curve>> make_nonce(const U512& random_bits) const {
    using Order = typename Curve::Order;
    const Number k = nist::random_scalar<Curve>(random_bits);
    const auto point = combine(&k);
    if (!point) return std::nullopt;
    return nist::Nonce<Curve>{reduce_once<Order>(nist::read_pair(*point)[0]),
                              nist::scale_inverse<Curve>(modular_inverse<Order>(k))};
  }

 private:
  using Group = support::Handle<EC_GROUP, EC_GROUP_free>;
  using Point = support::Handle<EC_POINT, EC_POINT_clear_free>;
  using Scalar = support::Handle<BIGNUM, BN_clear_free>;

  static const EC_GROUP* shared_group() {
    static constinit std::atomic<Group*> group{nullptr};
    return publish_once(group,
                        [] {
                          auto made = std::make_unique<Group>(EC_GROUP_new_by_curve_name_ex(
                              default_library(), nullptr, openssl_id<Curve>));
                          if (!*made) throw std::bad_alloc{};
                          return made;
                        })
        .get();
  }

  static Scalar scalar(const Number* number) {
    if (number == nullptr) return nullptr;
    Scalar made{
        BN_lebin2bn(reinterpret_cast<const std::uint8_t*>(number), sizeof *number, nullptr)};
    if (!made) throw std::bad_alloc{};
    BN_set_flags(made.get(), BN_FLG_CONSTTIME);
    return made;
  }

  const EC_GROUP* group_ = shared_group();
  support::Handle<BN_CTX, BN_CTX_free> context_{BN_CTX_new_ex(default_library())};
  Point given_{EC_POINT_new(group_)};
  Point result_{EC_POINT_new(group_)};
};

}  // namespace

template <class Curve>
class WithOpenSsl<nist::KeygenKernel<Curve>> {
 public:
  [[nodiscard]] Status compute(auto item) const {
    const auto d = nist::random_scalar<Curve>(expand(item.in()));
    const auto point = points_.combine(&d);
    if (!point) return undecided;
    item.out() = {nist::write_number<typename Curve::PrivateKey>(d), *point};
    return Status::ok;
  }

 private:
  Points<Curve> points_;
};

template <class Curve>
class WithOpenSsl<nist::DeriveKernel<Curve>> {
 public:
  [[nodiscard]] Status compute(auto item) const {
    const auto d = nist::read_number(item.in().mine);
    // Every real private key is in range, so this verdict reveals nothing about one.
    if (!nist::is_valid_scalar<Curve>(d).declassify() ||
        !nist::decode<Curve>(item.in().theirs).on_curve) {
      return Status::invalid_input;
    }
    const auto point = points_.combine(nullptr, &d, item.in().theirs);
    if (!point) return undecided;
    std::copy_n(point->begin(), item.out().size(), item.out().begin());
    return Status::ok;
  }

 private:
  Points<Curve> points_;
};

template <class Curve>
class WithOpenSsl<nist::NonceKernel<Curve>> {
 public:
  [[nodiscard]] Status compute(auto item) const {
    const auto nonce = points_.make_nonce(expand(item.in()));
    if (!nonce) return undecided;
    item.out() = *nonce;
    return Status::ok;
  }

 private:
  Points<Curve> points_;
};

template <class Curve>
class WithOpenSsl<nist::SignKernel<Curve>> {
 public:
  [[nodiscard]] Status compute(auto item) const {
    const auto nonce = points_.make_nonce(nist::hedged_bits(item.in()));
    return nonce ? nist::finish_signature(*nonce, item.in().key, item.in().digest, item.out())
                 : undecided;
  }

 private:
  Points<Curve> points_;
};

// Nothing here is secret.
template <class Curve>
class WithOpenSsl<nist::VerifyKernel<Curve>> {
 public:
  [[nodiscard]] Status compute(auto item) const {
    using Order = typename Curve::Order;
    const auto& [key, signature, digest] = item.in();
    if (!nist::decode<Curve>(key).on_curve) return Status::invalid_input;
    const auto [r, s] = nist::read_pair(signature);
    if (!(nist::is_valid_scalar<Curve>(r) & nist::is_valid_scalar<Curve>(s)).declassify())
      return Status::bad_signature;

    const auto w = nist::Scalar<Curve>::from_plain(modular_inverse<Order>(s));
    const auto u1 = w.times_plain(nist::read_number(digest));
    const auto u2 = w.times_plain(r);
    const auto sum = points_.combine(&u1, &u2, key);
    if (!sum) return undecided;
    return reduce_once<Order>(nist::read_pair(*sum)[0]) == r ? Status::ok : Status::bad_signature;
  }

 private:
  Points<Curve> points_;
};

}  // namespace gbp::openssl::detail

GBP_OPENSSL_KERNEL(gbp::p256::Keygen);
GBP_OPENSSL_KERNEL(gbp::p256::Derive);
GBP_OPENSSL_KERNEL(gbp::p256::SignPrecomputedUnsafeIfCloned);
GBP_OPENSSL_KERNEL(gbp::p256::Sign);
GBP_OPENSSL_KERNEL(gbp::p256::Verify);
GBP_OPENSSL_KERNEL(gbp::p384::Keygen);
GBP_OPENSSL_KERNEL(gbp::p384::Derive);
GBP_OPENSSL_KERNEL(gbp::p384::SignPrecomputedUnsafeIfCloned);
GBP_OPENSSL_KERNEL(gbp::p384::Sign);
GBP_OPENSSL_KERNEL(gbp::p384::Verify);
