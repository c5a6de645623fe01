#include "support/ed25519.hpp"

#include "rows.hpp"

namespace gbp::bench {
namespace {
namespace of_ed25519 {

using namespace ed25519;

const Workload<Keygen>& keys(Machine& machine) {
  static const auto work = judged_by_sample<Keygen>(
      std::vector<Nothing>(machine.items()),
      [](const auto& stock, std::size_t, Nothing, const KeyPair& pair) {
        return support::public_key(stock, pair.private_key) == pair.public_key;
      });
  return work;
}

const std::vector<PrivateKey>& seeds(const Machine& machine) {
  static const auto made = random_records<PrivateKey>(machine.items());
  return made;
}

// Request i is for seed i modulo `signers`.
std::vector<KeyAndMessage> messages(const Machine& machine, std::size_t signers) {
  const auto texts = random_records<Message>(machine.items());
  std::vector<SigningKey> prepared(std::min(signers, texts.size()));
  support::on_all_cores(prepared.size(), [&, &all = seeds(machine)](const auto&, std::size_t i) {
    prepared[i] = *SigningKey::prepare(all[i]);
  });
  std::vector<KeyAndMessage> requests(texts.size());
  for (std::size_t i = 0; i < texts.size(); ++i) requests[i] = {prepared[i % signers], texts[i]};
  return requests;
}

template <std::size_t Signers>
const Workload<Sign>& signatures(Machine& machine) {
  static const auto work =
      judged_by_first_run<Sign>(machine, messages(machine, Signers),
                                [&](const auto& stock, std::size_t i, const KeyAndMessage& request,
                                    const Signature& signature) {
                                  return support::sign(stock, seeds(machine)[i % Signers],
                                                       request.message.bytes()) == signature;
                                });
  return work;
}

const Workload<Verify>& claims(Machine& machine) {
  static const auto work = [&] {
    const auto requests = messages(machine, machine.items());
    const auto signed_ones = responses_to<Sign>(machine, requests);
    std::vector<Claim> made(requests.size());
    for (std::size_t i = 0; i < made.size(); ++i) {
      made[i] = {requests[i].key.public_key(), signed_ones[i], requests[i].message};
    }
    return all_valid<Verify>(machine, std::move(made), [](const auto& stock, const Claim& claim) {
      return support::verifies(stock, claim);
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

  const Rows verify{machine, &claims};
  verify.kernel();
  verify.bulk();
  verify.multibuffer();
  verify.latency();
}

}  // namespace gbp::bench
