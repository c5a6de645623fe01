// A P-256 key in both libraries, and the arithmetic for building cases around it.
#pragma once

#include <openssl/obj_mac.h>

#include <random>

#include "evp.hpp"

namespace gbp::test::evp {

// Arithmetic for building cases, on big-endian numbers and encoded points.
class Curve {
 public:
  const Blob n = bytes_of(EC_GROUP_get0_order(group()));
  const Blob p = bytes_of(EC_GROUP_get0_field(group()));

  // All three are modulo n.
  [[nodiscard]] Blob times(const Blob& a, const Blob& b) const { return modular(BN_mod_mul, a, b); }
  [[nodiscard]] Blob minus(const Blob& a, const Blob& b) const { return modular(BN_mod_sub, a, b); }
  [[nodiscard]] Blob over(const Blob& a, const Blob& b) const {
    return times(a, modular(BN_mod_exp, b, minus({0}, {2})));
  }

  static Blob plus(const Blob& a, const Blob& b) {
    const Number sum = number(a);
    BN_add(sum.get(), sum.get(), number(b).get());
    return bytes_of(sum.get());
  }

  // a G + b Q. Empty if Q is no point.
  static Blob combine(const Blob& a, const Blob& b = {0}, const Blob& q = {0}) {
    const support::Handle<EC_POINT, EC_POINT_free> point{EC_POINT_new(group())};
    const support::Handle<EC_POINT, EC_POINT_free> sum{EC_POINT_new(group())};
    if (EC_POINT_oct2point(group(), point.get(), q.data(), q.size(), nullptr) != 1) {
      ERR_clear_error();
      return {};
    }
    EC_POINT_mul(group(), sum.get(), number(a).get(), point.get(), number(b).get(), nullptr);
    Blob encoded(65);
    EC_POINT_point2oct(group(), sum.get(), POINT_CONVERSION_UNCOMPRESSED, encoded.data(), 65,
                       nullptr);
    return encoded;
  }

  // The point with the least x above `floor`.
  static Blob first_above(Blob floor) {
    for (;;) {
      floor = plus(floor, {1});
      if (Blob point = combine({0}, {1}, join({2}, floor)); !point.empty()) return point;
    }
  }

  static Blob x(const Blob& point) { return {point.begin() + 1, point.begin() + 33}; }
  static Blob y(const Blob& point) { return {point.begin() + 33, point.end()}; }

 private:
  static const EC_GROUP* group() {
    static const EC_GROUP* const p256 = EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1);
    return p256;
  }

  static Blob bytes_of(const BIGNUM* value) {
    Blob bytes(static_cast<std::size_t>(std::max(BN_num_bytes(value), 32)));
    BN_bn2binpad(value, bytes.data(), static_cast<int>(bytes.size()));
    return bytes;
  }

  [[nodiscard]] Blob modular(decltype(BN_mod_mul) operation, const Blob& a, const Blob& b) const {
    const support::Handle<BN_CTX, BN_CTX_free> scratch{BN_CTX_new()};
    const Number result{BN_new()};
    operation(result.get(), number(a).get(), number(b).get(), number(n).get(), scratch.get());
    return bytes_of(result.get());
  }
};

struct Ec : Compared, Curve {
  std::mt19937 random{3};  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat
  const Blob d = draw(32);
  const Blob q = combine(d);
  const Blob digest = draw(32);

  Blob draw(std::size_t size) {
    Blob bytes(size);
    for (auto& byte : bytes) randomise(random, byte);
    return bytes;
  }

  [[nodiscard]] Key key(const Library& library) const { return import(library, "P-256", q, d); }

  int verdict(const Blob& signer, const Blob& claimed, const Blob& signed_digest) const {
    return same([&](const Library& library) {
      return verify_digest(library, import(library, "P-256", signer), claimed, signed_digest);
    });
  }

  // The public key under which this is a signature whose nonce is the point's logarithm.
  [[nodiscard]] Blob recover(const Blob& point, const Blob& s, const Blob& e) const {
    return combine(over(minus({0}, e), x(point)), over(s, x(point)), point);
  }

  [[nodiscard]] Counts count(const char* operation) const { return counts(offloaded, operation); }
};

}  // namespace gbp::test::evp
