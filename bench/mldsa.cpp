// An OpenSSL that has ML-DSA judges a sample of each workload. With any, the claims are the back
// end's own signatures, and must all verify.

#include "support/mldsa.hpp"

#include "gbp/ops/mldsa.hpp"
#include "rows.hpp"
#include "support/on_all_cores.hpp"

namespace gbp::bench {
namespace {
namespace of_mldsa {

using mldsa::Claim;
using mldsa::KeygenFromSeed;
using mldsa::Sign;
using mldsa::Verify;
using support::Library;

std::size_t count(const Machine& machine) { return machine.items() / 16; }

template <int Set>
const std::vector<mldsa::PrivateKey<Set>>& seeds(const Machine& machine) {
  static const auto all = random_records<mldsa::PrivateKey<Set>>(count(machine));
  return all;
}

const std::vector<Message>& messages(const Machine& machine) {
  static const auto all = random_records<Message>(count(machine));
  return all;
}

template <int Set>
const Workload<KeygenFromSeed<Set>>& expansions(Machine& machine) {
  static const auto work = judged_by_first_run<KeygenFromSeed<Set>>(
      machine, seeds<Set>(machine),
      [](const Library& reference, std::size_t, const auto& seed, const auto& pair) {
        return !support::has_mldsa(reference) ||
               std::ranges::equal(
                   pair.expanded_key,
                   support::expanded_form(support::mldsa_from_seed(reference, Set, seed)));
      });
  return work;
}

template <int Set>
bool reference_accepts(const Library& reference, const Claim<Set>& claim, const Message& message) {
  return !support::has_mldsa(reference) ||
         support::mldsa_verifies(reference, Set, claim.public_key, message, {}, claim.signature);
}

// Under one key, each with randomness of its own.
template <int Set>
const Workload<Sign<Set>>& signatures(Machine& machine) {
  static const auto work = [&] {
    const auto key = *mldsa::SigningKey<Set>::prepare(seeds<Set>(machine).front());
    std::vector<typename Sign<Set>::Request> requests;
    for (const auto& randomness : random_records<mldsa::Randomness>(count(machine))) {
      requests.push_back({key, messages(machine)[requests.size()], randomness});
    }
    return judged_by_first_run<Sign<Set>>(
        machine, std::move(requests),
        [&](const Library& reference, std::size_t i, const auto&, const auto& signature) {
          return reference_accepts<Set>(reference, {key.public_key(), signature, {}},
                                        messages(machine)[i]);
        });
  }();
  return work;
}

// A key for each.
template <int Set>
const Workload<Verify<Set>>& claims(Machine& machine) {
  static const auto work = [&] {
    std::vector<Claim<Set>> all(count(machine) / 2);
    std::vector<typename Sign<Set>::Request> requests(all.size());
    support::on_all_cores(all.size(), [&](const Library&, std::size_t i) {
      requests[i] = {*mldsa::SigningKey<Set>::prepare(seeds<Set>(machine)[i]),
                     messages(machine)[i]};
    });
    const auto made = responses_to<Sign<Set>>(machine, requests);
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i] = {requests[i].key.public_key(), made[i], requests[i].message};
    }
    const auto accepts = [&, first = all.data()](const Library& reference,
                                                 const Claim<Set>& claim) {
      return reference_accepts(reference, claim,
                               messages(machine)[static_cast<std::size_t>(&claim - first)]);
    };
    return all_valid<Verify<Set>>(machine, std::move(all), accepts);
  }();
  return work;
}

template <int Set>
void add_kernels(Machine& machine) {
  Rows{machine, &expansions<Set>}.kernel();
  Rows{machine, &signatures<Set>}.kernel();
  Rows{machine, &claims<Set>}.kernel();
}

}  // namespace of_mldsa
}  // namespace

void add_mldsa(Machine& machine) {
  using namespace of_mldsa;
  add_kernels<44>(machine);
  add_kernels<65>(machine);
  add_kernels<87>(machine);
  const auto add_trips = [](const auto& rows) {
    rows.bulk();
    rows.latency();
  };
  add_trips(Rows{machine, &signatures<65>});
  add_trips(Rows{machine, &claims<65>});
}

}  // namespace gbp::bench
