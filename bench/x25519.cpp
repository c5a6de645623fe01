#include "support/x25519.hpp"

#include "rows.hpp"
#include "x25519.hpp"

namespace gbp::bench {
namespace {
namespace of_x25519 {

using x25519::Keygen;

const Workload<Keygen>& keys(Machine& machine) {
  static const auto work =
      judged_by_sample<Keygen>(std::vector<Nothing>(2 * machine.items()),
                               [](const auto& stock, std::size_t, Nothing, const auto& pair) {
                                 return support::is_pair(stock, pair.private_key, pair.public_key);
                               });
  return work;
}

}  // namespace of_x25519
}  // namespace

const Workload<x25519::Derive>& derivations(Machine& machine) {
  static const auto work = judged_by_first_run<x25519::Derive>(
      machine, random_records<x25519::Exchange>(2 * machine.items()),
      [](const auto& stock, std::size_t, const auto& pair, const auto& secret) {
        return support::derive(stock, pair) == secret;
      });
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
}

}  // namespace gbp::bench
