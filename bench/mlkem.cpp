// An OpenSSL that has ML-KEM judges a sample of each workload. With any, every encapsulation's
// secret is compared with its decapsulation's.

#include "support/mlkem.hpp"

#include "gbp/ops/mlkem.hpp"
#include "gbp/ops/x25519.hpp"
#include "gbp/ops/x25519mlkem768.hpp"
#include "rows.hpp"
#include "support/x25519.hpp"

#ifdef GBP_WITH_CUDA
#include "tensor_encaps.hpp"
#endif

namespace gbp::bench {
namespace {
namespace of_mlkem {

using namespace mlkem;
using support::ByteView;
using support::Library;

template <int Set>
const std::vector<PrivateKey<Set>>& seeds(const Machine& machine) {
  static const auto all = random_records<PrivateKey<Set>>(machine.items() / 4);
  return all;
}

template <int Set>
bool opens_to(const Library& reference, const PrivateKey<Set>& seed, ByteView ciphertext,
              ByteView secret) {
  return !support::has_mlkem(reference) ||
         std::ranges::equal(
             secret, support::decapsulation_of(
                         reference, support::mlkem_from_seed(reference, Set, seed), ciphertext));
}

template <int Set>
const Workload<KeygenFromSeed<Set>>& expansions(Machine& machine) {
  static const auto work = judged_by_first_run<KeygenFromSeed<Set>>(
      machine, seeds<Set>(machine),
      [](const Library& reference, std::size_t, const auto& seed, const auto& key) {
        return !support::has_mlkem(reference) ||
               std::ranges::equal(
                   key, support::expanded_form(support::mlkem_from_seed(reference, Set, seed)));
      });
  return work;
}

template <int Set>
std::vector<ExpandedKey<Set>> keys(Machine& machine) {
  return responses_to<KeygenFromSeed<Set>>(machine, seeds<Set>(machine));
}

template <int Set>
const Workload<Encaps<Set>>& encapsulations(Machine& machine) {
  static const auto work = [&] {
    const auto messages = random_records<mlkem::Randomness>(seeds<Set>(machine).size());
    std::vector<typename Encaps<Set>::Request> requests;
    for (const auto& key : keys<Set>(machine)) {
      requests.push_back({mlkem::public_key_of(key), messages[requests.size()]});
    }
    return judged_by_first_run<Encaps<Set>>(
        machine, std::move(requests),
        [&](const Library& reference, std::size_t i, const auto&, const auto& sent) {
          return opens_to<Set>(reference, seeds<Set>(machine)[i], sent.ciphertext, sent.secret);
        });
  }();
  return work;
}

template <class Op, int Set>
Workload<Op> decapsulations_with(Machine& machine, const auto& private_keys) {
  Workload<Op> work;
  std::vector<SharedSecret> secrets;
  for (const auto& sent :
       responses_to<Encaps<Set>>(machine, encapsulations<Set>(machine).requests)) {
    work.requests.push_back({private_keys[secrets.size()], sent.ciphertext});
    secrets.push_back(sent.secret);
  }
  work.are_right = [secrets = std::move(secrets)](std::size_t first, auto responses) {
    return std::ranges::equal(responses, std::span{secrets}.subspan(first, responses.size()));
  };
  return work;
}

template <int Set>
const Workload<Decaps<Set>>& decapsulations(Machine& machine) {
  static const auto work = decapsulations_with<Decaps<Set>, Set>(machine, seeds<Set>(machine));
  return work;
}

const Workload<DecapsExpanded<768>>& expanded_decapsulations(Machine& machine) {
  static const auto work =
      decapsulations_with<DecapsExpanded<768>, 768>(machine, keys<768>(machine));
  return work;
}

const Workload<x25519mlkem768::Encaps>& handshakes(Machine& machine) {
  static const auto work = [&] {
    const auto curve =
        responses_to<x25519::Keygen>(machine, std::vector<Nothing>(seeds<768>(machine).size()));
    std::vector<x25519mlkem768::ClientShare> shares;
    for (const auto& request : encapsulations<768>(machine).requests) {
      const auto& point = curve[shares.size()].public_key;
      std::ranges::copy(point,
                        std::ranges::copy(request.public_key, shares.emplace_back().begin()).out);
    }
    return judged_by_sample<x25519mlkem768::Encaps>(
        std::move(shares),
        [&machine, curve](const Library& reference, std::size_t i, const auto&, const auto& sent) {
          const ByteView share{sent.share};
          const ByteView secret{sent.secret};
          x25519::Exchange exchange{curve[i].private_key, {}};
          std::ranges::copy(share.last(32), exchange.theirs.begin());
          const auto derived = support::derive(reference, exchange);
          return derived && std::ranges::equal(*derived, secret.last(32)) &&
                 opens_to<768>(reference, seeds<768>(machine)[i], share.first(1088),
                               secret.first(32));
        });
  }();
  return work;
}

template <int Set>
void add_kernels(Machine& machine) {
  Rows{machine, &expansions<Set>}.kernel();
  Rows{machine, &encapsulations<Set>}.kernel();
  Rows{machine, &decapsulations<Set>, "/key:seed"}.kernel();
}

}  // namespace of_mlkem
}  // namespace

void add_mlkem(Machine& machine) {
  using namespace of_mlkem;
  add_kernels<512>(machine);
  add_kernels<768>(machine);
  add_kernels<1024>(machine);
#ifdef GBP_WITH_CUDA
  if (machine.has_card) {
    add("tensor/mlkem768_encaps/cuda", 3, [&machine] {
      return kernel_trial(machine.cuda, encapsulations<768>(machine), &enqueue_tensor_encaps);
    });
  }
#endif

  const Rows encaps{machine, &encapsulations<768>};
  encaps.bulk();
  encaps.latency();
  encaps.span_latency();
  const Rows from_seed{machine, &decapsulations<768>, "/key:seed"};
  from_seed.bulk();
  from_seed.latency();
  const Rows expanded{machine, &expanded_decapsulations, "/key:expanded"};
  expanded.kernel();
  expanded.bulk();
  const Rows hybrid{machine, &handshakes};
  hybrid.kernel();
  hybrid.bulk();
  hybrid.latency();
  hybrid.span_latency();
}

}  // namespace gbp::bench
