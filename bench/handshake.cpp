// A server's CPU time for a TLS 1.3 handshake, with and without gbp.

#include <malloc.h>

#include <memory>
#include <string>
#include <vector>

#include "harness.hpp"
#include "serving.hpp"
#include "support/handshake_cost.hpp"
#include "support/keys.hpp"
#include "support/mlkem.hpp"
#include "support/rsa.hpp"

namespace gbp::bench {
namespace {

using support::Library;
using support::Waking;

struct Kind {
  const char* name;
  const char* group;
  const char* exchange;  // the operations, as the counters name them
  std::string_view signature;
  Waking waking;
  bool resumed = false;
};

struct Crowd {
  unsigned threads;
  std::size_t connections;  // for each thread, in each round
  int rounds;               // after one that is not timed
};

Counters compare(const std::string& backend, const Kind& kind, const Crowd& crowd) {
  // Trimming the heap after each round would cost both servers a tenth.
  ::mallopt(M_TRIM_THRESHOLD, 1 << 30);  // NOLINT(concurrency-mt-unsafe): no other thread allocates
  const Library reference;
  const Library clients;
  const auto provider = warm_provider(backend, {"x25519_keygen", kind.exchange, kind.signature});
  const support::Key key = kind.signature == "p256_sign"
                               ? support::generate(support::key_generator(clients, "EC", "P-256"))
                               : import_key(clients, support::seeded_rsa_numbers(2048));
  const support::HandshakeLoad load{kind.group,    kind.waking,       kind.resumed,
                                    crowd.threads, crowd.connections, crowd.rounds};
  const double without = handshake_cost(reference, clients, key, load);
  const Offloaded keys = Offloaded::by(*provider, "x25519_keygen");
  const Offloaded exchanges = Offloaded::by(*provider, kind.exchange);
  const Offloaded signatures = Offloaded::by(*provider, kind.signature);
  const double with = handshake_cost(*provider, clients, key, load);
  return {
      {"speedup", without / with},
      {"openssl_us", 1e6 * without},
      {"gbp_us", 1e6 * with},
      {"keys_offloaded", Offloaded::by(*provider, "x25519_keygen").share_since(keys)},
      {"exchanges_offloaded", Offloaded::by(*provider, kind.exchange).share_since(exchanges)},
      {"signatures_offloaded", Offloaded::by(*provider, kind.signature).share_since(signatures)}};
}

}  // namespace

void add_handshakes(const std::string& backend) {
  const bool on_host = backend == "host";
  const auto add_kind = [&](const Kind& kind, const std::string& variant) {
    const std::string name = std::string{kind.name} + "/" + backend + variant + "/servers:";
    for (const unsigned threads : on_host ? std::vector{1U} : std::vector{4U, 8U, 12U}) {
      const Crowd crowd{threads, on_host ? 8U : 512U, on_host ? 1 : 3};
      add_counted(name + std::to_string(threads), [=] { return compare(backend, kind, crowd); });
    }
  };
  for (const Waking waking : {Waking::callback, Waking::descriptor}) {
    const std::string by = waking == Waking::callback ? "/by:callback" : "/by:descriptor";
    add_kind({"handshake/x25519_p256", "X25519", "x25519_derive", "p256_sign", waking}, by);
    add_kind({"handshake/x25519_rsa2048", "X25519", "x25519_derive", "rsa2048_private", waking},
             by);
    if (support::has_mlkem(Library{})) {
      add_kind({"handshake/x25519mlkem768_p256", "X25519MLKEM768", "x25519mlkem768_encaps",
                "p256_sign", waking},
               by);
    }
    add_kind({"resumed/x25519", "X25519", "x25519_derive", "p256_sign", waking, true}, by);
  }
  constexpr Waking sync = Waking::never_pauses;
  add_kind({"handshake/sync_x25519_p256", "X25519", "x25519_derive", "p256_sign", sync}, "");
  add_kind({"resumed/sync_x25519", "X25519", "x25519_derive", "p256_sign", sync, true}, "");
}

}  // namespace gbp::bench
