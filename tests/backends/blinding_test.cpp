// The multi-buffer back end's RSA blinding, on a portable twin of its two instructions.

#include "../../backends/multibuffer/blinding.hpp"

#include <bit>
#include <set>

#include "portable_ifma.hpp"
#include "rsa_cases.hpp"
#include "testing.hpp"

namespace gbp::test::of_blinding {
namespace {

using detail::multibuffer::EightModuli;
using detail::multibuffer::EightNumbers;
using detail::pkcs1::reversed;

template <int Bits>
using Limbs = typename EightNumbers<Bits>::value_type;

template <int Bits>
Limbs<Bits> limbs_of(const std::vector<std::uint8_t>& number) {
  return reversed<Limbs<Bits>>(to_block<Bits>(number));
}

// y^(d - 1) modulo n, by OpenSSL.
template <int Bits>
Limbs<Bits> raise_below_d(const support::RsaNumbers& key, const Limbs<Bits>& y) {
  using Number = support::Handle<BIGNUM, BN_free>;
  const auto read = [](const auto& bytes) {
    return Number{BN_bin2bn(bytes.data(), static_cast<int>(bytes.size()), nullptr)};
  };
  const support::Handle<BN_CTX, BN_CTX_free> context{BN_CTX_new()};
  const Number exponent = read(key.d);
  const Number power{BN_new()};
  auto block = reversed<rsa::Block<Bits>>(y);
  REQUIRE(BN_sub_word(exponent.get(), 1) == 1);
  REQUIRE(BN_mod_exp(power.get(), read(block).get(), exponent.get(), read(key.n).get(),
                     context.get()) == 1);
  REQUIRE(BN_bn2binpad(power.get(), block.data(), Bits / 8) == Bits / 8);
  return reversed<Limbs<Bits>>(block);
}

TEST_CASE("eight blindings in a vector hide each input, and leave the right root") {
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose
  for_each_rsa_size([&]<int Bits>() {
    // Only the smallest size has an e of full length among its keys, as the twin is slow.
    const auto keys = varied_rsa_keys<Bits>(Bits == 2048 && rsa_thinning == 1 ? 3 : 2, random);
    EightModuli<Bits> moduli{};
    EightNumbers<Bits> x{};
    EightNumbers<Bits> r{};
    randomise(random, x);
    randomise(random, r);
    for (std::size_t lane = 0; lane < 8; ++lane) {
      const auto& key = *detail::KeyAccess::prepared(keys[lane % keys.size()].verifying);
      moduli.n[lane] = std::bit_cast<Limbs<Bits>>(key.n.value);
      moduli.power[lane] = std::bit_cast<Limbs<Bits>>(key.n.power);
      moduli.e[lane] = std::bit_cast<Limbs<Bits>>(key.e.value);
      moduli.e_bits = std::max(moduli.e_bits, key.e.bits);
      x[lane].back() >>= 1;
    }
    x[0] = {};
    x[1] = {1};
    x[2] = moduli.n[2];
    --x[2].front();
    x[6] = limbs_of<Bits>(keys[0].numbers.p);
    r[2].fill(~std::uint64_t{0});

    detail::multibuffer::Blinding<PortableIfma, Bits> blinding;
    auto numbers = x;
    blinding.blind(moduli, numbers, r);
    std::set<Limbs<Bits>> seen(x.begin(), x.end());
    for (std::size_t lane = 0; lane < 8; ++lane) {
      CHECK(detail::is_below(numbers[lane], moduli.n[lane]).declassify());
      CHECK(seen.insert(numbers[lane]).second == (lane != 0));  // zero has no other multiple
      numbers[lane] = raise_below_d<Bits>(keys[lane % keys.size()].numbers, numbers[lane]);
    }
    blinding.unblind(numbers);
    for (std::size_t lane = 0; lane < 8; ++lane) {
      CHECK(detail::is_below(numbers[lane], moduli.n[lane]).declassify());
      CHECK(std::ranges::equal(support::raise_to_e(keys[lane % keys.size()].numbers,
                                                   reversed<rsa::Block<Bits>>(numbers[lane])),
                               reversed<rsa::Block<Bits>>(x[lane])));
    }
  });
  CHECK_FALSE(PortableIfma::overflowed);
}

}  // namespace
}  // namespace gbp::test::of_blinding
