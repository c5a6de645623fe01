#include "support/rsa.hpp"

#include "beside_trial.hpp"
#include "gbp/ops/rsa.hpp"
#include "rows.hpp"
#include "scale.hpp"
#include "support/on_all_cores.hpp"
#include "x25519.hpp"

namespace gbp::bench {
namespace {
namespace of_rsa {

using namespace rsa;

using Keys = std::vector<support::RsaNumbers>;

// From the ordered pairs of as few primes as will do.
Keys make_keys(int bits, std::size_t count) {
  unsigned primes = 2;
  while (std::size_t{primes} * (primes - 1) < count) ++primes;
  support::on_all_cores(primes, [&](const support::Library&, std::size_t i) {
    support::seeded_prime(bits / 2, static_cast<unsigned>(i));  // which remembers it
  });
  Keys all;
  for (unsigned pair = 0; pair < primes * primes && all.size() < count; ++pair) {
    const auto numbers = support::rsa_numbers(support::seeded_prime(bits / 2, pair / primes),
                                              support::seeded_prime(bits / 2, pair % primes));
    if (numbers) all.push_back(*numbers);
  }
  return all;
}

constexpr std::size_t usual_keys = 56;

template <int Bits>
const Keys& keys(const Machine& machine) {
  static const auto made = make_keys(Bits, machine.has_card ? usual_keys : 2);
  return made;
}

template <int Bits>
std::size_t usual_count(const Machine& machine) {
  return machine.has_card ? machine.items() / (Bits == 2048 ? 4 : 8) : 4;
}

// The keys take turns.
template <int Bits>
std::vector<KeyAndDigest<Bits>> digests(const Keys& signers, std::size_t count) {
  std::vector<SigningKey<Bits>> prepared;
  for (const auto& numbers : signers) {
    prepared.push_back(*SigningKey<Bits>::prepare(numbers.private_numbers()));
  }
  std::vector<KeyAndDigest<Bits>> requests;
  for (const Message& message : random_records<Message>(count)) {
    requests.push_back({prepared[requests.size() % prepared.size()],
                        sha::Digest::of(sha::Hash::sha256, message), Pkcs1{}});
  }
  return requests;
}

template <int Bits>
Workload<Sign<Bits>> signed_by(Machine& machine, const Keys& signers, std::size_t count) {
  return judged_by_first_run<Sign<Bits>>(
      machine, digests<Bits>(signers, count),
      [&](const auto& reference, std::size_t i, const auto& request, const Block<Bits>& signature) {
        return support::verifies(reference,
                                 support::import_key(reference, signers[i % signers.size()]),
                                 request.digest, request.padding, signature);
      });
}

template <int Bits>
const Workload<Sign<Bits>>& signatures(Machine& machine) {
  static const auto work =
      signed_by<Bits>(machine, keys<Bits>(machine), usual_count<Bits>(machine));
  return work;
}

const Workload<Sign<2048>>& with_many_keys(Machine& machine) {
  static const auto signers = make_keys(2048, machine.has_card ? 1000 : 4);
  static const auto work = signed_by<2048>(machine, signers, usual_count<2048>(machine));
  return work;
}

// PSS costs a worker the most. The card's own check stands in for a comparison, as salts differ.
const Workload<Sign<2048>>& salted(Machine& machine) {
  static const auto work = [&] {
    Workload<Sign<2048>> made{digests<2048>(keys<2048>(machine), usual_count<2048>(machine))};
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
    const auto verifies = [&, first = made.data()](const auto& reference,
                                                   const Claim<2048>& claim) {
      const auto& numbers = keys<2048>(machine)[static_cast<std::size_t>(&claim - first) % signers];
      return support::verifies(reference, support::import_key(reference, numbers), claim.digest,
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
  Rows{machine, &with_many_keys}.bulk("manykeys");
  add_scale(machine, "keys/rsa2048_private", usual_keys, [&machine](std::size_t signers) {
    const std::size_t count = std::max(usual_count<2048>(machine), 10 * usual_keys);
    return cost_in_bulk(machine, signed_by<2048>(machine, make_keys(2048, signers), count));
  });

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
