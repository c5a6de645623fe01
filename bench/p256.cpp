#include "support/p256.hpp"

#include "rows.hpp"

namespace gbp::bench {
namespace {
namespace of_p256 {

using namespace p256;

const Workload<Keygen>& keys(Machine& machine) {
  static const auto work = judged_by_sample<Keygen>(
      std::vector<Nothing>(machine.items()),
      [](const auto& reference, std::size_t, Nothing, const KeyPair& pair) {
        return support::is_pair(reference, pair.private_key, pair.public_key);
      });
  return work;
}

const std::vector<KeyPair>& pairs(Machine& machine) {
  static const auto made = responses_to<Keygen>(machine, keys(machine).requests);
  return made;
}

const Workload<Derive>& agreements(Machine& machine) {
  static const auto work = [&] {
    const auto& all = pairs(machine);
    std::vector<Exchange> requests(all.size());
    for (std::size_t i = 0; i < all.size(); ++i) {
      requests[i] = {all[i].private_key, all[all.size() - 1 - i].public_key};
    }
    return judged_by_first_run<Derive>(
        machine, std::move(requests),
        [](const auto& reference, std::size_t, const Exchange& pair, const auto& secret) {
          return support::derive(reference, pair) == secret;
        });
  }();
  return work;
}

// Request i is for key i modulo `signers`.
std::vector<KeyAndDigest> digests(Machine& machine, std::size_t signers) {
  static const auto hashed = [&] {
    std::vector<Digest> made;
    for (const Message& message : random_records<Message>(2 * machine.items()))
      made.push_back(support::sha256(message));
    return made;
  }();
  std::vector<KeyAndDigest> requests(hashed.size());
  for (std::size_t i = 0; i < requests.size(); ++i) {
    requests[i] = {
        *SigningKey::prepare(pairs(machine)[i % std::min(signers, machine.items())].private_key),
        hashed[i]};
  }
  return requests;
}

template <class Op, std::size_t Signers>
const Workload<Op>& signatures(Machine& machine) {
  static const auto work = judged_by_sample<Op>(
      digests(machine, Signers),
      [&all = pairs(machine)](const auto& reference, std::size_t i, const KeyAndDigest& request,
                              const Signature& signature) {
        return support::verifies(reference, {all[i % std::min(Signers, all.size())].public_key,
                                             signature, request.digest});
      });
  return work;
}

const Workload<Verify>& claims(Machine& machine) {
  static const auto work = [&] {
    auto requests = digests(machine, machine.items());
    requests.resize(machine.items());
    const auto signed_ones = responses_to<Sign>(machine, requests);
    std::vector<Claim> made(requests.size());
    for (std::size_t i = 0; i < made.size(); ++i) {
      made[i] = {pairs(machine)[i].public_key, signed_ones[i], requests[i].digest};
    }
    return all_valid<Verify>(machine, std::move(made),
                             [](const auto& reference, const Claim& claim) {
                               return support::verifies(reference, claim);
                             });
  }();
  return work;
}

}  // namespace of_p256
}  // namespace

void add_p256(Machine& machine) {
  using namespace of_p256;
  Rows{machine, &keys}.kernel();

  const Rows derive{machine, &agreements};
  derive.kernel();
  derive.bulk();
  derive.multibuffer();
  derive.latency();

  const Rows many_keys{machine, &signatures<Sign, 10000>, "/keys:10000"};
  many_keys.kernel();
  many_keys.multibuffer();
  many_keys.latency();
  many_keys.request({1, 4, 8});
  if (machine.has_card) Rows{machine, &signatures<Sign, 1>, "/keys:1"}.request({4});

  const Rows precomputed{machine, &signatures<SignPrecomputedUnsafeIfCloned, 10000>, "/keys:10000",
                         "p256_precomputed_sign"};
  precomputed.kernel("p256_nonce");
  precomputed.finish();
  precomputed.request({1, 4, 8});
  if (machine.has_card) precomputed.request({12}, 1U << 18);

  const Rows verify{machine, &claims};
  verify.kernel();
  verify.bulk();
  verify.multibuffer();
  verify.latency();
#ifdef GBP_WITH_MULTIBUFFER
  if (!machine.has_multibuffer) return;
  add_counted("rejecting/p256_verify/multibuffer", [&machine] {
    return cost_of_rejecting(claims(machine), [](Claim& claim) { claim.digest[0] ^= 1; });
  });
#endif
}

}  // namespace gbp::bench
