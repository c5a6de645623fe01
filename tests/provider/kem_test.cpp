// ML-KEM and its hybrids through EVP.

#include "kem.hpp"

#include <openssl/proverr.h>

#include <array>
#include <future>
#include <numeric>
#include <span>
#include <string>
#include <tuple>

#include "weak_points.hpp"

namespace gbp::test::evp {
namespace {

constexpr auto mlkem_types = std::span{kem_types}.first<3>();
constexpr const char* mlkem768 = "ML-KEM-768";

Blob counting(std::size_t size, std::uint8_t first = 0) {
  Blob bytes(size);
  std::iota(bytes.begin(), bytes.end(), first);
  return bytes;
}

Blob flipped(Blob bytes, std::size_t at) {
  bytes.at(at) ^= 1U;
  return bytes;
}

TEST_CASE_FIXTURE(WithKems,
                  "KEM keys are gbp's, and describe themselves as unmodified OpenSSL's do") {
  const std::array<std::array<int, 4>, 6> sizes{{{512, 128, 768, 800},
                                                 {768, 192, 1088, 1184},
                                                 {1024, 256, 1568, 1568},
                                                 {768, 192, 1120, 1216},
                                                 {768, 192, 1153, 1249},
                                                 {1024, 256, 1665, 1665}}};
  for (std::size_t i = 0; i < kem_types.size(); ++i) {
    const KemType& type = kem_types.at(i);
    INFO(std::string{type.name});
    CHECK(std::string{OSSL_PROVIDER_get0_name(
              EVP_PKEY_get0_provider(generate(on_cpu, type.name).get()))} == "gbp");
    CHECK(alike([&](const Library& library) {
            const Key key = generate(library, type.name);
            return std::array{EVP_PKEY_get_bits(key.get()), EVP_PKEY_get_security_bits(key.get()),
                              EVP_PKEY_get_size(key.get()), static_cast<int>(share_of(key).size())};
          }) == sizes.at(i));
    alike([&](const Library& library) {
      const Key key = generate(library, type.name);
      const KeyContext context = context_for(library, key);
      EVP_PKEY_encapsulate_init(context.get(), nullptr);
      const KeyContext maker = support::key_generator(library, type.name);
      auto options = names_in(EVP_PKEY_CTX_settable_params(maker.get()));
      auto settable = names_in(EVP_PKEY_settable_params(key.get()));
      // For fetching its parts, which gbp does not.
      for (auto* names : {&options, &settable}) std::erase(*names, OSSL_PKEY_PARAM_PROPERTIES);
      auto importable = names_in(EVP_PKEY_fromdata_settable(maker.get(), EVP_PKEY_KEYPAIR));
      std::ranges::sort(importable);
      auto gettable = names_in(EVP_PKEY_gettable_params(key.get()));
      for (const char* later_than_3_5 : {"security-category", "ri-type", "kemri-kdf-alg"}) {
        std::erase(gettable, later_than_3_5);
      }
      return std::tuple{gettable,
                        settable,
                        names_in(EVP_PKEY_CTX_settable_params(context.get())),
                        options,
                        importable,
                        octets(key, "pub").size(),
                        octets(key, "priv").size(),
                        octets(key, "seed").size()};
    });
  }
}

TEST_CASE_FIXTURE(WithKems, "each KEM agrees with the reference, in both directions") {
  for (const KemType& type : kem_types) {
    INFO(std::string{type.name});
    for (const Library* library : {&offloaded, &on_cpu}) {
      for (const auto& [receiver, sender] :
           {std::pair{library, &reference}, std::pair{&reference, library}}) {
        const Key key = generate(*receiver, type.name);
        const Key peer = from_share(*sender, type.name, share_of(key));
        const Encapsulated sent = encapsulate(*sender, peer);
        CHECK(sent.secret.size() == type.secret_size);
        CHECK(decapsulate(*receiver, key, sent.ciphertext) == Output{1, sent.secret});
        CHECK(encapsulate(*sender, peer).secret != sent.secret);

        const Output rejected = decapsulate(*receiver, key, flipped(sent.ciphertext, 100));
        CHECK(rejected.result == 1);
        CHECK(rejected.bytes != sent.secret);
      }
    }
  }
}

TEST_CASE_FIXTURE(WithKems, "a seed, a message and an expanded key are all for the back end") {
  for (const KemType& type : mlkem_types) {
    alike([&](const Library& library) {
      const Key key = generate_from(library, type.name, counting(64));
      const Key bare = from_octets(library, type.name, {{"priv", octets(key, "priv")}});
      const Encapsulated sent = encapsulate(library, key, counting(32));
      CHECK(decapsulate(library, bare, sent.ciphertext) == Output{1, sent.secret});
      CHECK(octets(key, "seed") == counting(64));
      return std::tuple{exported(key), exported(bare), sent,
                        decapsulate(library, key, flipped(sent.ciphertext, 0))};
    });
    const std::string name = type.lattice;
    CHECK(counts(offloaded, name + "_keygen") == Counts{.backend = 1});
    CHECK(counts(offloaded, name + "_encaps") == Counts{.backend = 1});
    CHECK(counts(offloaded, name + "_decaps") == Counts{.backend = 2});
  }
}

TEST_CASE_FIXTURE(WithKems, "a seed serves for one key, and a message for one encapsulation") {
  for (const Library* library : {&reference, &on_cpu, &offloaded}) {
    const KeyContext generator = support::key_generator(*library, mlkem768);
    REQUIRE(set_octets(generator, "seed", counting(64)) == 1);
    const Key key = support::generate(generator);
    CHECK(octets(support::generate(generator), "seed") != counting(64));

    const KeyContext context = context_for(*library, key);
    REQUIRE(EVP_PKEY_encapsulate_init(context.get(), nullptr) == 1);
    REQUIRE(set_octets(context, "ikme", counting(32)) == 1);
    std::size_t size = 0;
    CHECK(EVP_PKEY_encapsulate(context.get(), nullptr, &size, nullptr, nullptr) == 1);
    const Encapsulated known = encapsulate(*library, key, counting(32));
    CHECK(encapsulate(context) == known);
    CHECK(encapsulate(context).secret != known.secret);
  }
}

TEST_CASE_FIXTURE(WithKems, "a key from stock keeps its seed, and is whole in every form") {
  for (const KemType& type : mlkem_types) {
    const Key key = generate(offloaded, type.name);
    CHECK(counts(offloaded, type.lattice + std::string{"_keygen"}) == Counts{.stock = 1});
    CHECK(EVP_PKEY_check(context_for(offloaded, key).get()) == 1);
    const Key again = generate_from(reference, type.name, octets(key, "seed"));
    CHECK(exported(key) == exported(again));
    CHECK(EVP_PKEY_eq(key.get(), again.get()) == 1);
  }
}

TEST_CASE_FIXTURE(WithKems,
                  "KEM keys are copied, compared and checked as unmodified OpenSSL's are") {
  for (const KemType& type : kem_types) {
    INFO(std::string{type.name});
    CHECK(alike([&](const Library& library) {
            const Key key = generate(library, type.name);
            const Key copy{EVP_PKEY_dup(key.get())};
            const Key peer = from_share(library, type.name, share_of(key));
            const Encapsulated sent = encapsulate(library, peer);
            // OpenSSL 4.0.1 cannot decapsulate with a copy of its own key.
            if (&library != &unmodified || OPENSSL_version_major() < 4) {
              CHECK(decapsulate(library, copy, sent.ciphertext).bytes == sent.secret);
            }
            return std::array{EVP_PKEY_eq(key.get(), peer.get()),
                              EVP_PKEY_eq(key.get(), generate(library, type.name).get()),
                              EVP_PKEY_eq(key.get(), blank_key(library, type.name).get()),
                              EVP_PKEY_public_check(context_for(library, peer).get()),
                              EVP_PKEY_pairwise_check(context_for(library, peer).get())};
          }) == std::array{1, 0, 0, 1, type.curve == nullptr ? 0 : 1});
  }
}

TEST_CASE_FIXTURE(WithKems, "an X25519MLKEM768 key is exported and imported whole") {
  const char* type = "X25519MLKEM768";
  const Key key = generate(offloaded, type);
  const Encapsulated sent = encapsulate(offloaded, key);
  CHECK(alike([&](const Library& library) {
          const Key copy = from_octets(library, type, {{"priv", octets(key, "priv")}});
          CHECK(share_of(copy) == share_of(key));
          return decapsulate(library, copy, sent.ciphertext);
        }) == Output{1, sent.secret});
}

TEST_CASE_FIXTURE(WithKems,
                  "a key of the default provider's works with gbp's KEM, and the reverse") {
  if (!is_at_least(5)) return;
  for (const KemType& type : kem_types) {
    INFO(std::string{type.name});
    for (const auto& [maker, user] : {std::pair{"provider=default", "provider=gbp"},
                                      std::pair{"provider=gbp", "provider=default"}}) {
      const KeyContext generator{EVP_PKEY_CTX_new_from_name(offloaded.get(), type.name, maker)};
      REQUIRE(EVP_PKEY_keygen_init(generator.get()) == 1);
      const Key key = support::generate(generator);
      const Encapsulated sent =
          encapsulate(unmodified, from_share(unmodified, type.name, share_of(key)));
      const std::string preferred = std::string{"?"} + user;
      const KeyContext context{
          EVP_PKEY_CTX_new_from_pkey(offloaded.get(), key.get(), preferred.c_str())};
      REQUIRE(EVP_PKEY_decapsulate_init(context.get(), nullptr) == 1);
      const auto decapsulations = [&] {
        return counts(offloaded, type.lattice + std::string{"_decaps"}).backend;
      };
      const auto before = decapsulations();
      CHECK(output(type.secret_size, [&](unsigned char* out, std::size_t* size) {
              return EVP_PKEY_decapsulate(context.get(), out, size, sent.ciphertext.data(),
                                          sent.ciphertext.size());
            }) == Output{1, sent.secret});
      // The default provider's hybrids fetch their parts anew, and find gbp's.
      const bool is_gbps = type.curve != nullptr || std::string{user} == "provider=gbp";
      CHECK(decapsulations() - before == (is_gbps ? 1 : 0));
    }
  }
}

TEST_CASE_FIXTURE(WithKems, "a secret may overwrite its ciphertext") {
  for (const KemType& type : kem_types) {
    INFO(std::string{type.name});
    for (const Library* library : {&on_cpu, &offloaded}) {
      const Key key = generate(*library, type.name);
      auto [result, bytes, sent] = encapsulate(*library, key);
      const KeyContext context = context_for(*library, key);
      REQUIRE(EVP_PKEY_decapsulate_init(context.get(), nullptr) == 1);
      std::size_t size = bytes.size();
      CHECK(EVP_PKEY_decapsulate(context.get(), bytes.data(), &size, bytes.data(), size) == 1);
      bytes.resize(size);
      CHECK(bytes == sent);
    }
  }
}

TEST_CASE_FIXTURE(WithKems, "threads may share a KEM key from its first use") {
  const Key key = generate(reference, mlkem768);
  for (const Library* library : {&on_cpu, &offloaded}) {
    const Key peer = from_share(*library, mlkem768, share_of(key));
    std::array<std::future<Encapsulated>, 4> threads;
    for (auto& thread : threads) {
      thread = std::async(std::launch::async, [&] { return encapsulate(*library, peer); });
    }
    for (auto& thread : threads) {
      const Encapsulated sent = thread.get();
      CHECK(decapsulate(reference, key, sent.ciphertext) == Output{1, sent.secret});
    }
  }
}

TEST_CASE_FIXTURE(WithKems, "an expanded key is refused if a coefficient is q too large") {
  constexpr unsigned q = 3329;
  constexpr std::size_t vector = 1152;
  constexpr std::size_t public_key = vector + 32;
  for (const std::size_t start : {std::size_t{0}, vector}) {  // in s and in t
    Blob key = octets(generate_from(reference, mlkem768, counting(64)), "priv");
    const auto low_coefficient = [&](std::size_t at) { return key[at] | (key[at + 1] & 15U) << 8; };
    std::size_t at = start;
    while (low_coefficient(at) + q > 4095) at += 3;
    const unsigned raised = low_coefficient(at) + q;
    key[at] = static_cast<std::uint8_t>(raised);
    key[at + 1] = static_cast<std::uint8_t>((key[at + 1] & 0xf0U) | raised >> 8);
    REQUIRE(EVP_Q_digest(unmodified.get(), "SHA3-256", nullptr, &key[vector], public_key,
                         &key[vector + public_key], nullptr) == 1);
    CHECK(refusal([&](const Library& in) { return from_octets(in, mlkem768, {{"priv", key}}); }) ==
          PROV_R_INVALID_KEY);
  }
}

TEST_CASE_FIXTURE(WithKems, "a bad ML-KEM key is refused with the default provider's error") {
  const Key key = generate_from(reference, mlkem768, counting(64));
  const Blob seed = counting(64);
  const Blob expanded = octets(key, "priv");
  const Blob other = octets(generate(reference, mlkem768));
  const auto importing = [&](const NamedOctets& values, int selection = EVP_PKEY_KEYPAIR) {
    return refusal([&](const Library& in) { return from_octets(in, mlkem768, values, selection); });
  };
  CHECK(importing({}) == PROV_R_MISSING_KEY);
  CHECK(importing({{"seed", seed}}, EVP_PKEY_PUBLIC_KEY) == PROV_R_MISSING_KEY);
  CHECK(importing({{"seed", counting(63)}}) == PROV_R_INVALID_SEED_LENGTH);
  CHECK(importing({{"priv", seed}}) == PROV_R_INVALID_KEY_LENGTH);
  CHECK(importing({{"pub", join(other, Blob{0})}}) == PROV_R_INVALID_KEY_LENGTH);
  CHECK(importing({{"pub", Blob(other.size(), 0xff)}}) == PROV_R_INVALID_KEY);
  CHECK(importing({{"priv", expanded}, {"pub", other}}) == PROV_R_INVALID_KEY);
  for (const std::size_t at : {0U, 1500U, 2350U}) {  // in s, t and the hash
    CHECK(importing({{"priv", flipped(expanded, at)}}) == PROV_R_INVALID_KEY);
  }
  for (const std::size_t at : {0U, 63U}) {  // in d and z
    CHECK(importing({{"seed", flipped(seed, at)}, {"priv", expanded}}) == PROV_R_INVALID_KEY);
  }
  CHECK(refusal([&](const Library& in) { return generate_from(in, mlkem768, counting(32)); }) ==
        PROV_R_INVALID_SEED_LENGTH);
  CHECK(alike([&](const Library& library) {
          return octets(from_octets(library, mlkem768, {{"seed", seed}, {"pub", other}}));
        }) == octets(key));
}

TEST_CASE_FIXTURE(WithKems, "a KEM refuses short buffers, missing keys and changes to a key") {
  for (const KemType& type : kem_types) {
    INFO(std::string{type.name});
    const Blob share = share_of(generate(reference, type.name));
    const Encapsulated sent = encapsulate(reference, from_share(reference, type.name, share));
    const auto encapsulating = [&](std::size_t room, std::size_t secret_room) {
      return refusal([&](const Library& library) {
        const KeyContext context = context_for(library, from_share(library, type.name, share));
        EVP_PKEY_encapsulate_init(context.get(), nullptr);
        return encapsulate(context, room, secret_room).result;
      });
    };
    CHECK(encapsulating(sent.ciphertext.size() - 1, 64) == PROV_R_OUTPUT_BUFFER_TOO_SMALL);
    CHECK(encapsulating(2048, sent.secret.size() - 1) == PROV_R_OUTPUT_BUFFER_TOO_SMALL);
    // libcrypto refuses this itself, and gives no reason.
    CHECK(refusal([&](const Library& in) {
            const KeyContext context = context_for(in, from_share(in, type.name, share));
            EVP_PKEY_encapsulate_init(context.get(), nullptr);
            return output(2048,
                          [&](unsigned char* out, std::size_t* size) {
                            return EVP_PKEY_encapsulate(context.get(), out, size, nullptr, size);
                          })
                .result;
          }) == 0);
    CHECK(refusal([&](const Library& in) {
            return decapsulate(in, generate(in, type.name), sent.ciphertext, 31).result;
          }) == PROV_R_OUTPUT_BUFFER_TOO_SMALL);
    CHECK(alike([&](const Library& in) {
            return decapsulate(in, generate(in, type.name), join(sent.ciphertext, Blob{0}));
          }) == Output{});
    CHECK(refusal([&](const Library& in) {
            return encapsulate(in, blank_key(in, type.name)).result;
          }) == PROV_R_MISSING_KEY);
    CHECK(refusal([&](const Library& in) {
            return decapsulate(in, from_share(in, type.name, share), sent.ciphertext).result;
          }) == PROV_R_MISSING_KEY);
    CHECK(refusal([&](const Library& in) {
            return EVP_PKEY_set1_encoded_public_key(generate(in, type.name).get(), share.data(),
                                                    share.size());
          }) == PROV_R_OPERATION_NOT_SUPPORTED_FOR_THIS_KEYTYPE);
  }
  CHECK(refusal([&](const Library& in) {
          return encapsulate(in, generate(in, mlkem768), counting(31)).result;
        }) == PROV_R_INVALID_SEED_LENGTH);
}

TEST_CASE_FIXTURE(WithKems,
                  "a hybrid refuses each small-order point, and leaves no half a secret") {
  const char* type = "X25519MLKEM768";
  Blob share = share_of(generate(on_cpu, type));
  for (const auto& point : small_order_points()) {
    std::ranges::copy(point, share.end() - 32);
    // OpenSSL 3.5 takes such a share, and refuses it only on encapsulating.
    CHECK((from_share(on_cpu, type, share) != nullptr) == is_at_least(5));
    for (const Library* library : {&on_cpu, &offloaded}) {
      const KeyContext context =
          context_for(*library, from_octets(*library, type, {{"pub", share}}));
      REQUIRE(EVP_PKEY_encapsulate_init(context.get(), nullptr) == 1);
      Blob left(64, 1);
      std::size_t room = left.size();
      CHECK(output(1120, [&](unsigned char* out, std::size_t* size) {
              return EVP_PKEY_encapsulate(context.get(), out, size, left.data(), &room);
            }) == Output{});
      CHECK(left == Blob(64));
    }
  }
  CHECK(counts(offloaded, "x25519mlkem768_encaps") ==
        Counts{.backend = small_order_points().size()});
}

TEST_CASE_FIXTURE(WithKems, "when the back end fails, fallback decides for a KEM too") {
  const Library::Settings failing{{"GBP_BACKEND", "daemon"}, {"GBP_OFFLOAD", "always"}};
  const Library forgiving = load(failing);
  const Library strict = load({*failing.begin(), *failing.rbegin(), {"GBP_FALLBACK", "no"}});
  for (const KemType& type : kem_types) {
    const Key key = generate(forgiving, type.name);
    const Encapsulated sent = encapsulate(forgiving, key);
    CHECK(decapsulate(forgiving, key, sent.ciphertext) == Output{1, sent.secret});
    CHECK_FALSE(generate(strict, type.name));
    CHECK(encapsulate(strict, from_share(strict, type.name, share_of(key))).result == 0);
  }
  CHECK(counts(forgiving, "x25519mlkem768_encaps") == Counts{.cpu = 1});
  CHECK(counts(forgiving, "mlkem768_encaps") == Counts{.cpu = 3});
}

}  // namespace
}  // namespace gbp::test::evp
