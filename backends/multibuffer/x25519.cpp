// X25519: key generation through crypto_mb, and derivation by the ladders of ladders.hpp.

#include <crypto_mb/x25519.h>

#include <bit>

#include "eight_way.hpp"
#include "ladders.hpp"

namespace gbp::detail::multibuffer {

template <>
struct EightWay<curve25519::KeygenKernel> {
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
struct EightWay<curve25519::DeriveKernel> {
  using K = curve25519::DeriveKernel;

  static Eight<Status> compute(const Group<K>& group, Eight<K::Out>& secrets) {
    using String = EightStrings::value_type;
    const auto mine = each_of(group, [](auto item) {
      return std::bit_cast<String>(curve25519::clamp(to_limbs(item.in().mine)));
    });
    const auto theirs =
        each_of(group, [](auto item) { return std::bit_cast<String>(item.in().theirs); });
    secrets = std::bit_cast<Eight<K::Out>>(x25519_with_ifma(mine, theirs));
    return each_of(secrets, [](const K::Out& secret) {
      // This verdict may be seen, as it says only that the peer's point has small order.
      return ct::all_zero(to_limbs(secret)).declassify() ? Status::invalid_input : Status::ok;
    });
  }
};

}  // namespace gbp::detail::multibuffer

GBP_MULTIBUFFER_KERNEL(gbp::x25519::Keygen::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::x25519::Derive::Kernel);
