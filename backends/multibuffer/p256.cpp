#include <crypto_mb/ec_nistp256.h>

#include "eight_way.hpp"
#include "hedged_bits.hpp"

namespace gbp::detail::multibuffer {
namespace {

// crypto_mb's numbers are limbs of 64 bits, the lowest first.
struct alignas(int64u) Limbs {
  U256 value;
};

struct Points {
  Eight<Limbs> x{};
  Eight<Limbs> y{};

  void set(std::size_t lane, const p256::PublicKey& key) {
    const auto [first, second] = nistp256::read_pair(key);
    x[lane] = {first};
    y[lane] = {second};
  }
};

// From random bits, as nistp256::make_nonce.
mbx_status make_nonces(const Eight<U512>& random_bits, Eight<nistp256::Nonce>& nonces) {
  constexpr auto scale = nistp256::Scalar::constant_vartime({1}, 512);
  const auto k =
      each_of(random_bits, [](auto& bits) { return Limbs{nistp256::random_scalar(bits)}; });
  const mbx_status made = mbx_nistp256_ecdsa_sign_setup_mb8(
      pointers<int64u>(nonces, offsetof(nistp256::Nonce, inverse)).data(),
      pointers<int64u>(nonces, offsetof(nistp256::Nonce, r)).data(),
      pointers<const int64u>(k).data(), nullptr);
  for (nistp256::Nonce& nonce : nonces) nonce.inverse = scale.times_plain(nonce.inverse);
  return made;
}

}  // namespace

template <>
struct EightWay<nistp256::KeygenKernel> {
  using K = nistp256::KeygenKernel;

  static Eight<Status> compute(const Group<K>& group, Eight<K::Out>& pairs) {
    using namespace nistp256;
    const auto d =
        each_of(group, [](auto item) { return Limbs{random_scalar(expand(item.in()))}; });
    Points points;
    const mbx_status made = mbx_nistp256_ecpublic_key_mb8(
        pointers<int64u>(points.x).data(), pointers<int64u>(points.y).data(), nullptr,
        pointers<const int64u>(d).data(), nullptr);
    for (std::size_t lane = 0; lane < width; ++lane) {
      pairs[lane] = {write_number<p256::PrivateKey>(d[lane].value),
                     write_pair<p256::PublicKey>(points.x[lane].value, points.y[lane].value)};
    }
    return statuses_of(made);
  }
};

template <>
struct EightWay<nistp256::DeriveKernel> {
  using K = nistp256::DeriveKernel;
  static constexpr bool may_defer = true;

  // For a key just below n, crypto_mb's last addition is of two equal points, which it sometimes
  // misses, and then gives zeros. The keys d and n - d have the same secret, and one of them is
  // far enough below n that no sum along the way can equal the point that is added to it.
  static Eight<Status> compute(const Group<K>& group, Eight<K::Out>& secrets) {
    const auto d =
        each_of(group, [](auto item) { return Limbs{nistp256::read_number(item.in().mine)}; });
    const auto magnitudes =
        each_of(d, [](auto& key) { return Limbs{nistp256::to_signed(key.value).magnitude}; });
    Points theirs;
    for (std::size_t lane = 0; lane < width; ++lane) theirs.set(lane, group[lane].in().theirs);
    // It refuses a point that is off the curve, but would reduce the numbers first.
    const mbx_status derived = mbx_nistp256_ecdh_mb8(
        pointers<int8u>(secrets).data(), pointers<const int64u>(magnitudes).data(),
        pointers<const int64u>(theirs.x).data(), pointers<const int64u>(theirs.y).data(), nullptr,
        nullptr);
    return each_lane([&](std::size_t lane) {
      constexpr U256 p = nistp256::Prime::value();
      const ct::Mask in_range = nistp256::is_proper_scalar(d[lane].value) &
                                is_less(theirs.x[lane].value, p) & is_less(theirs.y[lane].value, p);
      // Every real private key is in range, so the verdict says nothing of one.
      if (!in_range.declassify() || !succeeded(derived, lane)) return Status::invalid_input;
      // Zeros are also how infinity comes out. As a true secret they take a peer who knows the key.
      const bool is_zero = ct::all_zero(to_limbs(secrets[lane])).declassify();
      return is_zero ? undecided : Status::ok;
    });
  }
};

template <>
struct EightWay<nistp256::NonceKernel> {
  using K = nistp256::NonceKernel;

  static Eight<Status> compute(const Group<K>& group, Eight<K::Out>& nonces) {
    return statuses_of(
        make_nonces(each_of(group, [](auto item) { return expand(item.in()); }), nonces));
  }
};

template <>
struct EightWay<nistp256::SignKernel> {
  using K = nistp256::SignKernel;

  static Eight<Status> compute(const Group<K>& group, Eight<K::Out>& signatures) {
    Eight<nistp256::Nonce> nonces{};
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

// crypto_mb does not check the key, refuses a digest above n, and has formulas with exceptions. So
// it is believed only when it accepts a plain claim. Nothing here is secret.
template <>
struct EightWay<nistp256::VerifyKernel> {
  using K = nistp256::VerifyKernel;
  static constexpr bool may_defer = true;

  static bool is_ordinary(const p256::Claim& claim) {
    using namespace nistp256;
    const auto [r, s] = read_pair(claim.signature);
    return (is_proper_scalar(r) & is_proper_scalar(s) & is_proper_scalar(read_number(claim.digest)))
               .declassify() &&
           decode(claim.public_key).on_curve;
  }

  static Eight<Status> compute(const Group<K>& group, Eight<K::Out>& /*nothing*/) {
    const auto signatures = each_of(group, [](auto item) { return item.in().signature; });
    const auto digests = each_of(group, [](auto item) { return item.in().digest.data(); });
    Points keys;
    for (std::size_t lane = 0; lane < width; ++lane) keys.set(lane, group[lane].in().public_key);
    const mbx_status verdicts =
        mbx_nistp256_ecdsa_verify_mb8(pointers<const int8u>(signatures).data(),
                                      pointers<const int8u>(signatures, sizeof(U256)).data(),
                                      digests.data(), pointers<const int64u>(keys.x).data(),
                                      pointers<const int64u>(keys.y).data(), nullptr, nullptr);
    return each_lane([&](std::size_t lane) {
      return succeeded(verdicts, lane) && is_ordinary(group[lane].in()) ? Status::ok : undecided;
    });
  }
};

}  // namespace gbp::detail::multibuffer

GBP_MULTIBUFFER_KERNEL(gbp::p256::Keygen::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::p256::Derive::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::p256::SignPrecomputedUnsafeIfCloned::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::p256::SignOnline::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::p256::Verify::Kernel);
