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

}  // namespace
}  // namespace gbp::test::of_hybrid
