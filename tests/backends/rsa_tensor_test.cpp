// RSA's arithmetic for tensor cores, run on the host. A card runs it in all the other RSA tests.

#include <openssl/bn.h>

#include <cmath>
#include <cstdlib>
#include <memory>

#include "gbp/detail/batch/built_table.hpp"
#include "host_block.hpp"
#include "rsa_cases.hpp"
#include "under_test.hpp"

namespace gbp::test {
namespace {
namespace of_rsa_tensor {

using Big = support::Handle<BIGNUM, BN_free>;
using detail::i64;

template <std::size_t N>
Big to_big(const std::array<u32, N>& words) {
  return Big{BN_lebin2bn(reinterpret_cast<const unsigned char*>(words.data()), 4 * N, nullptr)};
}

bool is_zero(const auto& objects) {
  return std::ranges::count(std::as_bytes(std::span{objects}), std::byte{}) ==
         std::ssize(std::as_bytes(std::span{objects}));
}

// One block and a bit, so that the second has lanes with no item. Each key differs from its
// neighbours, and one is faulty.
template <int Bits, class Stage>
void check_stage(std::mt19937& random, std::uint32_t count) {
  using Op = rsa::Private<Bits>;
  using K = typename Op::Kernel;
  const auto keys = varied_rsa_keys<Bits>(2, random);
  std::vector<typename Op::Request> requests(count);
  std::vector<typename K::In> in(count);
  std::vector<std::uint8_t> arena(std::size_t{1} << 16);
  detail::BatchPacker packer{{.input_arena = arena.data()}, {count, 1U << 16}};
  constexpr std::uint32_t faulty = 1;
  for (std::uint32_t i = 0; i < count; ++i) {
    const auto& key = keys[i % keys.size()];
    requests[i].key = key.signing;
    randomise(random, requests[i].block);
    requests[i].block.front() %= key.numbers.n.front();
    if (i == 2) requests[i].block = to_block<Bits>(key.numbers.p);
    REQUIRE(packer.add_item([&] { return Op::pack(requests[i], in[i], packer); }) == Status::ok);
    if (i != faulty) continue;
    auto spoilt = *detail::KeyAccess::prepared(key.signing);
    flip_a_bit(random, std::span{spoilt.halves[1].exponent});
    in[i].key = packer.input(detail::pkcs1::bytes_of(spoilt));
  }

  std::vector<typename K::Out> out(count, {{1}});
  std::vector<Status> statuses(count);
  std::vector<typename K::Scratch> scratch(count);
  const detail::Batch batch{count,          in.data(),
                            out.data(),     statuses.data(),
                            scratch.data(), &detail::built_table<typename K::Table>(),
                            arena.data()};
  for (std::uint32_t first = 0; first < count; first += Stage::items) {
    const auto shared = std::make_unique<typename Stage::Shared>();
    HostBlock::run(Stage::waves,
                   [&](HostBlock block) { Stage::template run<K>(block, *shared, batch, first); });
    CHECK(is_zero(std::span{shared.get(), 1}));
  }

  CHECK(is_zero(scratch));
  CHECK(is_zero(out[faulty].value));
  for (std::uint32_t i = 0; i < count; ++i) {
    CAPTURE(i);
    CHECK(statuses[i] == (i == faulty ? Status::wrong_result : Status::ok));
    const auto root = detail::pkcs1::reversed<rsa::Block<Bits>>(out[i]);
    const auto power = support::raise_to_e(keys[i % keys.size()].numbers, root);
    CHECK(std::ranges::equal(power, requests[i].block) == (i != faulty));
  }
}

TEST_CASE("tensor RSA: both shapes against OpenSSL, with no trace left" *
          doctest::test_suite("tensor") * doctest::skip(rsa_thinning != 1)) {
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose
  for_each_rsa_size([&]<int Bits>() {
    using Both = detail::pkcs1::TensorStages<Bits>;
    check_stage<Bits, typename Both::Throughput>(random, Bits == 2048 ? 17 : 11);
    check_stage<Bits, typename Both::Latency>(random, Bits == 2048 ? 5 : 3);
    if constexpr (detail::HasWarpgroupForm<detail::pkcs1::PrivateKernel<Bits>>) {
      check_stage<Bits, typename Both::OnWarpgroups>(random, Bits == 2048 ? 35 : 19);
    }
  });
}

// Blinding keeps the test above from choosing what is raised.
template <class Power>
void check_awkward_powers(std::mt19937& random) {
  using Method = typename Power::Method;
  constexpr int bits = Method::bits;
  const auto awkward = [&] {
    detail::Natural<bits> number{};
    const u32 usual = std::array{0U, ~0U}[random() % 2];
    const auto rarity = 1U << random() % 5;
    for (u32& word : number) word = random() % rarity == 0 ? static_cast<u32>(random()) : usual;
    return number;
  };
  const support::Handle<BN_CTX, BN_CTX_free> scratch{BN_CTX_new()};
  const Big radix = to_big(detail::built_table<detail::RnsBases<bits>>().a);
  const auto set_in_form = [&](detail::Natural<bits>& words, const BIGNUM* x, const Big& m) {
    const Big product{BN_new()};
    REQUIRE(BN_mod_mul(product.get(), x, radix.get(), m.get(), scratch.get()) == 1);
    BN_bn2lebinpad(product.get(), reinterpret_cast<unsigned char*>(words.data()), sizeof words);
  };

  std::vector<TwoTasks<Method>> items(Power::items);
  std::vector<Big> expected;
  for (std::size_t i = 0; i < 2 * items.size(); ++i) {
    auto& task = items[i / 2][i % 2];
    task.modulus = awkward();
    task.modulus.front() |= 1;
    task.modulus.back() |= 1U << 31;
    std::ranges::copy(awkward(), task.exponent.begin());
    const Big m = to_big(task.modulus);
    const Big base = to_big(awkward());
    set_in_form(task.base, base.get(), m);
    set_in_form(task.one, BN_value_one(), m);
    REQUIRE(BN_mod_exp(expected.emplace_back(BN_new()).get(), base.get(),
                       to_big(task.exponent).get(), m.get(), scratch.get()) == 1);
  }
  raise_on_host<Power>(items);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const auto& task = items[i / 2][i % 2];
    const Big found = to_big(task.result);
    REQUIRE(BN_nnmod(found.get(), found.get(), to_big(task.modulus).get(), scratch.get()) == 1);
    CHECK(BN_cmp(found.get(), expected[i].get()) == 0);
  }
}

TEST_CASE("tensor RSA: powers of awkward numbers, at a short length" *
          doctest::test_suite("tensor")) {
  std::mt19937 random{2};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose
  for (std::size_t round = 0; round < 16 / rsa_thinning; ++round) {
    using namespace detail;
    check_awkward_powers<RnsPower<RnsWindows<256>, RnsGeometry<2, 2, 1, 0, 2>>>(random);
    check_awkward_powers<RnsPower<RnsSquaresBesideProducts<256>, RnsGeometry<1, 1, 2, 1, 1>>>(
        random);
    if (round % 4 != 0) continue;  // these have several times as many items
    check_awkward_powers<RnsWarpgroupPower<RnsWindows<256, 2, 2>, 1>>(random);
    check_awkward_powers<RnsWarpgroupPower<RnsWindows<384, 2, 2>, 2>>(random);
  }
}

// No test can reach the extremes of the sums, so they are worked out from the constants.
TEST_CASE("tensor RSA: no residues overflow a sum, or round to a wrong multiple of B" *
          doctest::test_suite("tensor")) {
  for_each_rsa_size([&]<int Bits>() {
    using Bases = detail::RnsBases<Bits / 2>;
    const auto& bases = detail::built_table<Bases>();
    CHECK(BN_num_bits(to_big(bases.a).get()) > Bits / 2 + 20);

    // Calls visit(weight, residue, byte) for the two columns that a quad and the next one hold.
    const auto for_each_weight = [](std::size_t residues, std::size_t quad, auto word_of,
                                    auto visit) {
      for (std::size_t i = 0; i < residues; ++i) {
        for (std::size_t byte = 0; byte < 4; ++byte) {
          const auto digit = [&](std::size_t in_quad) {
            return static_cast<std::int8_t>(word_of(i / 4, 4 * in_quad + i % 4) >> 8 * byte);
          };
          visit(digit(quad) + i64{256} * digit(quad + 1), i, byte);
        }
      }
    };
    const auto largest_sum = [&](std::size_t quad, auto word_of) {
      std::array<i64, 2> by_sign{};
      for_each_weight(8 * Bases::slices, quad, word_of, [&](i64 weight, std::size_t, std::size_t) {
        by_sign.at(weight < 0 ? 1 : 0) += 255 * std::abs(weight);
      });
      return std::ranges::max(by_sign);
    };
    const auto fraction_word = [&](std::size_t group, std::size_t lane) {
      return bases.matrix_into[detail::base_a][0].fractions[group / 4][lane].words[group % 4];
    };

    std::array<double, 2> error_by_sign{};
    for_each_weight(
        Bases::size, 0, fraction_word, [&](i64 fraction, std::size_t i, std::size_t byte) {
          const auto& constants = bases.primes[detail::base_b][i];
          const detail::SmallPrime m = constants.step.prime;
          const i64 weight = (i64{m.reduce(constants.to_share)} << 8 * byte) % m.value;
          const double error = std::remainder(
              static_cast<double>(fraction) / 65536 - static_cast<double>(weight) / m.value, 1.0);
          error_by_sign.at(error < 0 ? 1 : 0) += 255 * std::abs(error);
        });
    CHECK(std::ranges::max(error_by_sign) < 0.4);

    const i64 most_wraps = largest_sum(0, fraction_word) / 65536 + 1;
    CHECK(most_wraps < 0x8000);
    for (const auto base : {detail::base_a, detail::base_b}) {
      for (std::size_t j = 0; j < Bases::size; ++j) {
        const auto& prime = bases.primes[base][j].step;
        const auto half = [&](std::size_t first_word) {
          return largest_sum(j % 4 * 2, [&](std::size_t group, std::size_t lane) {
            const auto& weights = bases.matrix_into[base][j / 4].weights;
            return weights[group / 2][lane].words[first_word + group % 2];
          });
        };
        CHECK(half(0) + most_wraps * std::abs(prime.wrap_low) < i64{1} << 31);
        CHECK(half(2) + most_wraps * std::abs(prime.wrap_high) < prime.prime.value * 0.4);
      }
    }
  });
}

}  // namespace of_rsa_tensor
}  // namespace
}  // namespace gbp::test
