// The built-in operations' device-span calls against their ordinary ones, on the card that
// GBP_TEST_BACKEND names: fake, cuda or hip.

#include <algorithm>
#include <cstring>
#include <functional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "card_user.hpp"
#include "fake_runtime.hpp"
#include "operations.hpp"
#include "optional_backends.hpp"
#include "registry/host_kernels.hpp"
#include "support/rsa.hpp"

namespace gbp::test {
namespace {
namespace of_device_data {

using Octets = std::vector<std::uint8_t>;

// Without the padding at its end.
template <class T>
Octets octets_of(const T& record) {
  const auto* const first = reinterpret_cast<const std::uint8_t*>(&record);
  if constexpr (requires { record.size(); }) {
    return {first, first + record.size()};
  } else {
    return {first, first + (std::is_empty_v<T> ? 0 : sizeof(T))};
  }
}

template <class T>
std::size_t distinct(const std::vector<T>& records, auto part_of) {
  std::set<Octets> seen;
  for (const T& record : records) seen.insert(octets_of(std::invoke(part_of, record)));
  return seen.size();
}

template <detail::Runtime R>
class Comparison {
 public:
  // The workspace is so small that most calls take several batches.
  Comparison(R runtime, std::size_t items, std::size_t workspace_bytes)
      : count{items}, gpu_{{.workspace_bytes = workspace_bytes}, runtime}, runtime_{runtime} {
    if (!gpu_.start()) skip(std::string{gpu_.last_error()});
  }

  const std::size_t count;
  std::mt19937 random{31};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose
  Octets input = random_records<std::uint8_t>(5000);

  template <class T>
  std::vector<T> random_records(std::size_t size) {
    std::vector<T> records(size);
    for (T& record : records) randomise(random, record);
    return records;
  }

  // Of every alignment, the first empty and the second as long as may be.
  std::vector<Slice> messages(std::uint32_t longest) {
    std::vector<Slice> slices{{5000, 0}, {5000 - longest, longest}};
    for (std::uint32_t i = 2; i < count; ++i) slices.push_back({i % 4000, i * 37 % 300});
    return slices;
  }
  [[nodiscard]] std::span<const std::uint8_t> bytes(Slice slice) const {
    return std::span{input}.subspan(slice.offset, slice.size);
  }

  template <class Op>
  Answers<Op> ordinary(const std::vector<typename Op::Request>& requests) {
    Dispatcher<Op, Gpu<R>> dispatcher{gpu_, {.max_batch = 256, .streams = 1, .workers = 1}};
    return run_all(dispatcher, requests);
  }

  template <class Op>
  Answers<Op> on_device(const std::vector<typename Dispatcher<Op, Gpu<R>>::DeviceRequest>& requests,
                        const auto&... key) {
    CardUser<R> user{runtime_};
    Dispatcher<Op, Gpu<R>> dispatcher{gpu_};
    const auto responses = user.template room_for<typename Op::Response>(requests.size());
    const auto statuses = user.template room_for<Status>(requests.size());
    const Status queued = dispatcher.run(key..., user.put(requests), responses, statuses,
                                         {user.stream(), user.put(input)});
    return {user.get(responses), user.get(statuses), queued};
  }

  // Returns how many failed.
  template <class Op>
  std::size_t agree(const Answers<Op>& got, const std::vector<typename Op::Request>& requests) {
    CAPTURE(Op::name);
    const Answers<Op> wanted = ordinary<Op>(requests);
    CHECK(got.overall == Status::ok);
    CHECK(got.statuses == wanted.statuses);
    CHECK(std::ranges::equal(got.responses, wanted.responses, [](const auto& a, const auto& b) {
      return octets_of(a) == octets_of(b);
    }));
    return requests.size() - static_cast<std::size_t>(std::ranges::count(got.statuses, Status::ok));
  }
  template <class Op>
  std::size_t agree(const std::vector<typename Op::Request>& requests) {
    return agree<Op>(on_device<Op>(requests), requests);
  }

