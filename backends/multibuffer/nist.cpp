// The NIST curves through crypto_mb. Each kernel gives the same bytes as its portable form.

#include <crypto_mb/ec_nistp256.h>
#include <crypto_mb/ec_nistp384.h>

#include "eight_way.hpp"
#include "hedged_bits.hpp"

namespace gbp::detail::multibuffer {
namespace {

template <class Curve>
struct CryptoMb;

template <>
struct CryptoMb<nist::P256> {
  static constexpr auto ecpublic_key = &mbx_nistp256_ecpublic_key_mb8;
  static constexpr auto ecdh = &mbx_nistp256_ecdh_mb8;
  static constexpr auto ecdsa_sign_setup = &mbx_nistp256_ecdsa_sign_setup_mb8;
  static constexpr auto ecdsa_verify = &mbx_nistp256_ecdsa_verify_mb8;
  static constexpr auto hedged_bits = &hedged_bits_of_eight;
};

template <>
struct CryptoMb<nist::P384> {
  static constexpr auto ecpublic_key = &mbx_nistp384_ecpublic_key_mb8;
  static constexpr auto ecdh = &mbx_nistp384_ecdh_mb8;
  static constexpr auto ecdsa_sign_setup = &mbx_nistp384_ecdsa_sign_setup_mb8;
  static constexpr auto ecdsa_verify = &mbx_nistp384_ecdsa_verify_mb8;
  // Beside this curve's arithmetic, hashing one at a time costs little.
  static Eight<U512> hedged_bits(const Eight<const nist::SignInput<nist::P384>*>& inputs) {
    return each_of(inputs, [](const auto* in) { return nist::hedged_bits(*in); });
  }
};

// crypto_mb reads a number as 64-bit limbs, the lowest first, and so needs their alignment.
template <class Curve>
struct alignas(int64u) Limbs {
  nist::Number<Curve> value;
};

template <class Curve>
struct Points {
  Eight<Limbs<Curve>> x{};
  Eight<Limbs<Curve>> y{};

  void set(std::size_t lane, const typename Curve::PublicKey& key) {
    const auto [first, second] = nist::read_pair(key);
    x[lane] = {first};
    y[lane] = {second};
  }
};

// The eight-way form of nist::make_nonce.
template <class Curve, class Nonce = nist::Nonce<Curve>>
mbx_status make_nonces(const Eight<U512>& random_bits, Eight<Nonce>& nonces) {
  const auto k = each_of(random_bits,
                         [](auto& bits) { return Limbs<Curve>{nist::random_scalar<Curve>(bits)}; });
  const mbx_status made =
      CryptoMb<Curve>::ecdsa_sign_setup(pointers<int64u>(nonces, offsetof(Nonce, inverse)).data(),
                                        pointers<int64u>(nonces, offsetof(Nonce, r)).data(),
                                        pointers<const int64u>(k).data(), nullptr);
  for (Nonce& nonce : nonces) nonce.inverse = nist::scale_inverse<Curve>(nonce.inverse);
  return made;
}

}  // namespace

template <class Curve>
struct EightWay<nist::KeygenKernel<Curve>> {
  using K = nist::KeygenKernel<Curve>;

  static Eight<Status> compute(const Group<K>& group, Eight<typename K::Out>& pairs) {
    const auto d = each_of(group, [](auto item) {
      return Limbs<Curve>{nist::random_scalar<Curve>(expand(item.in()))};
    });
    Points<Curve> points;
    const mbx_status made = CryptoMb<Curve>::ecpublic_key(
        pointers<int64u>(points.x).data(), pointers<int64u>(points.y).data(), nullptr,
        pointers<const int64u>(d).data(), nullptr);
    for (std::size_t lane = 0; lane < width; ++lane) {
      pairs[lane] = {
          nist::write_number<typename Curve::PrivateKey>(d[lane].value),
          nist::write_pair<typename Curve::PublicKey>(points.x[lane].value, points.y[lane].value)};
    }
    return statuses_of(made);
  }
};

template <class Curve>
struct EightWay<nist::DeriveKernel<Curve>> {
  using K = nist::DeriveKernel<Curve>;
  static constexpr bool may_defer = true;

