#include <crypto_mb/x25519.h>

#include "eight.hpp"

namespace gbp::detail::multibuffer {

template <>
struct Together<curve25519::KeygenKernel> {
  using K = curve25519::KeygenKernel;

  static Eight<Status> compute(const Group<K>& group, Eight<K::Out>& pairs) {
    for (std::size_t lane = 0; lane < width; ++lane) {
      pairs[lane].private_key =
          to_bytes<x25519::PrivateKey>(curve25519::clamp(expand(group[lane].in()).low));
    }
    return statuses_of(
        mbx_x25519_public_key_mb8(pointers<int8u>(pairs, offsetof(K::Out, public_key)).data(),
                                  pointers<const int8u>(pairs).data()));
  }
};

template <>
struct Together<curve25519::DeriveKernel> {
  using K = curve25519::DeriveKernel;

  static Eight<Status> compute(const Group<K>& group, Eight<K::Out>& secrets) {
    const auto mine = each_of(group, [](auto item) { return item.in().mine.data(); });
    const auto theirs = each_of(group, [](auto item) {
      x25519::PublicKey point = item.in().theirs;
      point.back() &= 0x7f;
      return point;
    });
    const mbx_status computed = mbx_x25519_mb8(pointers<int8u>(secrets).data(), mine.data(),
                                               pointers<const int8u>(theirs).data());
    return each_lane([&](std::size_t lane) {
      // This says only that the peer's point has small order.
      if (ct::all_zero(to_limbs(secrets[lane])).declassify()) return Status::invalid_input;
      return succeeded(computed, lane) ? Status::ok : Status::device_error;
    });
  }
};

}  // namespace gbp::detail::multibuffer

GBP_MULTIBUFFER_KERNEL(gbp::x25519::Keygen::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::x25519::Derive::Kernel);