  template <class Op>
  std::vector<typename Op::Response> fresh_pairs() {
    const auto made = on_device<Op>(std::vector<Nothing>(count));
    CHECK(made.statuses == std::vector(count, Status::ok));
    CHECK(distinct(made.responses, &Op::Response::private_key) == count);
    return made.responses;
  }

 private:
  Gpu<R> gpu_;
  R runtime_;
};

void on_the_card(auto compare) {
  const std::string name = environment("GBP_TEST_BACKEND", "fake");
  const auto on = [&]<class R>(R runtime, std::size_t items, std::size_t workspace_bytes) {
    Comparison<R> comparison{runtime, items, workspace_bytes};
    compare(comparison);
  };
  FakeCard card;
  if (name == "fake") return on(QuickFakeRuntime{{&card}}, 9, 20'000);
#ifdef GBP_WITH_CUDA
  if (name == "cuda") return on(detail::CudaRuntime{}, 1500, 4U << 20);
#endif
#ifdef GBP_WITH_HIP
  if (name == "hip") return on(detail::HipRuntime{}, 1500, 4U << 20);
#endif
  skip("built without this back end");
}

template <class Op>
void check_refused(const Answers<Op>& answers, const std::vector<Status>& statuses) {
  CHECK(answers.statuses == statuses);
  for (const auto& response : answers.responses) {
    CHECK(std::ranges::all_of(octets_of(response), [](std::uint8_t byte) { return byte == 0; }));
  }
}

// Each pair agrees on a secret with the next. The last request has a public key of zeros.
template <class Keygen, class Derive>
void compare_agreement(auto& on) {
  const auto pairs = on.template fresh_pairs<Keygen>();
  std::vector<typename Derive::Request> exchanges;
  for (std::size_t i = 0; i + 1 < pairs.size(); ++i) {
    exchanges.push_back({pairs[i].private_key, pairs[i + 1].public_key});
    exchanges.push_back({pairs[i + 1].private_key, pairs[i].public_key});
  }
  exchanges.push_back({pairs[0].private_key, {}});
  const auto secrets = on.template on_device<Derive>(exchanges);
  CHECK(on.agree(secrets, exchanges) == 1);
  for (std::size_t i = 0; i + 1 < exchanges.size(); i += 2) {
    REQUIRE(secrets.responses[i] == secrets.responses[i + 1]);
  }
}

template <int Bits>
void compare_rsa(auto& on, std::size_t count) {
  const auto numbers = support::seeded_rsa_numbers(Bits);
  const auto key = *rsa::SigningKey<Bits>::prepare(numbers.private_numbers());
  auto blocks = on.template random_records<rsa::Block<Bits>>(count);
  for (auto& block : blocks) block[0] &= 0x7f;
  std::ranges::copy(numbers.public_numbers().n, blocks[0].begin());
  blocks[1] = blocks[0];
  blocks[1].back() ^= 1;  // the greatest that is below n
  const auto compare = [&]<class Op>(Op, const auto& its_key) {
    std::vector<typename Op::Request> requests;
    requests.reserve(count);
    for (const auto& block : blocks) requests.push_back({its_key, block});
    CHECK(on.agree(on.template on_device<Op>(blocks, its_key), requests) == 1);
    CHECK(on.template on_device<Op>(blocks, typename Op::DeviceKey{}).overall ==
          Status::invalid_input);
  };
  compare(rsa::Private<Bits>{}, key);
  compare(rsa::Public<Bits>{}, key.verifying_key());
}

template <class P>
void compare_kem(auto& on) {
  namespace kem = detail::fips203;
  const auto pairs = on.template fresh_pairs<kem::Keygen<P>>();
  std::vector<kem::PrivateKey<P>> seeds;
  std::vector<kem::PublicKey<P>> keys;
  for (const auto& pair : pairs) {
    seeds.push_back(pair.private_key);
    keys.push_back(pair.public_key);
  }
  seeds[1] = seeds[0];
  keys[1] = keys[0];
  const auto expanded = on.template on_device<kem::KeygenFromSeed<P>>(seeds);
  CHECK(on.agree(expanded, seeds) == 0);
  const auto sent = on.template on_device<kem::Encaps<P>>(keys).responses;
  CHECK(distinct(sent, &kem::Encapsulation<P>::secret) == on.count);

  std::vector<typename kem::Decaps<P>::Request> by_seed;
  std::vector<typename kem::DecapsExpanded<P>::Request> by_key;
  for (std::size_t i = 0; i < on.count; ++i) {
    by_seed.push_back({seeds[i], sent[i].ciphertext});
    by_key.push_back({expanded.responses[i], sent[i].ciphertext});
  }
  const auto received = on.template on_device<kem::Decaps<P>>(by_seed);
  CHECK(on.agree(received, by_seed) == 0);
  CHECK(std::ranges::equal(received.responses, sent, {}, {}, &kem::Encapsulation<P>::secret));
  CHECK(on.template on_device<kem::DecapsExpanded<P>>(by_key).responses == received.responses);
}

// The signatures are hedged, so an ordinary call can only verify them.
template <int Set>
void compare_mldsa(auto& on) {
  using namespace mldsa;
  const auto pair = on.template fresh_pairs<Keygen<Set>>().front();
  CHECK(on.template agree<KeygenFromSeed<Set>>({pair.private_key}) == 0);
  const auto key = *SigningKey<Set>::prepare(pair.private_key);
  std::vector<DeviceMessage> messages;
  for (const Slice slice : on.messages(longest_hashed_on_device)) messages.push_back({slice});
  messages[1].context = {3, 255};
  messages[2].form = Form::encoded;
  messages[3] = {{7, 64}, {}, Form::mu};
  messages[4] = messages[5];
  const auto made = on.template on_device<Sign<Set>>(messages, key).responses;
  CHECK(distinct(made, std::identity{}) == on.count);

  Mu mu{};
  std::ranges::copy(on.bytes(messages[3].message), mu.begin());
  messages[6].context = {0, 1};  // which was not signed
  std::vector<Claim<Set>> claims;
  std::vector<DeviceClaim<Set>> on_device;
  for (std::size_t i = 0; i < on.count; ++i) {
    const auto [message, context, form] = messages[i];
    claims.push_back({pair.public_key, made[i], {on.bytes(message), on.bytes(context)}});
    on_device.push_back({pair.public_key, made[i], message, context, form});
  }
  claims[2].message = Message::encoded(on.bytes(messages[2].message));
  claims[3].message = Message::from_mu(mu);
  CHECK(on.agree(on.template on_device<Verify<Set>>(on_device), claims) == 1);

  messages = {{{0, 4097}}, {{4999, 2}}, {{}, {0, 256}}, {{}, {5001, 0}}, {{}, {}, Form{9}}};
  std::vector<Status> statuses(messages.size(), Status::invalid_input);
  statuses[0] = Status::too_large;
  check_refused(on.template on_device<Sign<Set>>(messages, key), statuses);
}

TEST_SUITE("device") {
  TEST_CASE("key agreement on device spans") {
    on_the_card([](auto& on) {
      compare_agreement<x25519::Keygen, x25519::Derive>(on);
      compare_agreement<p256::Keygen, p256::Derive>(on);
    });
  }

  TEST_CASE("ECDSA on device spans") {
    on_the_card([](auto& on) {
      const auto pair = on.template fresh_pairs<p256::Keygen>().front();
      auto digests = on.template random_records<p256::Digest>(on.count);
      digests[1] = digests[0];
      const auto key = *p256::SigningKey::prepare(pair.private_key);
      const auto signatures = on.template on_device<p256::Sign>(digests, key).responses;
      CHECK(distinct(signatures, std::identity{}) == on.count);

      std::vector<p256::Claim> claims;
      claims.reserve(on.count);
      for (std::size_t i = 0; i < on.count; ++i) {
        claims.push_back({pair.public_key, signatures[i], digests[i]});
      }
      claims[2].digest[0] ^= 1;
      CHECK(on.template agree<p256::Verify>(claims) == 1);
      check_refused(on.template on_device<p256::Sign>({digests[0]}, p256::SigningKey{}),
                    {Status::invalid_input});
    });
  }

  TEST_CASE("Ed25519 on device spans") {
    on_the_card([](auto& on) {
      using namespace ed25519;
      const auto pair = on.template fresh_pairs<Keygen>().front();
      const auto key = *SigningKey::prepare(pair.private_key);
      const auto messages = on.messages(longest_hashed_on_device);
      const auto made = on.template on_device<Sign>(messages, key);
      std::vector<KeyAndMessage> requests;
      std::vector<Claim> claims;
      std::vector<DeviceClaim> on_device;
      for (std::size_t i = 0; i < on.count; ++i) {
        const Signature& signature = made.responses[i == 2 ? 3 : i];
        requests.push_back({key, on.bytes(messages[i])});
        claims.push_back({pair.public_key, signature, on.bytes(messages[i])});
        on_device.push_back({pair.public_key, signature, messages[i]});
      }
      CHECK(on.agree(made, requests) == 0);
      CHECK(on.agree(on.template on_device<Verify>(on_device), claims) == 1);

      check_refused(on.template on_device<Sign>({{4999, 2}, {~0U, 2}, {0, 4097}}, key),
                    {Status::invalid_input, Status::invalid_input, Status::too_large});
      // The signature is good for the empty message that stands in for a refused one.
      on_device[0].message = {5001, 0};
      check_refused(on.template on_device<Verify>({on_device[0]}), {Status::invalid_input});
    });
  }

  TEST_CASE("RSA on device spans") {
    on_the_card([](auto& on) {
      compare_rsa<2048>(on, on.count / 3);
      if (on.count > 100) {  // a CPU would take seconds
        compare_rsa<3072>(on, 100);
        compare_rsa<4096>(on, 100);
      }
    });
  }

  TEST_CASE("ML-KEM and Kyber on device spans") {
    on_the_card([](auto& on) {
      compare_kem<detail::fips203::MlKem<768>>(on);
      compare_kem<detail::fips203::Kyber768>(on);
    });
  }

  TEST_CASE("ML-DSA on device spans") {
    on_the_card([](auto& on) {
      compare_mldsa<44>(on);
      compare_mldsa<87>(on);
    });
  }

  TEST_CASE("X25519MLKEM768 on device spans") {
    on_the_card([](auto& on) {
      const auto lattice = on.template fresh_pairs<mlkem::Keygen<768>>().front();
      const auto curve = on.template fresh_pairs<x25519::Keygen>().front();
      x25519mlkem768::ClientShare share{};
      std::ranges::copy(curve.public_key, std::ranges::copy(lattice.public_key, share.begin()).out);
      const auto sent =
          on.template on_device<x25519mlkem768::Encaps>(std::vector(on.count, share)).responses;
      CHECK(distinct(sent, &x25519mlkem768::Encapsulation::secret) == on.count);

      mlkem::Decaps<768>::Request sealed{lattice.private_key, {}};
      x25519::Exchange exchange{curve.private_key, {}};
      const auto& [answer, secret] = sent.back();
      std::memcpy(sealed.ciphertext.data(), answer.data(), sealed.ciphertext.size());
      std::memcpy(exchange.theirs.data(), answer.data() + sealed.ciphertext.size(), 32);
      Octets both = octets_of(on.template ordinary<mlkem::Decaps<768>>({sealed}).responses[0]);
      const auto second = on.template ordinary<x25519::Derive>({exchange}).responses[0];
      both.insert(both.end(), second.begin(), second.end());
      CHECK(both == octets_of(secret));
      check_refused(on.template on_device<x25519mlkem768::Encaps>({{}}), {Status::invalid_input});
    });
  }
}

}  // namespace of_device_data
}  // namespace
}  // namespace gbp::test
