// Kernels that expose the insides of the curves on any back end.
#pragma once

#include "gbp/crypto/ec/curve25519/ed25519.hpp"
#include "gbp/crypto/ec/curve25519/x25519.hpp"
#include "gbp/crypto/ec/nist/ecdsa.hpp"
#include "gbp/crypto/ec/nist/p256.hpp"

namespace gbp::test {

// Results are left unreduced, so that two back ends agree only if every carry does.
struct FieldKernel {
  using Fe = detail::curve25519::Fe;
  struct In {
    Fe a, b;
  };
  struct Out {
    Fe sum, difference, masked_sum, masked_difference, product, square, scaled, inverse, canonical;
  };
  static constexpr std::uint32_t factor = (1U << 25) - 1;  // the largest allowed

  GBP_HD static Status run(const In& in, Out& out) {
    const auto [a, b] = in;
    const auto minus = detail::ct::Mask::from_public(true);
    out = {a + b,         a - b,     add_or_subtract(a, b, ~minus), add_or_subtract(a, b, minus),
           a * b,         square(a), scale_and_add(a, factor, b),   invert(a),
           {canonical(a)}};
    return Status::ok;
  }
};

// Scalars in which each secret window takes each value, with either value of the bit below it.
inline std::array<detail::U256, 2U << detail::secret_window> every_digit_in_every_window() {
  constexpr std::uint32_t window = detail::secret_window;
  std::array<detail::U256, 2U << window> scalars{};
  for (std::uint32_t i = 0; i < scalars.size(); ++i) {
    const std::uint32_t pattern = i / 2;
    for (std::uint32_t bit = 0; bit < 256; ++bit) {
      const std::uint32_t digit = i % 2 == 1 && bit / window % 2 == 1 ? ~pattern : pattern;
      scalars.at(i).at(bit / 32) |= (digit >> bit % window & 1) << bit % 32;
    }
  }
  return scalars;
}

// Key generation's fixed-base multiplication, for a chosen private key.
struct PublicKeyKernel {
  using In = x25519::PrivateKey;
  using Out = x25519::PublicKey;
  using Table = detail::curve25519::BaseTable;

  template <int Lanes>
  struct Stage {
    static constexpr int lanes = Lanes;
    GBP_HD static Status run(auto group, auto item) {
      using namespace detail::curve25519;
      const detail::U256 u = public_key(group, item.table(), clamp(detail::to_limbs(item.in())));
      store(group, item.out(), detail::to_bytes<Out>(u));
      return Status::ok;
    }
  };
  using Throughput = Stages<Stage<1>>;
  using Latency = Stages<Stage<4>>;
};

// Works on the limbs as they are, so that a test chooses what the carries meet.
template <class Modulus>
struct ResidueKernel {
  using Residue = detail::Residue<Modulus>;
  struct In {
    detail::U256 a, b;  // any values, which are first reduced where they must be
  };
  struct Out {
    Residue a, b, sum, difference, product, square, inverse;
    detail::U256 mixed_product, with_addend, portable, wide;
  };

  GBP_HD static Status run(const In& in, Out& out) {
    const Residue a{detail::reduce_wide<Modulus>({in.a, {}})};
    const Residue b{detail::reduce_wide<Modulus>({in.b, {}})};
    const auto x = detail::to_words64(in.a);
    const auto y = detail::to_words64(b.limbs);
    const auto z = detail::to_words64(in.b);
    out = {a,
           b,
           a + b,
           a - b,
           a * b,
           inline_square(a),
           invert(a),
           b.times_plain(in.a),
           detail::to_limbs(detail::montgomery_product<Modulus>(x, y, z)),
           detail::to_limbs(detail::montgomery_product<Modulus, detail::Column32>(x, y, z)),
           detail::reduce_wide<Modulus>({in.a, in.b})};
    return Status::ok;
  }
};

// P-256's fixed-base multiplication, for a chosen private key or nonce.
struct ChosenScalarKernel {
  using In = p256::PrivateKey;
  struct Out {
    p256::PublicKey point;
    detail::nist::Nonce<detail::nist::P256> nonce;
  };
  using Table = detail::nist::BaseTable<detail::nist::P256>;

  template <int Lanes>
  struct Stage {
    static constexpr int lanes = Lanes;
    GBP_HD static Status run(auto group, auto item) {
      using namespace detail::nist;
      const detail::U256 k = read_number(item.in());
      const auto point = multiply_base(group, item.table(), k);
      store(group, item.out(), {encode(point), to_nonce(k, point)});
      return Status::ok;
    }
  };
  using Throughput = Stages<Stage<1>>;
  using Latency = Stages<Stage<4>>;
};

}  // namespace gbp::test
