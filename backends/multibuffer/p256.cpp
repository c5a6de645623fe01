// P-256 through crypto_mb. Each kernel gives the same bytes as its portable form.

#include <crypto_mb/ec_nistp256.h>

#include "eight_way.hpp"
#include "hedged_bits.hpp"

namespace gbp::detail::multibuffer {
namespace {

using nist::P256;
using Nonce = nist::Nonce<P256>;

// crypto_mb reads a number as 64-bit limbs, the lowest first, and so needs their alignment.
struct alignas(int64u) Limbs {
  U256 value;
};

struct Points {
  Eight<Limbs> x{};
  Eight<Limbs> y{};

  void set(std::size_t lane, const p256::PublicKey& key) {
    const auto [first, second] = nist::read_pair(key);
    x[lane] = {first};
    y[lane] = {second};
  }
};

// The eight-way form of nist::make_nonce.
mbx_status make_nonces(const Eight<U512>& random_bits, Eight<Nonce>& nonces) {
  const auto k =
      each_of(random_bits, [](auto& bits) { return Limbs{nist::random_scalar<P256>(bits)}; });
  const mbx_status made =
      mbx_nistp256_ecdsa_sign_setup_mb8(pointers<int64u>(nonces, offsetof(Nonce, inverse)).data(),
                                        pointers<int64u>(nonces, offsetof(Nonce, r)).data(),
                                        pointers<const int64u>(k).data(), nullptr);
  for (Nonce& nonce : nonces) nonce.inverse = nist::scale_inverse<P256>(nonce.inverse);
  return made;
}

}  // namespace

template <>
struct EightWay<nist::KeygenKernel<P256>> {
  using K = nist::KeygenKernel<P256>;

  static Eight<Status> compute(const Group<K>& group, Eight<K::Out>& pairs) {
    const auto d = each_of(
        group, [](auto item) { return Limbs{nist::random_scalar<P256>(expand(item.in()))}; });
    Points points;
    const mbx_status made = mbx_nistp256_ecpublic_key_mb8(
        pointers<int64u>(points.x).data(), pointers<int64u>(points.y).data(), nullptr,
        pointers<const int64u>(d).data(), nullptr);
    for (std::size_t lane = 0; lane < width; ++lane) {
      pairs[lane] = {nist::write_number<p256::PrivateKey>(d[lane].value),
                     nist::write_pair<p256::PublicKey>(points.x[lane].value, points.y[lane].value)};
    }
    return statuses_of(made);
  }
};

template <>
struct EightWay<nist::DeriveKernel<P256>> {
  using K = nist::DeriveKernel<P256>;
  static constexpr bool may_defer = true;

  // For a key just below n, crypto_mb's last addition is of two equal points, and it sometimes
  // misses that and gives zeros. The keys d and n - d have the same secret, so it is given the one
  // that is below 2^255. No sum along the way can then equal the point that is added to it.
  static Eight<Status> compute(const Group<K>& group, Eight<K::Out>& secrets) {
    const auto d =
        each_of(group, [](auto item) { return Limbs{nist::read_number(item.in().mine)}; });
    const auto magnitudes =
        each_of(d, [](auto& key) { return Limbs{nist::to_signed<P256>(key.value).magnitude}; });
    Points theirs;
    for (std::size_t lane = 0; lane < width; ++lane) theirs.set(lane, group[lane].in().theirs);
    // crypto_mb refuses a point that is off the curve, but it first reduces the coordinates modulo
    // p. So their range is checked below.
    const mbx_status derived = mbx_nistp256_ecdh_mb8(
        pointers<int8u>(secrets).data(), pointers<const int64u>(magnitudes).data(),
        pointers<const int64u>(theirs.x).data(), pointers<const int64u>(theirs.y).data(), nullptr,
        nullptr);
    return each_lane([&](std::size_t lane) {
      constexpr U256 p = P256::Prime::value();
      const ct::Mask in_range = nist::is_valid_scalar<P256>(d[lane].value) &
                                is_less(theirs.x[lane].value, p) & is_less(theirs.y[lane].value, p);
      // Every real private key is in range, so this verdict reveals nothing about one.
      if (!in_range.declassify() || !succeeded(derived, lane)) return Status::invalid_input;
      // crypto_mb gives zeros for infinity too, so the portable kernel decides. This may be seen,
      // because only a peer who knows the key can make the true secret zero.
      const bool is_zero = ct::all_zero(to_limbs(secrets[lane])).declassify();
      return is_zero ? undecided : Status::ok;
    });
  }
};

template <>
struct EightWay<nist::NonceKernel<P256>> {
  using K = nist::NonceKernel<P256>;

