// The public vectors, through the provider.

#include "vectors.hpp"

#include <map>
#include <string>

#include "kem.hpp"
#include "support/rsa.hpp"

namespace gbp::test::evp {
namespace {

TEST_SUITE_BEGIN("vectors");

bool is_p256(const Vector& vector) { return vector.fields.at("curve") == "p256"; }
bool is_valid(const Vector& vector) {
  return !vector.fields.contains("result") || vector.fields.at("result") == "valid";
}

Key ec_key(const Library& library, const Vector& vector, const std::string& point = "q",
           const Blob& scalar = {}) {
  return import(library, is_p256(vector) ? "P-256" : "P-384",
                join({4}, vector.bytes(point + "x"), vector.bytes(point + "y")), scalar);
}

Blob ecdsa_signature(const Vector& vector) { return der(vector.bytes("r"), vector.bytes("s")); }

// Runs `check` on each record, and returns how many there were.
std::uint64_t for_each_ec(std::initializer_list<const char*> files, auto check) {
  std::uint64_t ours = 0;
  for (const char* file : files) {
    for (const Vector& vector : read_vectors(file)) {
      CAPTURE(vector.fields.at("id"));
      check(vector);
      ++ours;
    }
  }
  return ours;
}

Counts on_both_curves(const Library& library, const std::string& operation) {
  const Counts first = counts(library, "p256_" + operation);
  const Counts second = counts(library, "p384_" + operation);
  return {.backend = first.backend + second.backend, .cpu = first.cpu + second.cpu};
}

TEST_CASE_FIXTURE(Compared, "EC key vectors") {
  for_each_ec({"ec_keycheck.txt"}, [&](const Vector& vector) {
    CHECK(same([&](const Library& library) {
            const Key key = ec_key(library, vector);
            return key && EVP_PKEY_public_check(context_for(library, key).get()) == 1;
          }) == is_valid(vector));
  });
  for_each_ec({"ec_keygen.txt"}, [&](const Vector& vector) {
    const Key key = ec_key(offloaded, vector, "q", vector.bytes("d"));
    CHECK(EVP_PKEY_check(context_for(offloaded, key).get()) == 1);
  });
}

TEST_CASE_FIXTURE(Compared, "ECDH vectors") {
  const std::uint64_t ours = for_each_ec({"ecdh.txt"}, [&](const Vector& vector) {
    CHECK(agree(offloaded, ec_key(offloaded, vector, "q", vector.bytes("d")),
                ec_key(offloaded, vector, "peer_")) == Output{1, vector.bytes("z")});
  });
  CHECK(on_both_curves(offloaded, "ecdh") == Counts{.backend = ours});
}

TEST_CASE_FIXTURE(Compared, "ECDSA verification vectors") {
  const std::uint64_t ours = for_each_ec(
      {"ecdsa_verify.txt", "ecdsa_sign.txt", "ecdsa_rfc6979.txt", "ecdsa_sign_deterministic.txt"},
      [&](const Vector& vector) {
        const int verdict = same([&](const Library& library) {
          const Key key = ec_key(library, vector);
          if (!key) return 0;
          const int whole = Scheme{key, vector.fields.at("hash").c_str()}.verify(
              library, ecdsa_signature(vector), vector.bytes("msg"));
          CHECK(verify_digest(library, key, ecdsa_signature(vector), vector.bytes("digest")) ==
                whole);
          return whole;
        });
        CHECK((verdict == 1) == is_valid(vector));
      });
  CHECK(on_both_curves(offloaded, "verify") == Counts{.backend = 2 * ours});
}

// Only a deterministic nonce can give the record's own signature.
TEST_CASE_FIXTURE(Compared, "ECDSA signing vectors") {
  const auto signed_by = [&](const Vector& vector, const Options& options) {
    return Scheme{ec_key(offloaded, vector, "q", vector.bytes("d")),
                  vector.fields.at("hash").c_str(), options}
        .sign(offloaded, vector.bytes("msg"))
        .bytes;
  };
  const std::uint64_t fresh = for_each_ec({"ecdsa_sign.txt"}, [&](const Vector& vector) {
    CHECK(verify_digest(unmodified, ec_key(unmodified, vector), signed_by(vector, {}),
                        vector.bytes("digest")) == 1);
  });
  std::uint64_t repeated = 0;
  if (is_at_least(2)) {
    repeated = for_each_ec(
        {"ecdsa_rfc6979.txt", "ecdsa_sign_deterministic.txt"}, [&](const Vector& vector) {
          CHECK(signed_by(vector, {{"nonce-type", "1"}}) == ecdsa_signature(vector));
        });
  }
  CHECK(on_both_curves(offloaded, "sign") == Counts{.backend = fresh, .cpu = repeated});
}

TEST_CASE_FIXTURE(Compared, "Ed25519 vectors") {
  Counts signs;
  Counts verifies;
  for (const char* file : {"ed25519_rfc8032.txt", "ed25519_sign.txt", "ed25519_verify.txt"}) {
    for (const Vector& vector : read_vectors(file)) {
      CAPTURE(vector.fields.at("id"));
      const Blob message = vector.bytes("msg");
      CHECK(Scheme{import(offloaded, nullptr, vector.bytes("pk"))}.verify(
                offloaded, vector.bytes("sig"), message) == (is_valid(vector) ? 1 : 0));
      ++verifies.backend;
      if (!vector.fields.contains("seed")) continue;
      CHECK(Scheme{import(offloaded, nullptr, vector.bytes("pk"), vector.bytes("seed"))}
                .sign(offloaded, message)
                .bytes == vector.bytes("sig"));
      ++signs.backend;
    }
  }
  CHECK(counts(offloaded, "ed25519_sign") == signs);
  CHECK(counts(offloaded, "ed25519_verify") == verifies);

  // OpenSSL 3.0 does not look at the point, and gbp's answer is OpenSSL's.
  for (const Vector& vector : read_vectors("ed25519_keycheck.txt")) {
    const int verdict = same([&](const Library& library) {
      return EVP_PKEY_public_check(
          context_for(library, import(library, nullptr, vector.bytes("pk"))).get());
    });
    if (is_valid(vector)) CHECK(verdict == 1);
  }
}

Key rsa_key(const Library& library, const Vector& vector) {
  const auto field = [&](const char* name) {
    return vector.fields.contains(name) ? vector.bytes(name) : Blob{};
  };
  return import_key(library,
                    support::RsaNumbers{field("n"), field("e"), field("d"), field("p"), field("q"),
                                        field("dp"), field("dq"), field("qinv")});
}

// Runs `check` on each record, which must count once: on that path, or on the CPU if its size is
// the `declined` one.
void for_each_rsa(const char* file, const Library& library, const std::string& operation,
                  const char* usual_path, auto check, std::string_view declined = "") {
  for (const Vector& vector : read_vectors(file)) {
    CAPTURE(vector.fields.at("id"));
    const char* const path = vector.fields.at("bits") == declined ? "cpu" : usual_path;
    const std::string name = "rsa" + vector.fields.at("bits") + "_" + operation;
    const std::uint64_t before = library.count(name, path);
    check(vector, rsa_key(library, vector));
    CHECK(library.count(name, path) == before + 1);
  }
}

// OpenSSL's interface takes no salt, so a PSS signature can only be verified.
TEST_CASE_FIXTURE(Compared, "RSA signing vectors") {
  const auto for_each = [&](const char* file, auto check) {
    for_each_rsa(file, offloaded, "private", "backend", check,
                 backend == "multibuffer" ? "3072" : "");
  };
  for_each("rsa_private_raw.txt", [&](const Vector& vector, const Key& key) {
    const auto raw = begin(offloaded, key, EVP_PKEY_sign_init, {{"rsa_padding_mode", "none"}});
    CHECK(sign(raw, vector.bytes("in"), 512).bytes == vector.bytes("out"));
    ERR_clear_error();
  });
  for_each("rsa_pkcs1_sign.txt", [&](const Vector& vector, const Key& key) {
    const Scheme scheme{key, vector.fields.at("hash").c_str()};
    CHECK(scheme.sign(offloaded, vector.bytes("msg"), 512).bytes == vector.bytes("sig"));
  });
  for_each("rsa_pss_sign.txt", [&](const Vector& vector, const Key& key) {
    const std::string salt = std::to_string(vector.bytes("salt").size());
    const Scheme scheme{key,
                        vector.fields.at("hash").c_str(),
                        {{"rsa_padding_mode", "pss"}, {"rsa_pss_saltlen", salt.c_str()}}};
    const Blob message = vector.bytes("msg");
    CHECK(scheme.verify(unmodified, scheme.sign(offloaded, message, 512).bytes, message) == 1);
  });
}

TEST_CASE_FIXTURE(Compared, "RSA verification vectors") {
  for (const char* file : {"rsa_pkcs1_verify.txt", "rsa_pss_verify.txt"}) {
    for_each_rsa(file, offloaded, "public", "cpu", [&](const Vector& vector, const Key& key) {
      Scheme scheme{key, vector.fields.at("hash").c_str()};
      if (vector.fields.contains("salt_len")) {
        scheme.options = {{"rsa_padding_mode", "pss"},
                          {"rsa_pss_saltlen", vector.fields.at("salt_len").c_str()}};
      }
      CHECK(scheme.verify(offloaded, vector.bytes("sig"), vector.bytes("msg")) ==
            (is_valid(vector) ? 1 : 0));
      ERR_clear_error();
    });
  }
}

// Runs `check` on each record with its type of key, on the back end and on the CPU path.
struct MlKemVectors : Compared {
  const Library on_cpu = load({{"GBP_OFFLOAD", "never"}});

