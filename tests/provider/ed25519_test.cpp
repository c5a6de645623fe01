// The provider's answers for Ed25519, beside the default provider's, and for the calls that only
// newer versions of OpenSSL have.

#include "gbp/ops/ed25519.hpp"

#include <dlfcn.h>

#include <tuple>
#include <vector>

#include "evp.hpp"

namespace gbp::test::evp {
namespace {

Blob from_hex(const std::string& digits) {
  Blob bytes(digits.size() / 2);
  REQUIRE(OPENSSL_hexstr2buf_ex(bytes.data(), bytes.size(), nullptr, digits.c_str(), '\0') == 1);
  return bytes;
}

// The eight points of small order, and every other way to write them.
std::vector<Blob> small_order_encodings() {
  const std::string zeros(62, '0');
  const std::string top = std::string(60, 'f') + "7f";
  std::vector<Blob> encodings;
  for (const std::string& y :
       {"00" + zeros, "01" + zeros, "ec" + top, "ed" + top, "ee" + top,
        std::string{"26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05"},
        std::string{"c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a"}}) {
    encodings.push_back(from_hex(y));
    encodings.emplace_back(from_hex(y)).back() |= 0x80;
  }
  return encodings;
}

struct Ed25519 : Compared {
  const Blob seed = Blob(32, 7);
  const Blob point = octets(key(unmodified));
  const Blob message = Blob(130, 'm');

  [[nodiscard]] Key key(const Library& library) const { return import(library, nullptr, {}, seed); }

  Output signed_alike(const Blob& text, const Options& options = {}, std::size_t room = 64) const {
    return same([&](const Library& library) {
      return Scheme{key(library), nullptr, options}.sign(library, text, room);
    });
  }

  int verdict(const Blob& signer, const Blob& signature, const Blob& text,
              const Options& options = {}) const {
    return same([&](const Library& library) {
      return Scheme{import(library, nullptr, signer), nullptr, options}.verify(library, signature,
                                                                               text);
    });
  }

