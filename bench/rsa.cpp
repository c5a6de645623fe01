#include "support/rsa.hpp"

#include "beside_trial.hpp"
#include "gbp/ops/rsa.hpp"
#include "rows.hpp"
#include "x25519.hpp"

namespace gbp::bench {
namespace {
namespace of_rsa {

using namespace rsa;

// Every ordered pair of a few primes: 56 keys on a card.
template <int Bits>
const std::vector<support::RsaNumbers>& keys(const Machine& machine) {
  static const auto made = [primes = machine.has_card ? 8U : 2U] {
    std::vector<support::RsaNumbers> all;
    for (unsigned pair = 0; pair < primes * primes; ++pair) {
      const auto numbers = support::rsa_numbers(support::seeded_prime(Bits / 2, pair / primes),
                                                support::seeded_prime(Bits / 2, pair % primes));
      if (numbers) all.push_back(*numbers);
    }
    return all;
  }();
  return made;
}

// The keys take turns.
template <int Bits>
std::vector<KeyAndDigest<Bits>> digests(const Machine& machine) {
  std::vector<SigningKey<Bits>> prepared;
  for (const auto& numbers : keys<Bits>(machine)) {
    prepared.push_back(*SigningKey<Bits>::prepare(numbers.private_numbers()));
  }
  std::vector<KeyAndDigest<Bits>> requests;
  const std::size_t on_card = machine.items() / (Bits == 2048 ? 4 : 8);
  for (const Message& message : random_records<Message>(machine.has_card ? on_card : 4)) {
    requests.push_back({prepared[requests.size() % prepared.size()],
                        sha::Digest::of(sha::Hash::sha256, message), Pkcs1{}});
  }
  return requests;
}

template <int Bits>
const Workload<Sign<Bits>>& signatures(Machine& machine) {
  static const auto work = judged_by_first_run<Sign<Bits>>(
      machine, digests<Bits>(machine),
      [&all = keys<Bits>(machine)](const auto& stock, std::size_t i, const auto& request,
                                   const Block<Bits>& signature) {
        return support::verifies(stock, support::import_key(stock, all[i % all.size()]),
                                 request.digest, request.padding, signature);
      });
  return work;
}

// PSS costs a worker the most. The card's own check stands in for a comparison, as salts differ.
const Workload<Sign<2048>>& salted(Machine& machine) {
  static const auto work = [&] {
    Workload<Sign<2048>> made{digests<2048>(machine)};
    for (auto& request : made.requests) request.padding = Pss{};
    return made;
  }();
  return work;
}

const Workload<Verify<2048>>& claims(Machine& machine) {
  static const auto work = [&] {
    const auto& requests = signatures<2048>(machine).requests;
    const auto signed_ones = responses_to<Sign<2048>>(machine, requests);
    const std::size_t signers = keys<2048>(machine).size();
    std::vector<Claim<2048>> made(requests.size());
    for (std::size_t i = 0; i < made.size(); ++i) {
      made[i] = {i < signers ? requests[i].key.verifying_key() : made[i - signers].public_key,
                 signed_ones[i], requests[i].digest, requests[i].padding};
    }
    const auto verifies = [&, first = made.data()](const auto& stock, const Claim<2048>& claim) {
      const auto& numbers = keys<2048>(machine)[static_cast<std::size_t>(&claim - first) % signers];
      return support::verifies(stock, support::import_key(stock, numbers), claim.digest,
                               claim.padding, claim.signature);
    };
    return all_valid<Verify<2048>>(machine, std::move(made), verifies);
  }();
  return work;
}

template <int Bits>
Rows<Sign<Bits>> add_signing(Machine& machine) {
  const Rows signing{machine, &signatures<Bits>};
  signing.kernel();
  signing.integer_kernel();
  signing.bulk();
  signing.multibuffer();
  signing.latency();
  return signing;
}

}  // namespace of_rsa
}  // namespace

void add_rsa(Machine& machine) {
  using namespace of_rsa;
  add_signing<2048>(machine).request({4});
  add_signing<3072>(machine);
  add_signing<4096>(machine);

  const Rows verify{machine, &claims};
  verify.kernel();
  verify.bulk();

  for (const std::size_t in_flight : {0U, 256U, 16384U}) {
    add("beside/x25519_derive/" + machine.backend_name() + "/rsa2048:" + std::to_string(in_flight),
        machine.has_card ? 500 : 2, [&machine, in_flight] {
          return beside_trial(machine, derivations(machine), salted(machine), in_flight);
        });
  }
}

}  // namespace gbp::bench
