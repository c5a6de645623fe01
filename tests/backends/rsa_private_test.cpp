// The RSA primitives and their keys.

#include <set>

#include "gbp/detail/batch/typed_channel.hpp"
#include "gbp/detail/os/descriptor.hpp"
#include "rsa_cases.hpp"
#include "under_test.hpp"

namespace gbp::test {
namespace {
namespace of_rsa_private {

using namespace rsa;
using Numbers = support::RsaNumbers;
using Key2048 = detail::pkcs1::PrivateKey<2048>;

TEST_CASE_FIXTURE(UnderTest, "RSA: NIST's private operations" * doctest::test_suite("vectors")) {
  for_each_rsa_size([&]<int Bits>() {
    const auto vectors = rsa_vectors<Bits>("rsa_private_raw.txt");
    std::vector<typename Private<Bits>::Request> requests;
    requests.reserve(vectors.size());
    for (const Vector& v : vectors) {
      requests.push_back({signing_key_of<Bits>(v), v.bytes<Block<Bits>>("in")});
    }
    const auto answers = on_card ? run_both<Private<Bits>>(requests) : run<Private<Bits>>(requests);
    for (std::size_t i = 0; i < vectors.size(); ++i) {
      CAPTURE(vectors[i].fields.at("id"));
      CHECK(answers.statuses[i] == (vectors[i].is_valid() ? Status::ok : Status::invalid_input));
      CHECK(answers.responses[i] == to_block<Bits>(vectors[i].bytes("out")));
    }
  });
}

// Random numbers below n, and first those that have a factor in common with it or lie at an end.
template <int Bits>
Block<Bits> case_for(const Numbers& numbers, std::size_t index, std::mt19937& random) {
  Block<Bits> block{};
  switch (index) {
    case 0: return to_block<Bits>(numbers.p);
    case 1: return to_block<Bits>(numbers.q);
    case 2:
      block = to_block<Bits>(numbers.n);
      --block.back();
      return block;
    case 3: block.back() = 1; return block;
    case 4: return block;
    default:
      randomise(random, block);
      block.front() %= numbers.n.front();
      return block;
  }
}

TEST_CASE_FIXTURE(UnderTest, "RSA: both primitives, with many keys in a batch, against OpenSSL") {
  for_each_rsa_size([&]<int Bits>() {
    const auto keys = varied_rsa_keys<Bits>(on_card ? 8 : 3, random);
    const std::size_t count =
        random_cases() / (on_card || Bits == 2048 ? 10 : 25) / rsa_thinning + 1;
    std::vector<typename Private<Bits>::Request> inputs;
    std::vector<typename Public<Bits>::Request> the_same;
    for (std::size_t i = 0; i < count; ++i) {
      const auto& key = keys[i % keys.size()];
      inputs.push_back({key.signing, case_for<Bits>(key.numbers, i % 997, random)});
      the_same.push_back({key.verifying, inputs.back().block});
    }
    const auto roots = run_both<Private<Bits>>(inputs);
    const auto powers = run<Public<Bits>>(the_same);
    CHECK(roots.overall == Status::ok);
    CHECK(powers.overall == Status::ok);
    CHECK(disagreements(count, [&](const auto&, std::size_t i) {
            const Numbers& numbers = keys[i % keys.size()].numbers;
            const auto& x = inputs[i].block;
            return std::ranges::equal(support::raise_to_e(numbers, roots.responses[i]), x) &&
                   std::ranges::equal(support::raise_to_e(numbers, x), powers.responses[i]);
          }) == 0);
  });
}

#ifdef GBP_WITH_CUDA
// Has a Hopper card run the form that other cards do.
struct WithoutWarpgroups : detail::CudaRuntime {
  static detail::Outcome start(int device, DeviceInfo& info) {
    const detail::Outcome started = CudaRuntime::start(device, info);
    info.warpgroups = false;
    return started;
  }
};

TEST_CASE_FIXTURE(UnderTest, "RSA: the forms for Hopper and for other cards agree" *
                                 doctest::skip(environment("GBP_TEST_BACKEND", "") != "cuda")) {
  if (!Cuda{}.start()->warpgroups) {
    MESSAGE("skipped: this card or this build has only one form");
    return;
  }
  Gpu<WithoutWarpgroups> other_card;
  for_each_rsa_size([&]<int Bits>() {
    const auto keys = varied_rsa_keys<Bits>(8, random);
    std::vector<typename Private<Bits>::Request> inputs;
    for (std::size_t i = 0; i < 1001; ++i) {
      const auto& key = keys[i % keys.size()];
      inputs.push_back({key.signing, case_for<Bits>(key.numbers, i, random)});
    }
    const Options options{.shape = Shape::throughput};
    Dispatcher<Private<Bits>, decltype(other_card)> dispatcher{other_card, options};
    const auto roots = run_all(dispatcher, inputs);
    CHECK(roots.overall == Status::ok);
    CHECK(roots.responses == run<Private<Bits>>(inputs, options).responses);
  });
}
#endif

TEST_CASE_FIXTURE(UnderTest, "RSA: a block that is not below n, or a missing key, fails alone") {
  const RsaKey<2048> key{support::seeded_rsa_numbers(2048)};
  const auto n = to_block<2048>(key.numbers.n);
  Block<2048> highest{};
  highest.fill(0xff);
  const std::vector expected{Status::invalid_input, Status::ok, Status::invalid_input,
                             Status::invalid_input};
  const auto roots = run<Private<2048>>(
      {{key.signing, n}, {key.signing, {{1}}}, {key.signing, highest}, {{}, {{1}}}});
  CHECK(roots.statuses == expected);
  const auto powers = run<Public<2048>>({{key.verifying, n},
                                         {key.signing.verifying_key(), roots.responses[1]},
                                         {key.verifying, highest},
                                         {SigningKey<2048>{}.verifying_key(), {{1}}}});
  CHECK(powers.statuses == expected);
  CHECK(powers.responses[1] == Block<2048>{{1}});
}

TEST_CASE_FIXTURE(UnderTest, "RSA: a fault in any part of the work is caught, and nothing leaves") {
  using K = Private<2048>::Kernel;
  const detail::pkcs1::KnownCase<2048> known;
  std::vector<Key2048> keys(13, known.key);  // every other one stays sound
  flip_a_bit(random, std::span{keys[1].halves[0].exponent});
  flip_a_bit(random, std::span{keys[3].halves[1].exponent});
  flip_a_bit(random, std::span{keys[5].halves[0].prime.value});
  flip_a_bit(random, std::span{keys[7].halves[1].prime.power});
  const std::span only_p{keys[9].only_p};
  flip_a_bit(random, only_p.first(on_multibuffer ? 32 : only_p.size()));
  flip_a_bit(random, std::span{keys[11].public_key.n.power});
  if (rsa_thinning != 1) keys.resize(3);

  const Extent capacity{16, 16 * sizeof(Key2048)};
  detail::TypedChannel<K> channel{std::move(*backend.open<K>({capacity})), capacity};
  for (const Shape shape : both_shapes) {
    detail::BatchPacker packer = channel.packer();
    for (const Key2048& key : keys) {
      channel.add_item(packer, [&](K::In& in) {
        in = {known.power, {}, packer.input(detail::pkcs1::bytes_of(key))};
        packer.draw(in.blinding);
        return Status::ok;
      });
    }
    channel.launch(packer.used(), shape);
    REQUIRE(eventually([&] { return channel.poll() == Status::ok; }));
    REQUIRE(channel.outs().size() == keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i) {
      CAPTURE(i);
      // crypto_mb makes the primes' constants for reduction anew, and OpenSSL the modulus's too.
      const bool is_sound = i % 2 == 0 || (on_multibuffer && i == 7) ||
                            (backend_name == "openssl" && (i == 7 || i == 11));
      CHECK(channel.status(i) == (is_sound ? Status::ok : Status::wrong_result));
      CHECK(channel.outs()[i].value == (is_sound ? known.root : detail::Natural<2048>{}));
    }
    channel.wipe();
  }
}

TEST_CASE("RSA: a key whose prime is false is prepared, and then fails its check") {
  Numbers sound = support::seeded_rsa_numbers(2048);
  sound.q.back() ^= 2;
  const RsaKey<2048> key{support::rsa_numbers(sound.p, sound.q).value()};
  FakeMachine machine;
  Dispatcher<Private<2048>, FakeGpu> dispatcher{machine.gpu};
  CHECK(dispatcher.call({key.signing, {{1}}}).status() == Status::wrong_result);
  // A self-test follows, to tell a bad key from a bad card, and uses the same memory for a while.
  CHECK(eventually(
      [&] { return machine.card.memory_is_zero(sizeof(Private<2048>::Kernel::Table)); }));
}

// Stands in for the exponentiation, and shows the first digit of what it would have raised.
struct Spy : detail::FixedWindows<detail::LaneLayout<1024, 4>, 4> {
  static inline detail::i64 seen = 0;
  static void raise(auto modulus, Table& table, const auto& /*exponent*/) {
    seen = table[1].read(modulus.group())[0][0];
  }
};

struct SpiedKernel {
  using In = Private<2048>::Kernel::In;
  using Out = Private<2048>::Kernel::Out;
  using Scratch = Private<2048>::Kernel::Scratch;
  using Throughput = Stages<detail::pkcs1::PrivateStage<detail::pkcs1::Whole<2048>, Spy>>;
};

TEST_CASE("RSA: the primes meet another number at each use, in a batch, a later one or a child") {
  const Private<2048>::Request request{RsaKey<2048>{support::seeded_rsa_numbers(2048)}.signing,
                                       {{1}}};
  const auto bases_of_a_batch = [&] {
    const Extent capacity{2, sizeof(Key2048) + Slice::alignment};  // room for the key just once
    const auto batch = detail::CpuBatch::of<SpiedKernel>(capacity);
    detail::BatchPacker packer{batch.staging(), capacity};
    std::array<detail::i64, 2> bases{};
    for (std::uint32_t i = 0; i < bases.size(); ++i) {
      auto& in = static_cast<SpiedKernel::In*>(batch.staging().in)[i];
      if (packer.add_item([&] { return Private<2048>::pack(request, in, packer); }) == Status::ok) {
        batch.run(i, i + 1, Shape::throughput, {});
        bases[i] = Spy::seen;
      }
    }
    return bases;
  };

  std::array<int, 2> ends{};
  REQUIRE(::pipe(ends.data()) == 0);
  const std::array pipe{detail::Descriptor{ends[0]}, detail::Descriptor{ends[1]}};
  std::array<std::array<detail::i64, 2>, 3> bases{bases_of_a_batch()};
  CHECK(in_child([&] {
          return ::write(pipe[1].get(), bases_of_a_batch().data(), sizeof bases[1]) > 0;
        }) == 0);
  CHECK(::read(pipe[0].get(), bases[1].data(), sizeof bases[1]) == sizeof bases[1]);
  bases[2] = bases_of_a_batch();
  std::set<detail::i64> distinct{0};
  for (const auto& pair : bases) distinct.insert(pair.begin(), pair.end());
  CHECK(distinct.size() == 7);
}

// As on a card, where another item in the wave has a longer exponent with other bits set.
struct WithNeighbour : detail::LoopGroup<8> {
  int* votes = nullptr;
  [[nodiscard]] bool any_in_wave(bool vote) const { return (*votes)-- > 0 || vote; }
};

TEST_CASE("RSA: the work that is done for a neighbour's exponent changes nothing") {
  using K = Public<2048>::Kernel;
  const detail::pkcs1::KnownCase<2048> known;
  const K::In in{known.root, {0, sizeof known.key.public_key}};
  K::Out out{};
  K::Scratch scratch{};
  const detail::Batch batch{.in = &in,
                            .out = &out,
                            .scratch = &scratch,
                            .input_arena = detail::pkcs1::bytes_of(known.key.public_key).data()};
  int votes = 140;  // two for each bit
  WithNeighbour group;
  group.votes = &votes;
  CHECK(K::Stage::run(group, Item<K>{batch, 0}) == Status::ok);
  CHECK(votes < 0);
  CHECK(out.value == known.power);
}

TEST_CASE("RSA: keys that gbp cannot use are refused") {
  const Numbers sound = support::seeded_rsa_numbers(2048);
  const auto status_of = [](const Numbers& numbers) {
    return SigningKey<2048>::prepare(numbers.private_numbers()).status();
  };
  CHECK(status_of(sound) == Status::ok);
  CHECK(SigningKey<3072>::prepare(sound.private_numbers()).status() == Status::invalid_input);
  CHECK(status_of(support::seeded_rsa_numbers(3072)) == Status::invalid_input);
  CHECK(status_of(*support::rsa_numbers(support::seeded_prime(1016, 0),
                                        support::seeded_prime(1032, 0))) == Status::invalid_input);

  for (const auto part : {&Numbers::n, &Numbers::e, &Numbers::p, &Numbers::q, &Numbers::dp,
                          &Numbers::dq, &Numbers::qinv}) {
    const auto status_after = [&](auto change) {
      Numbers numbers = sound;
      change(numbers.*part);
      return status_of(numbers);
    };
    CHECK(status_after([](auto& x) { x.insert(x.begin(), 600, 0); }) == Status::ok);
    CHECK(status_after([](auto& x) { x.clear(); }) == Status::invalid_input);
    CHECK(status_after([](auto& x) { x.back() ^= 1; }) == Status::invalid_input);
    CHECK(status_after([](auto& x) { x.back() ^= 2; }) == Status::invalid_input);
    CHECK(status_after([](auto& x) { x.front() ^= 0x40; }) == Status::invalid_input);
    CHECK(status_after([](auto& x) {
            x.insert(x.begin(), 600, 0);
            x.front() = 1;
          }) == Status::invalid_input);
  }

  const auto status_with = [&](const std::vector<std::uint8_t>& e) {
    return VerifyingKey<2048>::prepare({sound.n, e}).status();
  };
  CHECK(status_with({3}) == Status::ok);
  CHECK(status_with({1}) == Status::invalid_input);
  CHECK(status_with({4}) == Status::invalid_input);
  CHECK(status_with(sound.n) == Status::invalid_input);
}

}  // namespace of_rsa_private
}  // namespace
}  // namespace gbp::test
