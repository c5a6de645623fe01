// Handshakes in memory with the post-quantum groups.

#include <algorithm>
#include <cstddef>
#include <string>

#include "faulty_fixture.hpp"
#include "kem.hpp"
#include "stack_gauge.hpp"

namespace gbp::test {
namespace {

using evp::kem_types;
using evp::KemType;
using evp::WithKems;

Terms only(const char* group) { return {.groups = group, .server_groups = group}; }

TEST_CASE_FIXTURE(WithKems, "a server answers X25519MLKEM768 with one trip and one pause") {
  for (const bool by_callback : {false, true}) {
    Terms terms = only("X25519MLKEM768");
    terms.by_callback = by_callback;
    terms.ed25519 = true;  // whose signature always pauses, once
    const Library library = load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
    const Handshake seen = shake_hands(reference, library, unmodified, terms);
    CHECK(seen.group == "X25519MLKEM768");
    CHECK(seen.pauses == 2);
    CHECK(counts(library, "ed25519_sign") == Counts{.backend = 1});
    CHECK(counts(library, "x25519mlkem768_encaps") == Counts{.backend = 1});
    for (const char* part : {"mlkem768_encaps", "x25519_keygen", "x25519_derive"}) {
      CHECK(counts(library, part) == Counts{});
    }
  }
}

TEST_CASE_FIXTURE(WithKems, "a hybrid that is kept on the CPU is not routed again by its parts") {
  const Library library = load();
  const support::Key key = evp::generate(on_cpu, "X25519MLKEM768");
  const support::Key theirs = evp::from_share(library, "X25519MLKEM768", evp::share_of(key));
  CHECK(pauses_under_load([&] { evp::encapsulate(library, theirs); }));
  CHECK(counts(library, "x25519mlkem768_encaps").backend == 1);
  for (const std::string part : {"mlkem768_encaps", "x25519_derive"}) {
    CHECK(library.parameter("stats").find("gbp_device_healthy{op=\"" + part) == std::string::npos);
  }
}

TEST_CASE_FIXTURE(WithFaults, "a back end that lacks only the hybrid gets its parts") {
  inject(Fault::no_hybrid);
  const Library library = load_faulty({{"GBP_BACKEND", "host"}});
  const support::Key key = evp::generate(load({{"GBP_BACKEND", "none"}}), "X25519MLKEM768");
  const support::Key theirs = evp::from_share(library, "X25519MLKEM768", evp::share_of(key));
  CHECK(pauses_under_load([&] { evp::encapsulate(library, theirs); }));
  CHECK(counts(library, "x25519mlkem768_encaps").backend == 0);
  CHECK(counts(library, "x25519_derive").backend + counts(library, "mlkem768_encaps").backend != 0);
}

TEST_CASE_FIXTURE(WithKems, "each post-quantum group is on the back end, on either side") {
  for (const KemType& type : kem_types) {
    INFO(std::string{type.group});
    const Library library = load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
    CHECK(shake_hands(reference, library, unmodified, only(type.group)).group == type.group);
    CHECK(shake_hands(library, reference, unmodified, only(type.group)).group == type.group);
    const std::string lattice = type.lattice;
    const std::string curve = type.curve == nullptr ? "" : type.curve;
    CHECK(counts(library, lattice + "_keygen") == Counts{.stock = 1});
    CHECK(counts(library, lattice + "_decaps") == Counts{.backend = 1});
    CHECK(counts(library, curve == "x25519" ? "x25519mlkem768_encaps" : lattice + "_encaps") ==
          Counts{.backend = 1});
    CHECK(derives(library) == Counts{.backend = curve == "x25519" ? 1U : 0U});
    CHECK(counts(library, "p256_ecdh") == Counts{.backend = curve == "p256" ? 2U : 0U});
    CHECK(counts(library, "p384_ecdh") == Counts{.backend = curve == "p384" ? 2U : 0U});
  }
}

TEST_CASE_FIXTURE(WithKems, "a server that names the hybrid still serves older clients") {
  const char* groups = "X25519MLKEM768:X25519:P-256";
  const auto chosen = [&](const Library& client, const char* offer, int version = TLS1_3_VERSION) {
    const Terms terms{.groups = offer, .version = version, .server_groups = groups};
    return shake_hands(client, offloaded, unmodified, terms).group;
  };
  CHECK(chosen(unmodified, "X25519:P-256") == "x25519");
  CHECK(chosen(reference, groups, TLS1_2_VERSION) == "x25519");
  CHECK(chosen(reference, "P-384:X25519MLKEM768") == "X25519MLKEM768");  // on a second hello
}

TEST_CASE_FIXTURE(WithKems, "a whole handshake leaves a quarter of a job's stack unused") {
  for (const KemType& type : kem_types) {
    for (const Library* library : {&on_cpu, &offloaded}) {
      const auto [client, server] = stack_depths(*library, unmodified, only(type.group));
      const std::string where = library == &on_cpu ? " on the CPU" : " offloaded";
      INFO(std::string{type.group}, where, ": client ", client, " bytes, server ", server);
      CHECK(std::min(client, server) > 2048);
      CHECK(std::max(client, server) < stack_limit);
    }
  }
}

TEST_CASE_FIXTURE(WithKems, "so do the import, the export and the check of the largest key") {
  const char* type = "ML-KEM-1024";
  const support::Key model = evp::generate(reference, type);
  for (const Library* library : {&on_cpu, &offloaded}) {
    for (const char* form : {"seed", "priv"}) {
      const std::size_t depth = StackGauge::depth_of([&] {
        const auto key = evp::from_octets(*library, type, {{form, evp::octets(model, form)}});
        CHECK(EVP_PKEY_check(evp::context_for(*library, key).get()) == 1);
        CHECK_FALSE(evp::exported(key).empty());
      });
      INFO(std::string{form}, ": ", depth, " bytes");
      CHECK(depth < stack_limit);
    }
  }
}

TEST_CASE_FIXTURE(WithKems, "the CPU path serves each group inside a job") {
  for (const KemType& type : kem_types) {
    const Library server = load({{"GBP_BACKEND", "none"}});
    CHECK(shake_hands(offloaded, server, unmodified, only(type.group)).pauses == 0);
    CHECK(counts(server, type.lattice + std::string{"_encaps"}) == Counts{.cpu = 1});
  }
}

}  // namespace
}  // namespace gbp::test
