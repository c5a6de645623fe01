#include <set>
#include <type_traits>

#include "sets.hpp"

namespace gbp::test::of_mldsa {
namespace {

// A mu is never taken for the text of a message.
static_assert(!std::is_constructible_v<Message, mldsa::Mu>);
static_assert(!std::is_constructible_v<Message, const mldsa::Mu&, Text>);
static_assert(std::is_constructible_v<Message, const Text&, Text>);

// SHAKE256(tr || encoded), a byte at a time.
mldsa::Mu plain_mu(std::span<const std::uint8_t> public_key, const Text& encoded) {
  const auto shake = [](Text input) {
    input.push_back(0x1f);
    input.resize((input.size() + 135) / 136 * 136);
    input.back() ^= 0x80;
    detail::keccak::Whole state{};
    for (std::size_t i = 0; i < input.size(); ++i) {
      state[i % 136 / 8] ^= std::uint64_t{input[i]} << i % 8 * 8;
      if (i % 136 == 135) detail::keccak::permute(state);
    }
    return detail::load_word<mldsa::Mu>(state.data());
  };
  const mldsa::Mu hash = shake({public_key.begin(), public_key.end()});
  Text input{hash.begin(), hash.end()};
  input.insert(input.end(), encoded.begin(), encoded.end());
  return shake(input);
}

template <class S>
mldsa::Claim<S::number> true_claim(UnderTest& test) {
  const auto key = S::random_key(test);
  const Message message{random_text(test, 130)};
  const auto made = test.run<typename S::Sign>({{key, message, mldsa::deterministic}});
  return {key.public_key(), made.responses.front(), message};
}

TEST_SUITE("operations") {
  TEST_CASE_TEMPLATE("fresh keys and hedged signatures are distinct, and verify", S, Of<44>, Of<65>,
                     Of<87>) {
    UnderTest test;
    const auto pairs =
        test.run<typename S::Keygen>(std::vector<Nothing>(3), {.max_batch = 2}).responses;
    typename S::Requests requests;
    for (const auto& pair : pairs) {
      const auto key = *S::SigningKey::prepare(pair.private_key);
      CHECK(key.public_key() == pair.public_key);
      requests.insert(requests.end(), 3, {key, {}});
    }
    const auto signatures = test.run<typename S::Sign>(requests, {.max_batch = 5}).responses;

    typename S::Claims claims;
    std::set<Text> seen;
    for (std::size_t i = 0; i < signatures.size(); ++i) {
      claims.push_back({pairs[i / 3].public_key, signatures[i], {}});
      seen.emplace(signatures[i].begin(), signatures[i].end());
      seen.emplace(pairs[i / 3].private_key.begin(), pairs[i / 3].private_key.end());
    }
    CHECK(seen.size() == signatures.size() + pairs.size());
    CHECK(test.run_both<typename S::Verify>(claims).overall == Status::ok);
  }

  TEST_CASE("claims that share a key share its matrix, and no guess at that changes a verdict") {
    using S = Of<44>;
    using K = S::Verify::Kernel;
    UnderTest test;
    const std::array true_ones{true_claim<S>(test), true_claim<S>(test)};
    S::Claims claims;
    std::vector<Status> expected;
    for (std::size_t i = 0; i < 12; ++i) {
      claims.push_back(true_ones.at(i % 3 % 2));
      if (i % 4 == 0) claims.back().signature[0] ^= 1;
      if (i == 7) claims.back().public_key[31] ^= 1;  // the same fingerprint, and another seed
      expected.push_back(i % 4 == 0 || i == 7 ? Status::bad_signature : Status::ok);
    }
    CHECK(test.run_both<S::Verify>(claims).statuses == expected);

    std::vector<K::In> in(claims.size());
    std::vector<std::uint8_t> arena(4096);
    detail::BatchPacker packer{{.input_arena = arena.data()}, {12, 4096}};
    for (std::size_t i = 0; i < in.size(); ++i) {
      REQUIRE(packer.add_item([&] { return S::Verify::pack(claims[i], in[i], packer); }) ==
              Status::ok);
      CHECK(in[i].same_key_distance == (i % 3 == 1 ? i - 1 : i));
    }
    for (const std::uint32_t guess : {1U, 2U, 3U, 11U, ~0U}) {
      for (K::In& one : in) one.same_key_distance = test.random() % 4 == 0 ? 0 : guess;
      std::vector<Nothing> out(in.size());
      std::vector<Status> statuses(in.size());
      std::vector<K::Scratch> scratch(in.size());
      detail::run_on_cpu<K>({12, in.data(), out.data(), statuses.data(), scratch.data(), nullptr,
                             arena.data(), nullptr, 4096},
                            0, 12, Shape::throughput, {});
      CHECK(statuses == expected);
    }
  }

  TEST_CASE("the three forms of a message agree, on the device and beyond its limit") {
    using S = Of<44>;
    UnderTest test;
    const auto key = S::random_key(test);
    constexpr std::size_t limit = mldsa::longest_hashed_on_device;
    const std::vector<std::pair<std::size_t, std::size_t>> sizes{
        {0, 0},  {0, 1},  {1, 0},     {5, 0},       {6, 0},         {0, 6},
        {3, 7},  {69, 0}, {70, 0},    {71, 0},      {0, 255},       {64, 255},
        {9, 61}, {7, 14}, {limit, 0}, {limit, 255}, {limit + 1, 3}, {100'000, 255}};
    S::Requests requests;
    for (const auto& [size, context_size] : sizes) {
      const Text text = random_text(test, size);
      const Text context = random_text(test, context_size);
      Text encoded{0, static_cast<std::uint8_t>(context_size)};
      encoded.insert(encoded.end(), context.begin(), context.end());
      encoded.insert(encoded.end(), text.begin(), text.end());
      for (const Message& message : {Message::from_mu(plain_mu(key.public_key(), encoded)),
                                     Message::encoded(encoded), Message{text, context}}) {
        requests.push_back({key, message, mldsa::deterministic});
      }
    }
    const auto signatures = test.run<S::Sign>(requests).responses;
    S::Claims claims;
    for (std::size_t i = 0; i < requests.size(); ++i) {
      CAPTURE(i);
      CHECK(signatures[i] == signatures[i / 3 * 3]);
      claims.push_back({key.public_key(), signatures[i], requests[i].message});
    }
    CHECK(test.run_both<S::Verify>(claims).overall == Status::ok);
  }

  TEST_CASE("a missing key or a long context fails alone") {
    using S = Of<44>;
    UnderTest test;
    const auto key = S::random_key(test);
    const Message overlong{Text{1}, Text(256)};
    const auto made = test.run<S::Sign>({{{}, {}}, {key, overlong}, {key, {}}});
    const std::vector expected{Status::invalid_input, Status::invalid_input, Status::ok};
    CHECK(made.statuses == expected);
    CHECK(S::SigningKey{}.public_key() == S::PublicKey{});

    const S::Signature& signature = made.responses.back();
    CHECK(test.run<S::Verify>({{key.public_key(), signature, overlong},
                               {key.public_key(), signature, {Text{}, Text{0}}},
                               {key.public_key(), signature, {}}})
              .statuses == std::vector{Status::invalid_input, Status::bad_signature, Status::ok});
  }

  TEST_CASE("a message over the limit is refused before it is queued") {
    using S = Of<44>;
    UnderTest test;
    const Message over{Text(longest_message + 1)};
    UnderTest::For<S::Sign> sign{test.backend};
    UnderTest::For<S::Verify> verify{test.backend};
    CHECK(sign.submit({S::random_key(test), over}, [](auto) {}).status() == Status::too_large);
    CHECK(verify.submit({{}, {}, over}, [](auto) {}).status() == Status::too_large);
    CHECK(verify.health() == Status::pending);
    CHECK(verify.call({{}, {}, Text(longest_message)}).status() == Status::bad_signature);
  }

  TEST_CASE("a batch carries a key once, and more keys than fit take more batches") {
    using S = Of<44>;
    UnderTest test;
    const std::array keys{S::random_key(test), S::random_key(test), S::random_key(test)};
    S::Requests requests;
    for (std::size_t i = 0; i < 9; ++i) requests.push_back({keys[i % 3], {}, mldsa::deterministic});
    constexpr std::uint32_t one_key = sizeof(fips204::PreparedKey<S::P>);
    const auto cramped = test.run<S::Sign>(requests, {.arena_bytes = 2 * one_key});
    CHECK(cramped.overall == Status::ok);
    CHECK(cramped.responses == test.run<S::Sign>(requests).responses);

    Text arena(std::size_t{3} * one_key);
    detail::BatchPacker packer{{.input_arena = arena.data()}, {9, 3 * one_key}};
    for (const auto& request : requests) {
      S::Sign::Kernel::In in{};
      CHECK(packer.add_item([&] { return S::Sign::pack(request, in, packer); }) == Status::ok);
    }
  }

  TEST_CASE_TEMPLATE("an expanded key is refused if any part of it is changed", S, Of<44>, Of<65>,
                     Of<87>) {
    using Parts = fips204::KeyParts<typename S::P>;
    UnderTest test;
    const auto seeds = test.random_records<typename S::Seed>(1);
    const auto [key, public_key] = test.run<typename S::KeygenFromSeed>(seeds).responses.front();
    CHECK(S::SigningKey::prepare(key)->public_key() == public_key);
    for (const std::size_t at : {offsetof(Parts, rho), offsetof(Parts, hash), offsetof(Parts, s),
                                 offsetof(Parts, t0) - 1, offsetof(Parts, t0), key.size() - 1}) {
      auto changed = key;
      changed[at] ^= 1;
      CHECK(S::SigningKey::prepare(changed).status() == Status::invalid_input);
    }

    // A secret that is out of range, in a key that agrees with it.
    auto wide = key;
    constexpr unsigned field = (1 << S::P::s_bits) - 1;
    std::uint8_t& byte = wide[offsetof(Parts, s)];
    byte = static_cast<std::uint8_t>((byte & ~field) | (2 * S::P::eta + 1));
    const auto work = std::make_unique<fips204::Preparation<typename S::P>>();
    work->run(wide, *std::make_unique<fips204::PreparedKey<typename S::P>>());
    wide = detail::load_word<typename S::ExpandedKey>(&work->key().parts);
    CHECK(S::SigningKey::prepare(wide).status() == Status::invalid_input);
  }

  TEST_CASE_TEMPLATE("the same hints in another encoding are refused", S, Of<44>, Of<65>, Of<87>) {
    using P = typename S::P;
    UnderTest test;
    auto claim = true_claim<S>(test);
    const auto hints_of = [](auto& one) {
      return std::span{one.signature}.subspan(P::hints_offset);
    };
    while (hints_of(claim)[P::omega] < 2 || hints_of(claim).back() == P::omega) {
      claim = true_claim<S>(test);
    }
    typename S::Claims claims(6, claim);
    std::swap(hints_of(claims[1])[0], hints_of(claims[1])[1]);
    hints_of(claims[2])[P::omega - 1] = 1;
    std::shift_right(hints_of(claims[3]).begin(), hints_of(claims[3]).begin() + P::omega, 1);
    for (std::uint8_t& end : hints_of(claims[3]).last(P::k)) ++end;  // the first comes twice
    hints_of(claims[4]).back() = 255;
    hints_of(claims[5])[P::omega + 1] = 0;

    std::vector expected(claims.size(), Status::bad_signature);
    expected.front() = Status::ok;
    CHECK(test.run_both<typename S::Verify>(claims).statuses == expected);
  }

  // With t1 = 0 and a matrix that is known, anyone can sign with any z.
  TEST_CASE_TEMPLATE("z may come up to its bound, and not reach it", S, Of<44>, Of<65>, Of<87>) {
    using namespace fips204;
    using P = typename S::P;
    const detail::LoopGroup<1> alone;
    const typename S::PublicKey key{};
    const auto matrix = std::make_unique<Matrix<P>>();
    for (unsigned i = 0; i < P::k * P::l; ++i) sample_matrix_vartime<P>(*matrix, key.data(), i);

    constexpr detail::i32 bound = P::gamma1 - P::beta;
    typename S::Claims claims;
    for (const detail::i32 extreme : {bound - 1, 1 - bound, bound, -bound}) {
      auto& signature =
          claims.emplace_back(key, typename S::Signature{}, Message::from_mu({})).signature;
      fips204::Vector<P> z{};
      transform_into(alone, z, [&](unsigned j) {
        Poly<detail::LoopGroup<1>> f{};
        f[0].back() = j == P::l - 1 ? extreme : 0;
        write_signed<P::z_bits, P::gamma1>(alone, z_of<P>(signature, j), f);
        return f;
      });
      decltype(VerifyScratch<P>::w1) w1{};
      for (unsigned i = 0; i < P::k; ++i) {
        auto w = dot(alone, (*matrix)[i], z);
        inverse_ntt(alone, w);
        encode<P::w1_bits>(alone, element<P::w1_bits>(w1, i), w,
                           [](detail::i32 x) { return decompose<P>(x).high; });
      }
      detail::fips202::hash<H>(alone, {signature.data(), P::z_offset}, Mu{}, w1);
    }
    CHECK(UnderTest{}.run_both<typename S::Verify>(claims).statuses ==
          std::vector{Status::ok, Status::ok, Status::bad_signature, Status::bad_signature});
  }
}

}  // namespace
}  // namespace gbp::test::of_mldsa
