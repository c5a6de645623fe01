// ML-DSA's parts on the host, against their definitions.

#include <random>
#include <set>

#include "gbp/detail/batch/typed_channel.hpp"
#include "painted_stack.hpp"
#include "sets.hpp"

namespace gbp::test::of_mldsa::parts {
namespace {

using namespace detail;
using namespace fips204;
using Plain = std::array<i32, degree>;

i32 modulo_q(i64 x) { return static_cast<i32>((x % q + q) % q); }

template <class Group>
Plain product_of(Group group, const Plain& a, const Plain& b) {
  auto f = __builtin_bit_cast(Poly<Group>, a);
  auto g = __builtin_bit_cast(Poly<Group>, b);
  ntt(group, f);
  ntt(group, g);
  multiply(group, f, g);
  inverse_ntt(group, f);
  return __builtin_bit_cast(Plain, f);
}

TEST_SUITE("parts") {
  TEST_CASE("a product with a factor keeps its bound at both ends of the range") {
    for (unsigned index = 0; index < degree; ++index) {
      const Factor w = Ring::zeta(index);
      for (i32 inward = 0; inward < 2000; ++inward) {
        for (const i32 x : {INT32_MAX - inward, INT32_MIN + inward}) {
          const i32 product = Ring::multiply(x, w);
          REQUIRE(
              (modulo_q(product) == modulo_q(i64{x} * w.value) && std::abs(product) <= 3 * q / 4));
        }
      }
    }
  }

  TEST_CASE("transforms multiply as the schoolbook does, on 1 lane and on 32") {
    std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    for (int round = 0; round < 12; ++round) {
      std::array<Plain, 2> factors{};
      for (Plain& f : factors) {
        for (i32& x : f) {
          x = round < 8 ? q - 1 : static_cast<i32>(random() % q);
          if (round > 0 && random() % 2 == 0) x = -x;
        }
      }
      Plain expected{};
      for (unsigned i = 0; i < degree * degree; ++i) {
        const unsigned power = i / degree + i % degree;
        const i64 term = i64{factors[0][i / degree]} * factors[1][i % degree];
        i32& sum = expected[power % degree];
        sum = modulo_q(sum + (power < degree ? term : -term));
      }
      for (Plain product : {product_of(LoopGroup<1>{}, factors[0], factors[1]),
                            product_of(LoopGroup<32>{true}, factors[0], factors[1])}) {
        for (i32& x : product) x = canonical(x);
        CHECK(product == expected);
      }
    }
  }

  TEST_CASE_TEMPLATE("high and low parts equal a division, for every residue", P, MlDsa<44>,
                     MlDsa<65>) {
    const auto centred = [](i32 r, i32 modulus) {
      return r % modulus - (r % modulus > modulus / 2 ? modulus : 0);
    };
    std::size_t wrong = 0;
    for (i32 r = 0; r < q; ++r) {
      const i32 x = r % 2 == 0 ? r : r - q;
      const i32 low = centred(r, 2 * P::gamma2);
      const bool wraps = r - low == q - 1;
      const Parts parts = decompose<P>(x);
      const Parts rounded = power2round(x);
      const bool right = parts.high == (wraps ? 0 : (r - low) / (2 * P::gamma2)) &&
                         parts.low == (wraps ? low - 1 : low) && rounded.low == centred(r, 8192) &&
                         rounded.high * 8192 + rounded.low == r;
      wrong += right ? 0 : 1;
    }
    CHECK(wrong == 0);
  }

  TEST_CASE_TEMPLATE("the ball is shuffled as the standard does it", P, MlDsa<44>, MlDsa<87>) {
    std::mt19937_64 random{2};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    // Few values make the same places come up often, and high ones are often thrown away.
    for (const auto& [least, values] : {std::pair{0U, 256U}, {0U, 3U}, {190U, 66U}, {0U, 1U}}) {
      Ball<P, LoopGroup<32>> ball{LoopGroup<32>{}};
      const u64 signs = random();
      Plain c{};
      for (u32 i = degree - P::tau; i < degree;) {
        REQUIRE(!ball.is_done().declassify());
        const auto j = static_cast<u32>(least + random() % values);
        ball.offer(j);
        if (j > i) continue;
        c[i] = c[j];
        c[j] = (signs >> (i++ + P::tau - degree) & 1) != 0 ? -1 : 1;
      }
      for (const u32 j : {0U, 255U}) ball.offer(j);
      CHECK(ball.is_done().declassify());
      CHECK(__builtin_bit_cast(Plain, ball.with_signs(signs)) == c);
    }
  }

  TEST_CASE_TEMPLATE("hints are written as the standard does it, from none to the most", P,
                     MlDsa<44>, MlDsa<65>, MlDsa<87>) {
    std::mt19937 random{3};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    for (u32 ones = 0; ones <= P::omega; ++ones) {
      const u32 range = ones % 2 == 0 ? P::k * degree : 96;
      std::set<u32> places;
      while (places.size() < ones)
        places.insert(P::k * degree - 1 - static_cast<u32>(random() % range));
      HintBits<P> hints{};
      Signature<P> expected{};
      u8* next = expected.data() + P::hints_offset;
      for (const u32 place : places) {
        hints.bytes[place / 8] |= static_cast<u8>(1U << place % 8);
        *next++ = static_cast<u8>(place);
        for (u32 row = place / degree; row < P::k; ++row)
          ++expected[P::hints_offset + P::omega + row];
      }
      Signature<P> written{};
      std::fill(written.begin() + P::hints_offset, written.end(), 0xee);
      hints.write(LoopGroup<32>{}, written);
      CHECK(hints.count() == ones);
      CHECK(written == expected);
      CHECK(GivenHints<P>{written}.are_canonical(LoopGroup<32>{}));
    }
  }

#ifndef GBP_ADDRESS_SANITIZER
  TEST_CASE_TEMPLATE("preparing a key wipes all the stack that it uses", S, Of<44>, Of<65>,
                     Of<87>) {
    const auto& pair = KnownKey<typename S::P>::get().pair;
    CHECK(wipes_all_its_stack([&] {
      CHECK(S::SigningKey::prepare(typename S::Seed{}));
      CHECK(S::SigningKey::prepare(pair.expanded_key));
    }));
  }
#endif

  TEST_CASE("a request that ends leaves none of its randomness") {
    using Request = mldsa::KeyAndMessage<44>;
    Randomness secret{};
    secret.fill(0xa7);
    alignas(Request) std::array<u8, sizeof(Request)> place{};
    std::destroy_at(::new (place.data()) Request{{}, {}, secret});
    asm volatile("" : : "r"(place.data()) : "memory");
    CHECK(std::ranges::search_n(place, 8, 0xa7).empty());
  }

  TEST_CASE("signing with a false key ends, and gives nothing") {
    using K = SignKernel<MlDsa<44>>;
    const auto key = std::make_shared<PreparedKey<MlDsa<44>>>();
    std::mt19937 random{4};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    randomise(random, *key);
    const Extent capacity{1, sizeof *key, 0};
    TypedChannel<K> cpu{std::make_unique<InlineChannel>(CpuBatch::of<K>(capacity)), capacity};
    detail::BatchPacker packer = cpu.packer();
    REQUIRE(cpu.add_item(packer, [&](K::In& in) {
      in.key = packer.input({reinterpret_cast<const u8*>(key.get()), sizeof *key});
      return Status::ok;
    }) == Status::ok);
    cpu.launch(packer.used(), Shape::automatic);
    CHECK(cpu.status(0) == Status::wrong_result);
    CHECK(cpu.outs().front() == K::Out{});
  }
}

}  // namespace
}  // namespace gbp::test::of_mldsa::parts
