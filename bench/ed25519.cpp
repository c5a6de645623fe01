#include "support/ed25519.hpp"

#include "rows.hpp"
#include "scale.hpp"
#include "support/on_all_cores.hpp"

namespace gbp::bench {
namespace {
namespace of_ed25519 {

using namespace ed25519;

const Workload<Keygen>& keys(Machine& machine) {
  static const auto work = judged_by_sample<Keygen>(
      std::vector<Nothing>(machine.items()),
      [](const auto& reference, std::size_t, Nothing, const KeyPair& pair) {
        return support::public_key(reference, pair.private_key) == pair.public_key;
      });
  return work;
}

// The seeds take turns.
std::vector<KeyAndMessage> messages(const std::vector<PrivateKey>& seeds, std::size_t count) {
  const auto texts = random_records<Message>(count);
  std::vector<SigningKey> prepared(std::min(seeds.size(), count));
  support::on_all_cores(prepared.size(), [&](const auto&, std::size_t i) {
    prepared[i] = *SigningKey::prepare(seeds[i]);
  });
  std::vector<KeyAndMessage> requests(count);
  for (std::size_t i = 0; i < count; ++i) requests[i] = {prepared[i % seeds.size()], texts[i]};
  return requests;
}

Workload<Sign> signed_by(Machine& machine, std::size_t signers, std::size_t count) {
  const auto seeds = random_records<PrivateKey>(signers);
  return judged_by_first_run<Sign>(machine, messages(seeds, count),
                                   [&](const auto& reference, std::size_t i,
                                       const KeyAndMessage& request, const Signature& signature) {
                                     return support::sign(reference, seeds[i % signers],
                                                          request.message.bytes()) == signature;
                                   });
}

template <std::size_t Signers>
const Workload<Sign>& signatures(Machine& machine) {
  static const auto work = signed_by(machine, Signers, machine.items());
  return work;
}

const Workload<Verify>& claims(Machine& machine) {
  static const auto work = [&] {
    const auto requests = messages(random_records<PrivateKey>(machine.items()), machine.items());
    const auto signed_ones = responses_to<Sign>(machine, requests);
    std::vector<Claim> made(requests.size());
    for (std::size_t i = 0; i < made.size(); ++i) {
      made[i] = {requests[i].key.public_key(), signed_ones[i], requests[i].message};
    }
    return all_valid<Verify>(machine, std::move(made),
                             [](const auto& reference, const Claim& claim) {
                               return support::verifies(reference, claim);
                             });
  }();
  return work;
}

}  // namespace of_ed25519
}  // namespace

void add_ed25519(Machine& machine) {
  using namespace of_ed25519;
  Rows{machine, &keys}.kernel();

  const Rows many_keys{machine, &signatures<10000>, "/keys:10000"};
  many_keys.kernel();
  many_keys.bulk();
  many_keys.multibuffer();
  many_keys.request({8});
  many_keys.latency();
  Rows{machine, &signatures<1>, "/keys:1"}.bulk();
  add_scale(machine, "keys/ed25519_sign", machine.has_card ? 10000 : 1000,
            [&machine](std::size_t signers) {
              const std::size_t count = machine.has_card ? machine.items() : 10000;
              return cost_in_bulk(machine, signed_by(machine, signers, count));
            });

  const Rows verify{machine, &claims};
  verify.kernel();
  verify.bulk();
  verify.multibuffer();
  verify.latency();
}

}  // namespace gbp::bench