  // For a key just below n, crypto_mb's last addition is of two equal points, and it sometimes
  // misses that and gives zeros. The keys d and n - d have the same secret, so it is given the one
  // whose top bit is clear. No sum along the way can then equal the point that is added to it.
  static Eight<Status> compute(const Group<K>& group, Eight<typename K::Out>& secrets) {
    const auto d =
        each_of(group, [](auto item) { return Limbs<Curve>{nist::read_number(item.in().mine)}; });
    const auto magnitudes = each_of(
        d, [](auto& key) { return Limbs<Curve>{nist::to_signed<Curve>(key.value).magnitude}; });
    Points<Curve> theirs;
    for (std::size_t lane = 0; lane < width; ++lane) theirs.set(lane, group[lane].in().theirs);
    // crypto_mb refuses a point that is off the curve, but it first reduces the coordinates modulo
    // p. So their range is checked below.
    const mbx_status derived = CryptoMb<Curve>::ecdh(
        pointers<int8u>(secrets).data(), pointers<const int64u>(magnitudes).data(),
        pointers<const int64u>(theirs.x).data(), pointers<const int64u>(theirs.y).data(), nullptr,
        nullptr);
    return each_lane([&](std::size_t lane) {
      constexpr nist::Number<Curve> p = Curve::Prime::value();
      const ct::Mask in_range = nist::is_valid_scalar<Curve>(d[lane].value) &
                                is_less(theirs.x[lane].value, p) & is_less(theirs.y[lane].value, p);
      // Every real private key is in range, so this verdict reveals nothing about one.
      if (!in_range.declassify() || !succeeded(derived, lane)) return Status::invalid_input;
      // crypto_mb gives zeros for infinity too, so the portable kernel decides. This may be seen,
      // because only a peer who knows the key can make the true secret zero.
      const bool is_zero = ct::all_zero(nist::read_number(secrets[lane])).declassify();
      return is_zero ? undecided : Status::ok;
    });
  }
};

template <class Curve>
struct EightWay<nist::NonceKernel<Curve>> {
  using K = nist::NonceKernel<Curve>;

  static Eight<Status> compute(const Group<K>& group, Eight<typename K::Out>& nonces) {
    return statuses_of(
        make_nonces<Curve>(each_of(group, [](auto item) { return expand(item.in()); }), nonces));
  }
};

template <class Curve>
struct EightWay<nist::SignKernel<Curve>> {
  using K = nist::SignKernel<Curve>;

  static Eight<Status> compute(const Group<K>& group, Eight<typename K::Out>& signatures) {
    Eight<nist::Nonce<Curve>> nonces{};
    const mbx_status made = make_nonces<Curve>(
        CryptoMb<Curve>::hedged_bits(each_of(group, [](auto item) { return &item.in(); })), nonces);
    return each_lane([&](std::size_t lane) {
      const typename K::In& in = group[lane].in();
      return succeeded(made, lane)
                 ? finish_signature(nonces[lane], in.key, in.digest, signatures[lane])
                 : Status::device_error;
    });
  }
};

// crypto_mb does not check the key, and has formulas with exceptions that a signer can reach. So it
// is believed when it accepts a well-formed claim, but a rejection is confirmed another way. What
// that cannot confirm is left to the portable kernel, which is twenty times slower. Nothing here is
// secret.
template <class Curve>
struct EightWay<nist::VerifyKernel<Curve>> {
  using K = nist::VerifyKernel<Curve>;
  static constexpr bool may_defer = true;

  static Eight<Status> compute(const Group<K>& group, Eight<typename K::Out>& /*nothing*/) {
    const auto signatures = each_of(group, [](auto item) { return item.in().signature; });
    const auto digests = each_of(group, [](auto item) {  // crypto_mb refuses one above n
      return nist::write_number<typename Curve::Digest>(
          reduce_once<typename Curve::Order>(nist::read_number(item.in().digest)));
    });
    Points<Curve> keys;
    for (std::size_t lane = 0; lane < width; ++lane) keys.set(lane, group[lane].in().public_key);
    const mbx_status verdicts = CryptoMb<Curve>::ecdsa_verify(
        pointers<const int8u>(signatures).data(),
        pointers<const int8u>(signatures, sizeof(nist::Number<Curve>)).data(),
        pointers<const int8u>(digests).data(), pointers<const int64u>(keys.x).data(),
        pointers<const int64u>(keys.y).data(), nullptr, nullptr);
    Eight<Status> statuses = each_lane([&](std::size_t lane) {
      const Status form = check_form(group[lane].in());
      return form != Status::ok || succeeded(verdicts, lane) ? form : undecided;
    });
    if (std::ranges::count(statuses, undecided) != 0) confirm_rejections(group, keys, statuses);
    return statuses;
  }