  [[nodiscard]] Counts signs() const { return counts(offloaded, "ed25519_sign"); }
  [[nodiscard]] Counts verifies() const { return counts(offloaded, "ed25519_verify"); }
};

TEST_CASE_FIXTURE(Ed25519, "Ed25519 takes messages of any length, and passes long ones through") {
  constexpr std::size_t longest = ed25519::longest_hashed_on_device;
  for (const std::size_t size : std::array<std::size_t, 6>{0, 1, 160, 161, longest, longest + 1}) {
    const Blob text(size, 'x');
    const Blob signature = signed_alike(text).bytes;
    CHECK(verdict(point, signature, text) == 1);
    CHECK(verdict(point, signature, Blob(size == 0 ? 1 : size, 'y')) == 0);
  }
  CHECK(signs() == Counts{.backend = 5, .cpu = 1});
  CHECK(verifies() == Counts{.backend = 10, .cpu = 2});
}

TEST_CASE_FIXTURE(Ed25519, "Ed25519 size queries, short buffers, and missing halves") {
  CHECK(signed_alike(message, {}, 0) == Output{1, Blob(64)});
  CHECK(signed_alike(message, {}, 63).result == 0);
  CHECK(same([&](const Library& library) {
          return Scheme{import(library, nullptr, point)}.sign(library, message);
        }).result == 0);
  CHECK(signs() == Counts{.cpu = 2});

  const Blob signature = signed_alike(message, {}, 100).bytes;
  CHECK(verdict(point, {signature.begin(), signature.end() - 1}, message) == 0);
  CHECK(verdict(point, join(signature, Blob{0}), message) == 0);
  CHECK(verifies() == Counts{.cpu = 2});
}

TEST_CASE_FIXTURE(Ed25519,
                  "Ed25519 accepts the small-order and non-canonical points that OpenSSL does") {
  std::uint64_t cases = 0;
  int accepted = 0;
  for (const Blob& signer : small_order_encodings()) {
    for (const Blob& commitment : small_order_encodings()) {
      accepted += verdict(signer, join(commitment, Blob(32)), message);
      ++cases;
    }
  }
  CHECK(accepted > 4);
  CHECK(verifies() == Counts{.backend = cases});
}

TEST_CASE_FIXTURE(Ed25519, "Ed25519 refuses an S that is not reduced, and a key off the curve") {
  const Blob order = from_hex("edd3f55c1a631258d69cf7a2def9de1400000000000000000000000000000010");
  const Blob neutral = join({1}, Blob(31));
  CHECK(verdict(neutral, join(neutral, Blob(32)), message) == 1);
  CHECK(verdict(neutral, join(neutral, order), message) == 0);

  const Blob good = signed_alike(message).bytes;
  Blob unreduced = good;
  for (unsigned i = 0, carry = 0; i < 32; ++i, carry >>= 8) {
    carry += unsigned{good[32 + i]} + order[i];
    unreduced[32 + i] = static_cast<std::uint8_t>(carry);
  }
  CHECK(verdict(point, unreduced, message) == 0);
  CHECK(verdict(join({2}, Blob(31)), good, message) == 0);
  CHECK(verifies() == Counts{.backend = 4});
}

TEST_CASE_FIXTURE(Ed25519,
                  "gbp never signs with a seed that is stored beside another's public key") {
  const Blob stranger = octets(import(unmodified, nullptr, {}, Blob(32, 8)));
  CHECK(same([&](const Library& library) {
          return Scheme{import(library, nullptr, stranger, seed)}.sign(library, message);
        }).bytes != signed_alike(message).bytes);
  CHECK(signs() == Counts{.backend = 1, .cpu = 1});
}

TEST_CASE_FIXTURE(Ed25519, "a generated Ed25519 key serves a reused context inside a job") {
  const Key made = generate(offloaded, "ED25519");
  const HashContext context = Scheme{made}.begin(offloaded, EVP_DigestSignInit_ex);
  std::vector<Output> signatures;
  Job job{[&] {
    for (int i = 0; i < 3; ++i) {
      EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, nullptr);
      signatures.push_back(Scheme::sign(context, message));
    }
  }};
  CHECK(finish(job) == 3);
  const Key copy = import(unmodified, nullptr, {}, octets(made, OSSL_PKEY_PARAM_PRIV_KEY));
  CHECK(signatures == std::vector(3, Scheme{copy}.sign(unmodified, message)));
  CHECK(counts(offloaded, "ed25519_keygen") == Counts{.stock = 1});
}

TEST_CASE_FIXTURE(Ed25519,
                  "Ed25519ph and Ed25519ctx pass through" * doctest::skip(!is_at_least(2))) {
  for (const Options& options : {Options{{"instance", "Ed25519ph"}},
                                 Options{{"instance", "Ed25519ctx"}, {"context-string", "gbp"}}}) {
    CHECK(verdict(point, signed_alike(message, options).bytes, message, options) == 1);
  }
  signed_alike(message, {{"context-string", "gbp"}});
  CHECK(signs() == Counts{.cpu = 3});
  CHECK(verifies() == Counts{.cpu = 2});
}

// The tests are built with 3.0's headers.
KeyContext begin_by_name(const Library& library, const Key& key, const char* function,
                         const char* algorithm) {
  using Init = int(EVP_PKEY_CTX*, EVP_SIGNATURE*, const OSSL_PARAM*);
  const support::Handle<EVP_SIGNATURE, EVP_SIGNATURE_free> fetched{
      EVP_SIGNATURE_fetch(library.get(), algorithm, nullptr)};
  KeyContext context = context_for(library, key);
  REQUIRE(reinterpret_cast<Init*>(::dlsym(RTLD_DEFAULT, function))(context.get(), fetched.get(),
                                                                   nullptr) == 1);
  return context;
}

TEST_CASE_FIXTURE(Ed25519, "signature algorithms work by name with gbp's keys" *
                               doctest::skip(!is_at_least(4))) {
  const auto round_trip = [&](const Library& library, const Key& mine, const char* algorithm) {
    const Output made =
        sign(begin_by_name(library, mine, "EVP_PKEY_sign_message_init", algorithm), message);
    CHECK(verify(begin_by_name(library, mine, "EVP_PKEY_verify_message_init", algorithm),
                 made.bytes, message) == 1);
    return made;
  };
  for (const char* algorithm : {"ED25519", "ED25519ph"}) {
    same([&](const Library& library) { return round_trip(library, key(library), algorithm); });
  }
  round_trip(offloaded, generate_p256(offloaded), "ECDSA-SHA256");
  CHECK(same([&](const Library& library) {
          return sign_digest(library, key(library), Blob(64));
        }).result == 0);
  CHECK(signs() == Counts{.backend = 1, .cpu = 1});
  CHECK(verifies() == Counts{.backend = 1});
}

TEST_CASE_FIXTURE(Compared, "DHKEM works with gbp's keys" * doctest::skip(!is_at_least(2))) {
  for (const Key& mine : {generate_p256(offloaded), generate(offloaded, "X25519")}) {
    const KeyContext context = context_for(offloaded, mine);
    Blob wrapped(256);
    std::size_t size = wrapped.size();
    REQUIRE(EVP_PKEY_encapsulate_init(context.get(), nullptr) == 1);
    REQUIRE(EVP_PKEY_CTX_set_kem_op(context.get(), "DHKEM") == 1);
    const Output sent = output(64, [&](unsigned char* out, std::size_t* room) {
      return EVP_PKEY_encapsulate(context.get(), wrapped.data(), &size, out, room);
    });
    REQUIRE(EVP_PKEY_decapsulate_init(context.get(), nullptr) == 1);
    REQUIRE(EVP_PKEY_CTX_set_kem_op(context.get(), "DHKEM") == 1);
    CHECK(sent.result == 1);
    CHECK(sent == output(64, [&](unsigned char* out, std::size_t* room) {
            return EVP_PKEY_decapsulate(context.get(), out, room, wrapped.data(), size);
          }));
  }
}

}  // namespace
}  // namespace gbp::test::evp