  static Eight<Status> compute(const Group<K>& group, Eight<K::Out>& nonces) {
    return statuses_of(
        make_nonces(each_of(group, [](auto item) { return expand(item.in()); }), nonces));
  }
};

template <>
struct EightWay<nist::SignKernel<P256>> {
  using K = nist::SignKernel<P256>;

  static Eight<Status> compute(const Group<K>& group, Eight<K::Out>& signatures) {
    Eight<Nonce> nonces{};
    const mbx_status made = make_nonces(
        hedged_bits_of_eight(each_of(group, [](auto item) { return &item.in(); })), nonces);
    return each_lane([&](std::size_t lane) {
      const K::In& in = group[lane].in();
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
template <>
struct EightWay<nist::VerifyKernel<P256>> {
  using K = nist::VerifyKernel<P256>;
  static constexpr bool may_defer = true;

  static Eight<Status> compute(const Group<K>& group, Eight<K::Out>& /*nothing*/) {
    const auto signatures = each_of(group, [](auto item) { return item.in().signature; });
    const auto digests = each_of(group, [](auto item) {  // crypto_mb refuses one above n
      return nist::write_number<p256::Digest>(
          reduce_once<P256::Order>(nist::read_number(item.in().digest)));
    });
    Points keys;
    for (std::size_t lane = 0; lane < width; ++lane) keys.set(lane, group[lane].in().public_key);
    const mbx_status verdicts = mbx_nistp256_ecdsa_verify_mb8(
        pointers<const int8u>(signatures).data(),
        pointers<const int8u>(signatures, sizeof(U256)).data(),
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
  using Fe = nist::Fe<P256>;

  static Status check_form(const p256::Claim& claim) {
    if (!nist::decode<P256>(claim.public_key).on_curve) return Status::invalid_input;
    const auto [r, s] = nist::read_pair(claim.signature);
    const ct::Mask in_range = nist::is_valid_scalar<P256>(r) & nist::is_valid_scalar<P256>(s);
    return in_range.declassify() ? Status::ok : Status::bad_signature;
  }

  // Whether x is that of the sum or the difference of two points with x1 and x2, by Semaev's third
  // summation polynomial. It has no exceptions.
  static bool is_x_of_sum(const Fe& x1, const Fe& x2, const Fe& x) {
    const Fe three = nist::thrice(Fe::one());
    const Fe two_b = nist::coefficient_b<P256>() + nist::coefficient_b<P256>();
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
  static void confirm_rejections(const Group<K>& group, const Points& keys,
                                 Eight<Status>& statuses) {
    Eight<Limbs> u1{};
    Eight<Limbs> u2{};
    for (std::size_t lane = 0; lane < width; ++lane) {
      u1[lane] = u2[lane] = {{1}};
      if (statuses[lane] != undecided) continue;
      const auto [r, s] = nist::read_pair(group[lane].in().signature);
      const auto w = nist::Scalar<P256>::from_plain(modular_inverse<P256::Order>(s));
      const U256 digest = nist::read_number(group[lane].in().digest);
      u1[lane] = {nist::to_signed<P256>(w.times_plain(digest)).magnitude};
      u2[lane] = {nist::to_signed<P256>(w.times_plain(r)).magnitude};
    }
    Points first;
    Eight<p256::SharedSecret> second{};
    const mbx_status failures =
        mbx_nistp256_ecpublic_key_mb8(pointers<int64u>(first.x).data(),
                                      pointers<int64u>(first.y).data(), nullptr,
                                      pointers<const int64u>(u1).data(), nullptr) |
        mbx_nistp256_ecdh_mb8(pointers<int8u>(second).data(), pointers<const int64u>(u2).data(),
                              pointers<const int64u>(keys.x).data(),
                              pointers<const int64u>(keys.y).data(), nullptr, nullptr);

    for (std::size_t lane = 0; lane < width; ++lane) {
      const U256 x1 = first.x[lane].value;
      const U256 x2 = nist::read_number(second[lane]);
      const bool may_be_infinity = (ct::all_zero(x1) | ct::all_zero(x2)).declassify();
      if (statuses[lane] != undecided || !succeeded(failures, lane) || may_be_infinity) continue;
      const auto fits = [&](const Fe& x) {
        return is_x_of_sum(Fe::from_plain(x1), Fe::from_plain(x2), x);
      };
      const auto [r, s] = nist::read_pair(group[lane].in().signature);
      const Fe x = Fe::from_plain(r);
      if (!fits(x) && !fits(x + Fe::from_plain(P256::Order::value()))) {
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
