#include <set>

#include "cases.hpp"
#include "gbp/ops/x25519mlkem768.hpp"
#include "support/mlkem.hpp"
#include "support/on_all_cores.hpp"
#include "support/x25519.hpp"
#include "weak_points.hpp"

namespace gbp::test::of_hybrid {
namespace {

using namespace x25519mlkem768;

struct Client {
  mlkem::KeyPair<768> lattice;
  x25519::KeyPair curve;

  [[nodiscard]] ClientShare share() const {
    ClientShare both{};
    std::ranges::copy(curve.public_key, std::ranges::copy(lattice.public_key, both.begin()).out);
    return both;
  }

  // Takes ML-KEM from OpenSSL if it has that.
  [[nodiscard]] bool agrees(const support::Library& stock, const Encapsulation& sent) const {
    const auto ciphertext = detail::load_word<mlkem::Ciphertext<768>>(sent.share.data());
    const auto theirs = detail::load_word<x25519::PublicKey>(sent.share.data() + sizeof ciphertext);
    std::vector<std::uint8_t> secret;
    if (support::has_mlkem(stock)) {
      secret = support::decapsulation_of(
          stock, support::mlkem_from_seed(stock, 768, lattice.private_key), ciphertext);
    } else {
      detail::fips203::CpuKey<of_mlkem::Set768> key;
      key.generate(lattice.private_key);
      mlkem::SharedSecret half{};
      key.decapsulate(ciphertext, half);
      secret.assign(half.begin(), half.end());
    }
    const auto other = support::derive(stock, {curve.private_key, theirs});
    if (other) secret.insert(secret.end(), other->begin(), other->end());
    return std::ranges::equal(secret, sent.secret);
  }
};

std::vector<Client> make_clients(UnderTest& test, std::size_t count) {
  const auto pairs = test.run<mlkem::Keygen<768>>(std::vector<Nothing>(count)).responses;
  std::vector<Client> clients(count);
  support::on_all_cores(count, [&](const support::Library& stock, std::size_t i) {
    const auto mine = detail::load_word<x25519::PrivateKey>(pairs[i].private_key.data());
    clients[i] = {pairs[i], support::export_key(support::import_key(stock, mine))};
  });
  return clients;
}

TEST_CASE_FIXTURE(UnderTest, "X25519MLKEM768: a client finds the server's secret, which is fresh") {
  const auto clients = make_clients(*this, random_cases() / 10 + 1);
  std::vector<ClientShare> shares;
  shares.reserve(clients.size());
  for (const Client& client : clients) shares.push_back(client.share());
  std::set<std::vector<std::uint8_t>> seen;
  for (const Shape shape : both_shapes) {
    const auto sent = run<Encaps>(shares, {.shape = shape}).responses;
    CHECK(disagreements(sent.size(), [&](const support::Library& stock, std::size_t i) {
            return clients[i].agrees(stock, sent[i]);
          }) == 0);
    for (const auto& [share, secret] : sent) {
      seen.emplace(secret.begin(), secret.begin() + 32);
      seen.emplace(share.end() - 32, share.end());
    }
  }
  CHECK(seen.size() == 4 * clients.size());
}

TEST_CASE_FIXTURE(UnderTest, "X25519MLKEM768: a share with either half bad fails alone") {
  const Client good = make_clients(*this, 1)[0];
  Client unreduced = good;
  of_mlkem::set_coefficient(unreduced.lattice.public_key, 767, detail::fips203::q);
  std::vector shares{unreduced.share(), good.share()};
  for (const x25519::PublicKey& point : small_order_points()) {
    shares.insert(shares.end(), {Client{good.lattice, {{}, point}}.share(), good.share()});
  }
  for (const Shape shape : both_shapes) {
    const auto answers = run<Encaps>(shares, {.shape = shape});
    for (std::size_t i = 0; i < shares.size(); i += 2) {
      CHECK(answers.statuses[i] == Status::invalid_input);
      CHECK(answers.responses[i].secret == SharedSecret{});
      CHECK(good.agrees(support::Library{}, answers.responses[i + 1]));
    }
  }
}

// A call of this length is packed and unpacked with stores that bypass the cache.
TEST_CASE_FIXTURE(UnderTest, "ML-KEM: a long whole-span call gives what short ones do") {
  using Op = mlkem::Encaps<512>;
  const auto pairs = run<mlkem::Keygen<512>>(std::vector<Nothing>(2)).responses;
  std::vector<Op::Request> few;
  for (const auto& randomness : random_records<mlkem::Randomness>(7)) {
    few.push_back({pairs[few.size() % 2].public_key, randomness});
  }
  of_mlkem::set_coefficient(few[3].public_key, 0, detail::fips203::q);
  std::vector<Op::Request> many(4099);
  for (std::size_t i = 0; i < many.size(); ++i) many[i] = few[i % few.size()];

  const auto expected = run<Op>(few);
  const auto found = run<Op>(many);
  CHECK(expected.statuses[3] == Status::invalid_input);
  CHECK(disagreements(many.size(), [&](const support::Library&, std::size_t i) {
          const auto& right = expected.responses[i % few.size()];
          return found.statuses[i] == expected.statuses[i % few.size()] &&
                 found.responses[i].ciphertext == right.ciphertext &&
                 found.responses[i].secret == right.secret;
        }) == 0);
}

// Hands out the host's channels, and remembers where the latest has its staging.
struct WatchedHost {
  Host host;
  Staging staging;

  template <Kernel K>
  Result<std::unique_ptr<Channel>> open(const ChannelOptions& options) {
    auto channel = host.open<K>(options);
    staging = (*channel)->staging();
    return channel;
  }
};

TEST_CASE_FIXTURE(UnderTest, "an encapsulation leaves only its public parts in staging") {
  const auto check = [&]<class Op>(Op, const typename Op::Request& request) {
    WatchedHost watched;
    Dispatcher<Op, WatchedHost> dispatcher{watched, {.streams = 1, .workers = 1}};
    REQUIRE(dispatcher.call(request));
    const auto& in = *static_cast<const typename Op::Kernel::In*>(watched.staging.in);
    const auto& out = *static_cast<const typename Op::Response*>(watched.staging.out);
    CHECK(in.draw.seed == Seed{});
    CHECK(out.secret == decltype(out.secret){});
  };
  const Client client = make_clients(*this, 1)[0];
  check(Encaps{}, client.share());
  check(mlkem::Encaps<768>{}, {client.lattice.public_key});
}

}  // namespace
}  // namespace gbp::test::of_hybrid
