// How the RSA stages are laid out over lanes, for each size and unit.
#pragma once

#include <algorithm>

#include "gbp/crypto/rsa.hpp"

namespace gbp::detail::pkcs1 {

struct Tuning {
  int modulus_lanes;
  int prime_lanes;
  int wide_prime_lanes;  // in the latency shape
  int window;
};

template <int Bits, class Unit>
inline constexpr Tuning tuning{};
template <>
inline constexpr Tuning tuning<2048, FloatUnit>{4, 2, 4, 4};
template <>
inline constexpr Tuning tuning<3072, FloatUnit>{8, 2, 8, 4};
template <>
inline constexpr Tuning tuning<4096, FloatUnit>{8, 4, 8, 4};
template <>
inline constexpr Tuning tuning<2048, IntegerUnit>{8, 4, 8, 4};
template <>
inline constexpr Tuning tuning<3072, IntegerUnit>{8, 4, 8, 4};
template <>
inline constexpr Tuning tuning<4096, IntegerUnit>{16, 8, 16, 4};

template <int Bits, class Unit>
struct PrivateForm {
  static constexpr Tuning chosen = tuning<Bits, Unit>;
  using Whole = Spread<Unit, Bits, chosen.modulus_lanes>;
  using Narrow = HalvesStage<Spread<Unit, Bits / 2, chosen.prime_lanes>, chosen.window>;
  using Wide = HalvesStage<Spread<Unit, Bits / 2, chosen.wide_prime_lanes>, chosen.window>;
  static constexpr std::size_t table_room = std::max(Narrow::table_room, Wide::table_room);

  using Throughput = Stages<BlindStage<Whole>, Narrow, JoinStage<Whole>>;
  using Latency = Stages<BlindStage<Whole>, Wide, JoinStage<Whole>>;
};

template <int Bits>
struct PrivateKernel : PrivateForm<Bits, IntegerUnit> {
  using Fp64 = PrivateForm<Bits, FloatUnit>;
  using In = PrivateInput<Bits>;
  using Out = Power<Bits>;
  using Scratch =
      PrivateScratch<Bits, std::max(PrivateForm<Bits, IntegerUnit>::table_room, Fp64::table_room)>;
};

template <int Bits, class Unit>
struct PublicForm {
  using Throughput = Stages<PublicStage<Spread<Unit, Bits, tuning<Bits, Unit>.modulus_lanes>>>;
};

template <int Bits>
struct PublicKernel : PublicForm<Bits, IntegerUnit> {
  using Fp64 = PublicForm<Bits, FloatUnit>;
  using In = PublicInput<Bits>;
  using Out = Power<Bits>;
  using Scratch = Power<Bits>;
};

}  // namespace gbp::detail::pkcs1
