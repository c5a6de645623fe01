#include "support/x25519.hpp"

#include "rows.hpp"
#include "scale.hpp"
#include "x25519.hpp"

namespace gbp::bench {
namespace {
namespace of_x25519 {

using x25519::Keygen;

const Workload<Keygen>& keys(Machine& machine) {
  static const auto work = judged_by_sample<Keygen>(
      std::vector<Nothing>(2 * machine.items()),
      [](const auto& reference, std::size_t, Nothing, const auto& pair) {
        return support::is_pair(reference, pair.private_key, pair.public_key);
      });
  return work;
}

Workload<x25519::Derive> exchanges(Machine& machine, std::size_t count) {
  return judged_by_first_run<x25519::Derive>(
      machine, random_records<x25519::Exchange>(count),
      [](const auto& reference, std::size_t, const auto& pair, const auto& secret) {
        return support::derive(reference, pair) == secret;
      });
}

void add_growth(Machine& machine) {
  const std::size_t batches = machine.has_card ? 12 : 2;  // one for each worker
  add_scale(machine, "batch/x25519_derive", machine.has_card ? Options{}.max_batch : 256,
            [&machine, batches](std::size_t batch) {
              return cost_in_bulk(machine, exchanges(machine, batches * batch),
                                  {.max_batch = static_cast<std::uint32_t>(batch)});
            });
  add_scale(machine, "threads/x25519_derive", 8, [&machine](std::size_t threads) {
    // Together they wake equally often, or the row would measure their waiting.
    const std::chrono::microseconds pause(threads * (machine.has_card ? 25 : 1000));
    return cost_of(machine, exchanges(machine, machine.has_card ? 2 * machine.items() : 4000), {},
                   [=](auto& rig) { return rig.submit_from(threads, pause); });
  });
}

}  // namespace of_x25519
}  // namespace

const Workload<x25519::Derive>& derivations(Machine& machine) {
  static const auto work = of_x25519::exchanges(machine, 2 * machine.items());
  return work;
}

void add_x25519(Machine& machine) {
  using namespace of_x25519;
  Rows{machine, &keys}.kernel();
  const Rows derive{machine, &derivations};
  derive.kernel();
  derive.bulk();
  derive.multibuffer();
  derive.request({1, 4, 8});
  derive.latency();
  add_growth(machine);
}

}  // namespace gbp::bench