 private:
  using Fe = nist::Fe<Curve>;

  static Status check_form(const typename Curve::Claim& claim) {
    if (!nist::decode<Curve>(claim.public_key).on_curve) return Status::invalid_input;
    const auto [r, s] = nist::read_pair(claim.signature);
    const ct::Mask in_range = nist::is_valid_scalar<Curve>(r) & nist::is_valid_scalar<Curve>(s);
    return in_range.declassify() ? Status::ok : Status::bad_signature;
  }

  // Whether x is that of the sum or the difference of two points with x1 and x2, by Semaev's third
  // summation polynomial. It has no exceptions.
  static bool is_x_of_sum(const Fe& x1, const Fe& x2, const Fe& x) {
    const Fe three = nist::thrice(Fe::one());
    const Fe two_b = nist::coefficient_b<Curve>() + nist::coefficient_b<Curve>();
    const Fe sum = x1 + x2;
    const Fe product = x1 * x2;
    const Fe square_term = (x1 - x2) * x;
    const Fe halved = (sum * (product - three) + two_b) * x + two_b * sum;
    return are_equal(square_term * square_term + (product + three) * (product + three),
                     halved + halved)
        .declassify();
  }

  // Finds the x of u1 * G and of u2 * Q apart, with scalars that avoid crypto_mb's exceptions as in
  // a derivation. A signature is false if neither r nor r + n can be the x of their sum.
  static void confirm_rejections(const Group<K>& group, const Points<Curve>& keys,
                                 Eight<Status>& statuses) {
    Eight<Limbs<Curve>> u1{};
    Eight<Limbs<Curve>> u2{};
    for (std::size_t lane = 0; lane < width; ++lane) {
      u1[lane] = u2[lane] = {{1}};
      if (statuses[lane] != undecided) continue;
      const auto [r, s] = nist::read_pair(group[lane].in().signature);
      const auto w = nist::Scalar<Curve>::from_plain(modular_inverse<typename Curve::Order>(s));
      const nist::Number<Curve> digest = nist::read_number(group[lane].in().digest);
      u1[lane] = {nist::to_signed<Curve>(w.times_plain(digest)).magnitude};
      u2[lane] = {nist::to_signed<Curve>(w.times_plain(r)).magnitude};
    }
    Points<Curve> first;
    Eight<typename Curve::SharedSecret> second{};
    const mbx_status failures =
        CryptoMb<Curve>::ecpublic_key(pointers<int64u>(first.x).data(),
                                      pointers<int64u>(first.y).data(), nullptr,
                                      pointers<const int64u>(u1).data(), nullptr) |
        CryptoMb<Curve>::ecdh(pointers<int8u>(second).data(), pointers<const int64u>(u2).data(),
                              pointers<const int64u>(keys.x).data(),
                              pointers<const int64u>(keys.y).data(), nullptr, nullptr);

    for (std::size_t lane = 0; lane < width; ++lane) {
      const nist::Number<Curve> x1 = first.x[lane].value;
      const nist::Number<Curve> x2 = nist::read_number(second[lane]);
      const bool may_be_infinity = (ct::all_zero(x1) | ct::all_zero(x2)).declassify();
      if (statuses[lane] != undecided || !succeeded(failures, lane) || may_be_infinity) continue;
      const auto fits = [&](const Fe& x) {
        return is_x_of_sum(Fe::from_plain(x1), Fe::from_plain(x2), x);
      };
      const auto [r, s] = nist::read_pair(group[lane].in().signature);
      const Fe x = Fe::from_plain(r);
      if (!fits(x) && !fits(x + Fe::from_plain(Curve::Order::value()))) {
        statuses[lane] = Status::bad_signature;
      }
    }
  }
};

}  // namespace gbp::detail::multibuffer

GBP_MULTIBUFFER_KERNEL(gbp::p256::Keygen::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::p256::Derive::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::p256::SignPrecomputedUnsafeIfCloned::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::p256::SignOnline::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::p256::Verify::Kernel);

GBP_MULTIBUFFER_KERNEL(gbp::p384::Keygen::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::p384::Derive::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::p384::SignPrecomputedUnsafeIfCloned::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::p384::SignOnline::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::p384::Verify::Kernel);
