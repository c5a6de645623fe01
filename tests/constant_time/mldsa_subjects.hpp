// ML-DSA's secrets. Its sampling and its attempts make some words public, so runs are comparable
// only where those agree.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "subjects.hpp"

namespace gbp::test {

// A checker that compares runs has GBP_DECLASSIFIED add to this.
inline std::vector<std::uint32_t> made_public;

namespace of_mldsa {

using namespace detail::fips204;

// One secret for all items, as about one in 14,000 needs a further block.
template <class K>
struct OneSeed {
  typename K::In seed;

  explicit OneSeed(const Secrets& secrets) : seed{secrets.make<typename K::In>()} {}
  void operator()(typename K::In& in, Packer& /*packer*/) const { in = seed; }
};

template <class P>
std::vector<std::uint32_t> shown_by_signing(const PreparedKey<P>& key, const Mu& mu,
                                            const Seed& randomness) {
  const auto work = std::make_unique<SignScratch<P>>();
  made_public.clear();
  Signer<P, detail::LoopGroup<32>>{detail::LoopGroup<32>{}, key, *work}.sign({Form::mu, mu, {}},
                                                                             randomness);
  return made_public;
}

// A signature that shows just what one by the known key does, whose second attempt succeeds.
template <class P>
class LikeSignature {
 public:
  explicit LikeSignature(const Secrets& secrets)
      : key_{prepared(secrets.make<ExpandedKey<P>>())},
        message_{secrets.make<Text>()},
        randomness_{secrets.make<Seed>()} {
    std::vector<std::uint32_t> wanted;
    Seed counter{};
    do {
      ++counter[0];
      wanted = shown_by_signing(KnownKey<P>::get().prepared, {}, counter);
    } while (!wanted.empty() && (wanted.size() < 16 || wanted.size() > 25));

    Mu mu{};
    make_mu(detail::LoopGroup<1>{}, key_->hash, {Form::pure, message_, {}}, mu);
    for (std::uint32_t n = 0; shown_by_signing(*key_, mu, randomness_) != wanted; ++n) {
      detail::store_word(randomness_.data(), n);
    }
  }

  void operator()(SignInput<P>& in, Packer& packer) const {
    in = {{randomness_, 0},       false, Form::pure, packer.shared_input(key_),
          packer.input(message_), {}};
  }

 private:
  using Text = std::array<std::uint8_t, 130>;

  // Any bytes will do for s1 and s2, and the rest is made to agree with them.
  static std::shared_ptr<const PreparedKey<P>> prepared(const ExpandedKey<P>& given) {
    const auto key = std::make_shared<PreparedKey<P>>();
    std::make_unique<Preparation<P>>()->run(given, *key);
    return key;
  }

  std::shared_ptr<const PreparedKey<P>> key_;
  Text message_;
  Seed randomness_;
};

}  // namespace of_mldsa

template <class P>
struct Filler<detail::fips204::KeygenKernel<P>>
    : of_mldsa::OneSeed<detail::fips204::KeygenKernel<P>> {
  using of_mldsa::OneSeed<detail::fips204::KeygenKernel<P>>::OneSeed;
};
template <class P>
struct Filler<detail::fips204::KeygenFromSeedKernel<P>>
    : of_mldsa::OneSeed<detail::fips204::KeygenFromSeedKernel<P>> {
  using of_mldsa::OneSeed<detail::fips204::KeygenFromSeedKernel<P>>::OneSeed;
};
template <class P>
struct Filler<detail::fips204::SignKernel<P>> : of_mldsa::LikeSignature<P> {
  using of_mldsa::LikeSignature<P>::LikeSignature;
};

}  // namespace gbp::test
