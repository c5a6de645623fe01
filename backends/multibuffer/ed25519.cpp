// Ed25519 through crypto_mb. Each kernel gives the same bytes as its portable form.

#include <crypto_mb/ed25519.h>

#include "eight_way.hpp"

namespace gbp::detail::multibuffer {
namespace {

template <class K>
struct Messages {
  explicit Messages(const Group<K>& group)
      : starts{each_of(group, [](auto item) { return item.input(item.in().message).data(); })},
        sizes{each_of(group, [](auto item) { return item.in().message.size; })} {}

  Eight<const int8u*> starts;
  Eight<int32u> sizes;
};

// True for every encoding that is not canonical, as y is then near p or 1, and for few others.
bool may_be_noncanonical(std::span<const std::uint8_t, 32> point) {
  const auto middle_is = [&](std::uint8_t byte) {
    return std::ranges::count(point.subspan<1, 30>(), byte) == 30;
  };
  return middle_is(0) || middle_is(0xff);
}

}  // namespace

template <>
struct EightWay<eddsa::KeygenKernel> {
  using K = eddsa::KeygenKernel;

  static Eight<Status> compute(const Group<K>& group, Eight<K::Out>& pairs) {
    for (std::size_t lane = 0; lane < width; ++lane) {
      pairs[lane].private_key = to_bytes<ed25519::PrivateKey>(expand(group[lane].in()).low);
    }
    return statuses_of(mbx_ed25519_public_key_mb8(
        pointers<ed25519_public_key>(pairs, offsetof(K::Out, public_key)).data(),
        pointers<const ed25519_private_key>(pairs).data()));
  }
};

// A message that the host has hashed comes with its nonce, which crypto_mb cannot take. The
// portable kernel signs those.
template <>
struct EightWay<eddsa::SignKernel> {
  using K = eddsa::SignKernel;
  static constexpr bool may_defer = true;

  static Eight<Status> compute(const Group<K>& group, Eight<K::Out>& signatures) {
    const auto seeds = each_of(group, [](auto item) { return item.in().seed; });
    const auto keys = each_of(group, [](auto item) { return item.in().key.public_key; });
    const Messages messages{group};
    Eight<Status> statuses = statuses_of(mbx_ed25519_sign_mb8(
        pointers<ed25519_sign_component>(signatures).data(),
        pointers<ed25519_sign_component>(signatures, sizeof(ed25519_sign_component)).data(),
        messages.starts.data(), messages.sizes.data(),
        pointers<const ed25519_private_key>(seeds).data(),
        pointers<const ed25519_public_key>(keys).data()));
    for (std::size_t lane = 0; lane < width; ++lane) {
      if (group[lane].in().prefix_is_nonce) statuses[lane] = undecided;
    }
    return statuses;
  }
};

// Ed25519 verifiers disagree on unusual encodings. So crypto_mb's verdict counts only when it
// accepts an ordinary claim, and the portable kernel judges every other.
template <>
struct EightWay<eddsa::VerifyKernel> {
  using K = eddsa::VerifyKernel;
  static constexpr bool may_defer = true;

  static bool is_ordinary(const K::In& in) {
    return !in.has_challenge && !may_be_noncanonical(in.public_key) &&
           !may_be_noncanonical(std::span{in.signature}.first<32>()) &&
           is_less(to_limbs(in.signature).high, eddsa::Order::value()).declassify();  // all public
  }

  static Eight<Status> compute(const Group<K>& group, Eight<K::Out>& /*nothing*/) {
    const auto signatures = each_of(group, [](auto item) { return item.in().signature; });
    const auto keys = each_of(group, [](auto item) { return item.in().public_key; });
    const Messages messages{group};
    const mbx_status verdicts = mbx_ed25519_verify_mb8(
        pointers<const ed25519_sign_component>(signatures).data(),
        pointers<const ed25519_sign_component>(signatures, sizeof(ed25519_sign_component)).data(),
        messages.starts.data(), messages.sizes.data(),
        pointers<const ed25519_public_key>(keys).data());
    return each_lane([&](std::size_t lane) {
      return succeeded(verdicts, lane) && is_ordinary(group[lane].in()) ? Status::ok : undecided;
    });
  }
};

}  // namespace gbp::detail::multibuffer

GBP_MULTIBUFFER_KERNEL(gbp::ed25519::Keygen::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::ed25519::Sign::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::ed25519::Verify::Kernel);
