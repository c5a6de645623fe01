// Inputs on a NIST curve that chance would never give, built with OpenSSL's arithmetic.
#pragma once

#include <openssl/ec.h>
#include <openssl/obj_mac.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "gbp/crypto/ec/nist/ecdsa.hpp"
#include "gbp/crypto/ec/nist/p256.hpp"
#include "modulo.hpp"

namespace gbp::test {

template <class Curve, int OpenSslCurve>
class NistCases {
 public:
  using Limbs = detail::nist::Number<Curve>;
  using PublicKey = typename Curve::PublicKey;
  using Claim = typename Curve::Claim;
  struct Case {
    Claim claim;
    bool valid;
  };

  const Modulo<Limbs{}.size()> n{Curve::Order::value()};
  const Modulo<Limbs{}.size()> p{Curve::Prime::value()};

  // Around 0, n/2, the top bit and n, where the ladder and the choice of sign have their edges.
  [[nodiscard]] std::vector<Limbs> edge_scalars() const {
    std::vector<Limbs> scalars;
    Limbs top_bit{};
    top_bit.back() = 1U << 31;
    for (const Limbs& centre : {Limbs{}, n.invert({2}), top_bit}) {
      for (std::uint32_t distance = 0; distance <= 5; ++distance) {
        scalars.insert(scalars.end(), {n.add(centre, {distance}), n.subtract(centre, {distance})});
      }
    }
    std::erase(scalars, Limbs{});
    return scalars;
  }

  // a * G + b * point, which must not be infinity.
  [[nodiscard]] PublicKey combine(const Limbs& a, const Limbs& b = {},
                                  const std::optional<PublicKey>& point = {}) const {
    Encoded encoded{POINT_CONVERSION_UNCOMPRESSED};
    const Point result{EC_POINT_new(group_.get())};
    const Point other{point ? EC_POINT_new(group_.get()) : nullptr};
    if (point) std::ranges::copy(*point, encoded.begin() + 1);
    support::require((!point || EC_POINT_oct2point(group_.get(), other.get(), encoded.data(),
                                                   encoded.size(), nullptr) == 1) &&
                         EC_POINT_mul(group_.get(), result.get(), to_number(a).get(), other.get(),
                                      point ? to_number(b).get() : nullptr, nullptr) == 1,
                     "cannot multiply");
    return encode(result);
  }

  // The point whose x is the first at or after `x` to have one.
  [[nodiscard]] PublicKey point_from(Limbs x) const {
    const Point point{EC_POINT_new(group_.get())};
    while (EC_POINT_set_compressed_coordinates(group_.get(), point.get(), to_number(x).get(), 0,
                                               nullptr) != 1) {
      x = p.add(x, {1});
    }
    ERR_clear_error();
    return encode(point);
  }

  // Claims whose verification doubles, passes through infinity or ends there, or compares an x that
  // differs from r by n or by what a careless addition of n would wrap to.
  [[nodiscard]] std::vector<Case> exceptional_claims() const {
    const Limbs u{0x9e3779b9, 0x7f4a7c15, 0xf39cc060, 0x5cedc834,
                  0x1082276b, 0xf3a27251, 0xf86c6a11, 0x50c18e95};
    const Limbs v = n.multiply(u, u);
    const PublicKey ordinary = combine(n.multiply(u, v));
    std::vector<Case> cases{{reaching(combine(n.add(u, u)), u, v), true},
                            {reaching(ordinary, {}, v), true}};
    for (const Limbs& edge : edge_scalars()) {
      cases.push_back({reaching(ordinary, u, edge), true});
      cases.push_back({reaching(ordinary, edge, v), true});
    }
    const PublicKey opposite = combine(n.multiply(n.subtract({}, u), n.invert(v)));
    for (const Limbs& r : {Limbs{1}, x_of(combine(u)), x_of(combine(n.add(u, u)))}) {
      cases.push_back({claim(opposite, u, v, r), false});
    }

    cases.push_back({reaching(point_from(p.add(n.prime, {1})), u, v), true});
    const PublicKey low = point_from({1});
    cases.push_back({reaching(low, u, v), true});
    Limbs minus_n{};
    detail::subtract_from(minus_n, n.prime);
    for (const Limbs& offset : {p.subtract({}, n.prime), minus_n}) {
      cases.push_back(
          {claim(reaching(low, u, v).public_key, u, v, n.add(x_of(low), offset)), false});
    }

    const PublicKey on_axis = point_from({});  // x = 0, as a key and as the sum
    cases.push_back({claim(on_axis, u, v, x_of(combine(u, v, on_axis))), true});
    cases.push_back({claim(reaching(on_axis, u, v).public_key, u, v, {1}), false});
    return cases;
  }

  // A claim whose verification computes u1 * G + u2 * key, and compares with r.
  [[nodiscard]] Claim claim(const PublicKey& key, const Limbs& u1, const Limbs& u2,
                            const Limbs& r) const {
    using namespace detail::nist;
    const Limbs s = n.multiply(r, n.invert(u2));
    return {key, write_pair<typename Curve::Signature>(n.reduce(r), s),
            write_number<typename Curve::Digest>(n.multiply(u1, s))};
  }

 private:
  using Point = support::Handle<EC_POINT, EC_POINT_free>;
  using Encoded = std::array<std::uint8_t, 1 + sizeof(PublicKey)>;

  static Limbs x_of(const PublicKey& point) { return detail::nist::read_pair(point)[0]; }

  [[nodiscard]] PublicKey encode(const Point& point) const {
    Encoded encoded{};
    support::require(EC_POINT_point2oct(group_.get(), point.get(), POINT_CONVERSION_UNCOMPRESSED,
                                        encoded.data(), encoded.size(), nullptr) == encoded.size(),
                     "cannot encode a point");
    PublicKey key{};
    std::copy(encoded.begin() + 1, encoded.end(), key.begin());
    return key;
  }

  // Such a claim, with the key for which that sum is `sum`.
  [[nodiscard]] Claim reaching(const PublicKey& sum, const Limbs& u1, const Limbs& u2) const {
    const Limbs scale = n.invert(u2);
    return claim(combine(n.multiply(n.subtract({}, u1), scale), scale, sum), u1, u2, x_of(sum));
  }

  support::Handle<EC_GROUP, EC_GROUP_free> group_{EC_GROUP_new_by_curve_name(OpenSslCurve)};
};

using P256Cases = NistCases<detail::nist::P256, NID_X9_62_prime256v1>;

}  // namespace gbp::test
