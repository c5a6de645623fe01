#include "support/nist.hpp"

#include "gbp/ops/sha.hpp"
#include "rows.hpp"

namespace gbp::bench {
namespace {

// The workloads on one curve, which is given by its operations and its usual hash.
template <class Keygen, class Derive, class Sign, class Verify, sha::Hash Hash>
struct NistWorkloads {
  using KeyPair = typename Keygen::Response;
  using Exchange = typename Derive::Request;
  using KeyAndDigest = typename Sign::Request;
  using SigningKey = decltype(KeyAndDigest::key);
  using Digest = decltype(KeyAndDigest::digest);
  using Signature = typename Sign::Response;
  using Claim = typename Verify::Request;

  static std::size_t items(const Machine& machine) {
    return machine.items() / (sizeof(Digest) > 32 ? 2 : 1);
  }

  static const Workload<Keygen>& keys(Machine& machine) {
    static const auto work = judged_by_sample<Keygen>(
        std::vector<Nothing>(items(machine)),
        [](const auto& reference, std::size_t, Nothing, const KeyPair& pair) {
          return support::is_pair(reference, pair.private_key, pair.public_key);
        });
    return work;
  }

  static const std::vector<KeyPair>& pairs(Machine& machine) {
    static const auto made = responses_to<Keygen>(machine, keys(machine).requests);
    return made;
  }

  static const Workload<Derive>& agreements(Machine& machine) {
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
  static std::vector<KeyAndDigest> digests(Machine& machine, std::size_t signers) {
    static const auto hashed = [&] {
      std::vector<Digest> made;
      for (const Message& message : random_records<Message>(2 * items(machine)))
        made.push_back(sha::Digest::of(Hash, message));
      return made;
    }();
    std::vector<KeyAndDigest> requests(hashed.size());
    for (std::size_t i = 0; i < requests.size(); ++i) {
      requests[i] = {
          *SigningKey::prepare(pairs(machine)[i % std::min(signers, items(machine))].private_key),
          hashed[i]};
    }
    return requests;
  }

  template <class Op, std::size_t Signers>
  static const Workload<Op>& signatures(Machine& machine) {
    static const auto work = judged_by_sample<Op>(
        digests(machine, Signers),
        [&all = pairs(machine)](const auto& reference, std::size_t i, const KeyAndDigest& request,
                                const Signature& signature) {
          return support::verifies(
              reference,
              Claim{all[i % std::min(Signers, all.size())].public_key, signature, request.digest});
        });
    return work;
  }

  static const Workload<Verify>& claims(Machine& machine) {
    static const auto work = [&] {
      auto requests = digests(machine, items(machine));
      requests.resize(items(machine));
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

  static void add_rows(Machine& machine) {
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

    const Rows verify{machine, &claims};
    verify.kernel();
    verify.bulk();
    verify.multibuffer();
    verify.latency();
#ifdef GBP_WITH_MULTIBUFFER
    if (!machine.has_multibuffer) return;
    add_counted("rejecting/" + std::string{Verify::name} + "/multibuffer", [&machine] {
      return cost_of_rejecting(claims(machine), [](Claim& claim) { claim.digest[0] ^= 1; });
    });
#endif
  }
};

}  // namespace

void add_nist(Machine& machine) {
  using OnP256 =
      NistWorkloads<p256::Keygen, p256::Derive, p256::Sign, p256::Verify, sha::Hash::sha256>;
  OnP256::add_rows(machine);
  if (machine.has_card) Rows{machine, &OnP256::signatures<p256::Sign, 1>, "/keys:1"}.request({4});

  const Rows precomputed{machine, &OnP256::signatures<p256::SignPrecomputedUnsafeIfCloned, 10000>,
                         "/keys:10000", "p256_precomputed_sign"};
  precomputed.kernel("p256_nonce");
  precomputed.finish();
  precomputed.request({1, 4, 8});
  if (machine.has_card) precomputed.request({12}, 1U << 18);

  NistWorkloads<p384::Keygen, p384::Derive, p384::Sign, p384::Verify, sha::Hash::sha384>::add_rows(
      machine);
}

}  // namespace gbp::bench