  // The records that `check` counts must be all that was counted.
  void for_each(const char* file, std::string_view operation, auto check) const {
    std::map<std::string, std::uint64_t> runs;
    for (const Vector& vector : read_vectors(file)) {
      CAPTURE(vector.fields.at("id"));
      const std::string set = vector.fields.at("param").substr(sizeof "ml-kem");
      const std::string type = "ML-KEM-" + set;
      check(on_cpu, type.c_str(), vector);
      runs["mlkem" + set + "_" + std::string{operation}] += check(offloaded, type.c_str(), vector);
    }
    CHECK(runs.size() == 3);
    for (const auto& [name, count] : runs) {
      CHECK(counts(offloaded, name) == Counts{.backend = count});
      CHECK(counts(on_cpu, name) == Counts{.cpu = count});
    }
  }
};

TEST_CASE_FIXTURE(MlKemVectors, "ML-KEM key generation") {
  for_each("mlkem_keygen.txt", "keygen", [](const Library& library, auto type, const Vector& v) {
    const Blob seed = join(v.bytes("d"), v.bytes("z"));
    const decltype(exported(nullptr)) expected{
        {"seed", seed}, {"priv", v.bytes("dk")}, {"pub", v.bytes("ek")}};
    CHECK(exported(generate_from(library, type, seed)) == expected);
    CHECK(exported(from_octets(library, type, {{"seed", seed}})) == expected);
    return 1U;
  });
}

TEST_CASE_FIXTURE(MlKemVectors, "ML-KEM encapsulation") {
  for_each("mlkem_encaps.txt", "encaps", [](const Library& library, auto type, const Vector& v) {
    CHECK(encapsulate(library, from_octets(library, type, {{"pub", v.bytes("ek")}}),
                      v.bytes("m")) == Encapsulated{1, v.bytes("ct"), v.bytes("ss")});
    return 1U;
  });
}

TEST_CASE_FIXTURE(MlKemVectors, "ML-KEM decapsulation, with implicit rejection") {
  for_each("mlkem_decaps.txt", "decaps", [](const Library& library, auto type, const Vector& v) {
    const Key key = from_octets(library, type, {{"priv", v.bytes("dk")}});
    CHECK(decapsulate(library, key, v.bytes("ct")) == Output{1, v.bytes("ss")});
    return 1U;
  });
}

TEST_CASE_FIXTURE(MlKemVectors, "ML-KEM key checks") {
  for_each("mlkem_ek_check.txt", "encaps", [](const Library& library, auto type, const Vector& v) {
    CHECK(bool{from_octets(library, type, {{"pub", v.bytes("ek")}})} == is_valid(v));
    return 0U;
  });
  for_each("mlkem_dk_check.txt", "decaps", [](const Library& library, auto type, const Vector& v) {
    CHECK(bool{from_octets(library, type, {{"priv", v.bytes("dk")}})} == is_valid(v));
    return 0U;
  });
}

TEST_SUITE_END();

}  // namespace
}  // namespace gbp::test::evp
