// The provider's answers for EC keys, beside the default provider's.

#define OPENSSL_SUPPRESS_DEPRECATED  // programs still reach for an EC_KEY

#include <openssl/obj_mac.h>
#include <openssl/x509.h>

#include <array>
#include <random>
#include <tuple>
#include <vector>

#include "evp.hpp"

namespace gbp::test::evp {
namespace {

// Arithmetic for building cases, on big-endian numbers and encoded points.
class Curve {
 public:
  const Blob n = bytes_of(EC_GROUP_get0_order(group()));
  const Blob p = bytes_of(EC_GROUP_get0_field(group()));

  // All three are modulo n.
  [[nodiscard]] Blob times(const Blob& a, const Blob& b) const { return modular(BN_mod_mul, a, b); }
  [[nodiscard]] Blob minus(const Blob& a, const Blob& b) const { return modular(BN_mod_sub, a, b); }
  [[nodiscard]] Blob over(const Blob& a, const Blob& b) const {
    return times(a, modular(BN_mod_exp, b, minus({0}, {2})));
  }

  static Blob plus(const Blob& a, const Blob& b) {
    const Number sum = number(a);
    BN_add(sum.get(), sum.get(), number(b).get());
    return bytes_of(sum.get());
  }

  // a G + b Q. Empty if Q is no point.
  static Blob combine(const Blob& a, const Blob& b = {0}, const Blob& q = {0}) {
    const support::Handle<EC_POINT, EC_POINT_free> point{EC_POINT_new(group())};
    const support::Handle<EC_POINT, EC_POINT_free> sum{EC_POINT_new(group())};
    if (EC_POINT_oct2point(group(), point.get(), q.data(), q.size(), nullptr) != 1) {
      ERR_clear_error();
      return {};
    }
    EC_POINT_mul(group(), sum.get(), number(a).get(), point.get(), number(b).get(), nullptr);
    Blob encoded(65);
    EC_POINT_point2oct(group(), sum.get(), POINT_CONVERSION_UNCOMPRESSED, encoded.data(), 65,
                       nullptr);
    return encoded;
  }

  // The point with the least x above `floor`.
  static Blob first_above(Blob floor) {
    for (;;) {
      floor = plus(floor, {1});
      if (Blob point = combine({0}, {1}, join({2}, floor)); !point.empty()) return point;
    }
  }

  static Blob x(const Blob& point) { return {point.begin() + 1, point.begin() + 33}; }
  static Blob y(const Blob& point) { return {point.begin() + 33, point.end()}; }

 private:
  static const EC_GROUP* group() {
    static const EC_GROUP* const p256 = EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1);
    return p256;
  }

  static Blob bytes_of(const BIGNUM* value) {
    Blob bytes(static_cast<std::size_t>(std::max(BN_num_bytes(value), 32)));
    BN_bn2binpad(value, bytes.data(), static_cast<int>(bytes.size()));
    return bytes;
  }

  [[nodiscard]] Blob modular(decltype(BN_mod_mul) operation, const Blob& a, const Blob& b) const {
    const support::Handle<BN_CTX, BN_CTX_free> scratch{BN_CTX_new()};
    const Number result{BN_new()};
    operation(result.get(), number(a).get(), number(b).get(), number(n).get(), scratch.get());
    return bytes_of(result.get());
  }
};

struct Ec : Compared, Curve {
  std::mt19937 random{3};  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat
  const Blob d = draw(32);
  const Blob q = combine(d);
  const Blob digest = draw(32);

  Blob draw(std::size_t size) {
    Blob bytes(size);
    for (auto& byte : bytes) randomise(random, byte);
    return bytes;
  }

  [[nodiscard]] Key key(const Library& library) const { return import(library, "P-256", q, d); }

  int verdict(const Blob& signer, const Blob& claimed, const Blob& signed_digest) const {
    return same([&](const Library& library) {
      return verify_digest(library, import(library, "P-256", signer), claimed, signed_digest);
    });
  }

  // The public key under which this is a signature whose nonce is the point's logarithm.
  [[nodiscard]] Blob recover(const Blob& point, const Blob& s, const Blob& e) const {
    return combine(over(minus({0}, e), x(point)), over(s, x(point)), point);
  }

  [[nodiscard]] Counts count(const char* operation) const { return counts(offloaded, operation); }
};

TEST_CASE_FIXTURE(Ec, "ECDSA signs and verifies digests of any length") {
  std::vector digests{Blob(32, 0), Blob(32, 0xff), n};
  for (const std::size_t size : {0U, 1U, 20U, 31U, 32U, 33U, 64U, 100U})
    digests.push_back(draw(size));
  for (const Blob& each : digests) {
    CHECK(verdict(q, sign_digest(offloaded, key(offloaded), each).bytes, each) == 1);
  }
  CHECK(count("p256_sign") == Counts{.stock = digests.size()});
  CHECK(count("p256_verify") == Counts{.backend = digests.size()});
  CHECK(verdict(q, sign_digest(stock, key(stock), digest).bytes, draw(32)) == 0);
}

TEST_CASE_FIXTURE(Ec, "ECDSA signatures with leading zeros are strict DER") {
  const KeyContext signer = begin(offloaded, key(offloaded), EVP_PKEY_sign_init);
  const KeyContext verifier = begin(stock, key(stock), EVP_PKEY_verify_init);
  int found = 0;
  for (int i = 0; i < 20000 && found < 2; ++i) {
    const Blob signature = sign(signer, digest).bytes;
    REQUIRE(verify(verifier, signature, digest) == 1);
    if (signature.at(3) < 32 || signature.at(5U + signature[3]) < 32) ++found;
  }
  CHECK(found == 2);
}

TEST_CASE_FIXTURE(Ec, "ECDSA refuses all but strict DER") {
  const Blob point = combine(draw(32));
  const Blob s = join({0x80}, draw(31));
  const Blob signer = recover(point, s, digest);
  const Blob good = der(x(point), s);
  REQUIRE(verdict(signer, good, digest) == 1);

  const auto element = [](std::uint8_t tag, const Blob& contents) {
    return join({tag, static_cast<std::uint8_t>(contents.size())}, contents);
  };
  const Blob body{good.begin() + 2, good.end()};
  const Blob r{body.begin(), body.end() - 35};
  std::vector<Blob> malformed{
      join(good, Blob{0}),
      join({0x30, 0x81, good[1]}, body),
      join({0x30, 0x80}, body, Blob{0, 0}),
      element(0x31, body),
      element(0x30, r),
      element(0x30, join(body, r)),
      element(0x30, join(r, element(2, s))),
      element(0x30, join(r, element(2, join({0, 0}, s)))),
      element(0x30, join(r, element(2, {}))),
      element(0x30, join(r, element(3, join({0}, s)))),
      element(0x30, join(r, Blob{2, 0x81, 33, 0}, s)),
  };
  for (auto end = good.begin(); end != good.end(); ++end) malformed.emplace_back(good.begin(), end);
  for (const Blob& signature : malformed) CHECK(verdict(signer, signature, digest) == -1);
  CHECK(count("p256_verify") == Counts{.backend = 1, .cpu = malformed.size()});

  for (std::size_t bit = 0; bit < 8 * good.size(); bit += 3) {
    Blob flipped = good;
    flipped[bit / 8] ^= static_cast<std::uint8_t>(1U << bit % 8);
    CHECK(verdict(signer, flipped, digest) != 1);
  }
  same([&](const Library& library) {
    return Scheme{key(library), "SHA256"}.verify(library, {}, digest);
  });
}

TEST_CASE_FIXTURE(Ec, "ECDSA takes r and s from 1 to n - 1 alone") {
  const Blob point = first_above({0});
  const Blob r = x(point);
  for (const Blob& s : {Blob{1}, Blob{0x80}, minus({0}, {1})}) {
    const Blob signer = recover(point, s, digest);
    CHECK(verdict(signer, der(r, s), digest) == 1);
    CHECK(verdict(signer, der(plus(r, n), s), digest) == 0);
    CHECK(verdict(signer, der(r, plus(s, n)), digest) == 0);
    for (const Blob& bad : {Blob{0}, n, Blob(32, 0xff), Blob(40, 1)}) {
      CHECK(verdict(signer, der(bad, s), digest) == 0);
      CHECK(verdict(signer, der(r, bad), digest) == 0);
    }
  }

  const Blob beyond = first_above(n);  // its x is reduced
  CHECK(verdict(recover(beyond, d, digest), der(minus(x(beyond), n), d), digest) == 1);
  CHECK(verdict(recover(beyond, d, digest), der(x(beyond), d), digest) == 0);
}

TEST_CASE_FIXTURE(Ec, "ECDSA verification may double, or reach infinity, in its last addition") {
  for (const Blob& secret_key : {d, Blob{1}, Blob{2}, minus({0}, {1})}) {
    const Blob k = draw(32);
    const Blob r = x(combine(k));
    const Blob e = times(r, secret_key);
    const Blob signature = der(r, over(times(e, {2}), k));
    CHECK(verdict(combine(secret_key), signature, e) == 1);
    CHECK(verdict(combine(secret_key), signature, minus({0}, e)) == -1);
  }
  CHECK(count("p256_verify") == Counts{.backend = 8});
}

TEST_CASE_FIXTURE(Ec, "a point is accepted, checked and used as OpenSSL does, in any encoding") {
  const auto odd = static_cast<std::uint8_t>(q.back() & 1);
  const auto tagged = [&](int tag, const Blob& rest) {
    return join({static_cast<std::uint8_t>(tag)}, rest);
  };
  const Blob both = join(x(q), y(q));
  const Blob low = first_above({0});
  const std::vector<std::pair<Blob, bool>> points{
      {q, true},
      {tagged(2 + odd, x(q)), true},
      {tagged(6 + odd, both), true},
      {tagged(7 - odd, both), false},
      {tagged(5, both), false},
      {tagged(4, join(x(q), x(q))), false},
      {tagged(4, Blob(64, 0)), false},
      {tagged(4, join(plus(x(low), p), y(low))), false},
      {tagged(4, x(q)), false},
      {join(q, Blob{0}), false},
      {Blob{0}, false},
  };
  const Blob signature = sign_digest(stock, key(stock), digest).bytes;
  const auto use = [&](const Library& library, const Key& peer) {
    return std::tuple{EVP_PKEY_public_check(context_for(library, peer).get()),
                      EVP_PKEY_public_check_quick(context_for(library, peer).get()),
                      verify_digest(library, peer, signature, digest),
                      agree(library, key(library), peer), octets(peer)};
  };
  for (const auto& each : points) {
    const Blob& point = each.first;
    const auto imported = same([&](const Library& library) {
      const Key peer = import(library, "P-256", point);
      return peer ? std::optional{use(library, peer)} : std::nullopt;
    });
    CHECK((imported && std::get<0>(*imported) == 1) == each.second);

    // As libssl takes a key share, but carrying on after a refusal.
    same([&](const Library& library) {
      const Key peer{EVP_PKEY_new()};
      REQUIRE(EVP_PKEY_copy_parameters(peer.get(), generate_p256(library).get()) == 1);
      const int accepted = EVP_PKEY_set1_encoded_public_key(peer.get(), point.data(), point.size());
      return std::pair{accepted, use(library, peer)};
    });
  }
  CHECK(count("p256_ecdh") == Counts{.backend = 6});
}

TEST_CASE_FIXTURE(Ec, "a private key that is absent or out of range is OpenSSL's business") {
  for (const Blob& scalar : {Blob{}, Blob{0}, n, plus(n, {1}), Blob(33, 1)}) {
    same([&](const Library& library) {
      const Key odd = import(library, "P-256", q, scalar);
      return std::tuple{EVP_PKEY_check(context_for(library, odd).get()),
                        sign_digest(library, odd, digest).result,
                        agree(library, odd, key(library))};
    });
  }
  CHECK(count("p256_sign") == Counts{.cpu = 5});
}

TEST_CASE_FIXTURE(Ec, "EC size queries, short buffers, and digests of the wrong size") {
  for (const std::size_t room : {0U, 16U, 31U, 32U, 71U, 72U}) {
    same([&](const Library& library) {
      return agree(library, key(library), key(library), {}, room);
    });
    same([&](const Library& library) {
      const Output made = sign(begin(library, key(library), EVP_PKEY_sign_init), digest, room);
      const Output whole = Scheme{key(library), "SHA256"}.sign(library, digest, room);
      return std::tuple{made.result, whole.result,
                        room == 0 ? made.bytes.size() + whole.bytes.size() : 0};
    });
  }
  CHECK(count("p256_ecdh") == Counts{.backend = 3, .cpu = 2});
  CHECK(count("p256_sign") == Counts{.stock = 2, .cpu = 8});

  const Blob signature = sign_digest(stock, key(stock), digest).bytes;
  for (const char* hash : {"SHA256", "SHA384"}) {
    same([&](const Library& library) {
      const Options options{{"digest", hash}};
      return std::pair{
          sign(begin(library, key(library), EVP_PKEY_sign_init, options), digest).result,
          verify(begin(library, key(library), EVP_PKEY_verify_init, options), signature, digest)};
    });
  }
  CHECK(count("p256_verify") == Counts{.backend = 1, .cpu = 1});
}

TEST_CASE_FIXTURE(Ec, "a message may come in parts, and its context be copied and used again") {
  const Library on_cpu = load({{"GBP_OFFLOAD", "never"}});
  const Blob head = draw(100);
  const Blob tail = draw(5000);
  const Key judge = key(stock);
  for (const Library* library : {&offloaded, &on_cpu}) {
    for (const char* hash : {"SHA1", "SHA256", "SHA3-512", static_cast<const char*>(nullptr)}) {
      const Key mine = key(*library);
      const HashContext original = Scheme{mine, hash}.begin(*library, EVP_DigestSignInit_ex);
      const HashContext copy{EVP_MD_CTX_new()};
      REQUIRE(EVP_DigestSignUpdate(original.get(), head.data(), head.size()) == 1);
      REQUIRE(EVP_MD_CTX_copy_ex(copy.get(), original.get()) == 1);
      const Blob signature = Scheme::sign(copy, tail).bytes;
      CHECK(Scheme{judge, hash}.verify(stock, signature, join(head, tail)) == 1);
      CHECK(Scheme{mine, hash}.verify(*library, signature, join(head, tail)) == 1);
      CHECK(Scheme{mine, hash}.verify(*library, signature, head) == 0);

      EVP_MD_CTX_set_flags(original.get(), EVP_MD_CTX_FLAG_FINALISE);
      CHECK(Scheme{judge, hash}.verify(stock, Scheme::sign(original, {}).bytes, head) == 1);
      REQUIRE(EVP_DigestSignInit(original.get(), nullptr, EVP_sha384(), nullptr, nullptr) == 1);
      CHECK(Scheme{judge, "SHA384"}.verify(stock, Scheme::sign(original, tail).bytes, tail) == 1);
    }
  }
  CHECK(count("p256_sign") == Counts{.stock = 12});
  CHECK(count("p256_verify") == Counts{.backend = 8});
  CHECK(counts(on_cpu, "p256_sign") == Counts{.cpu = 12});
  CHECK(counts(on_cpu, "p256_verify") == Counts{.cpu = 8});
}

TEST_CASE_FIXTURE(Ec, "ECDSA takes the NULL hash where OpenSSL does") {
  const Blob signature = sign_digest(stock, key(stock), {}).bytes;
  same([&](const Library& library) {
    const Key mine = key(library);
    const HashContext probe{EVP_MD_CTX_new()};
    if (EVP_DigestSignInit_ex(probe.get(), nullptr, "NULL", library.get(), nullptr, mine.get(),
                              nullptr) != 1) {
      return false;
    }
    CHECK(verify_digest(stock, key(stock), Scheme::sign(probe, digest).bytes, {}) == 1);
    CHECK(Scheme{mine, "NULL"}.verify(library, signature, digest) == 1);
    return true;
  });
}

TEST_CASE_FIXTURE(Ec, "contexts follow an EC key that changes, and outlive it") {
  const Blob other = combine(draw(32));
  const Blob signature = sign_digest(stock, key(stock), digest).bytes;
  const auto seen = same([&](const Library& library) {
    Key peer = generate_p256(library);
    const KeyContext verifier = begin(library, peer, EVP_PKEY_verify_init);
    const KeyContext exchanger = begin(library, key(library), EVP_PKEY_derive_init);
    EVP_PKEY_derive_set_peer(exchanger.get(), peer.get());
    std::vector<std::pair<int, Output>> results;
    for (const Blob& point : {q, other, q}) {
      EVP_PKEY_set1_encoded_public_key(peer.get(), point.data(), point.size());
      results.emplace_back(verify(verifier, signature, digest),
                           secret_from(KeyContext{EVP_PKEY_CTX_dup(exchanger.get())}));
    }
    peer.reset();
    results.emplace_back(verify(verifier, signature, digest), secret_from(exchanger));
    return results;
  });
  CHECK(seen[0].first == 1);
  CHECK(seen[1].first == 0);
  CHECK(seen[0].second != seen[1].second);
  CHECK(seen[3] == seen[0]);
  CHECK(count("p256_ecdh") == Counts{.backend = 4});
}

TEST_CASE_FIXTURE(Ec, "an EC_KEY reaches gbp, and a new context sees it change") {
  const Blob signature = sign_digest(stock, key(stock), digest).bytes;
  EC_KEY* legacy = EVP_PKEY_get1_EC_KEY(key(stock).get());
  const Key wrapped{EVP_PKEY_new()};
  REQUIRE(EVP_PKEY_assign_EC_KEY(wrapped.get(), legacy) == 1);
  const KeyContext earlier = begin(offloaded, wrapped, EVP_PKEY_verify_init);
  const Blob other = combine(draw(32));
  REQUIRE(EC_KEY_oct2key(legacy, other.data(), other.size(), nullptr) == 1);
  CHECK(verify_digest(offloaded, wrapped, signature, digest) == 0);
  CHECK(verify(earlier, signature, digest) == 1);  // OpenSSL has freed the copy that this one uses
  CHECK(count("p256_verify") == Counts{.backend = 2});
}

TEST_CASE_FIXTURE(Ec, "a generated EC key describes itself as a stock one does") {
  same([&](const Library& library) {
    const Key made = generate_p256(library);
    const Blob share = octets(made, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY);
    const std::array sizes{EVP_PKEY_get_bits(made.get()), EVP_PKEY_get_security_bits(made.get()),
                           EVP_PKEY_get_size(made.get()), i2d_PUBKEY(made.get(), nullptr),
                           i2d_PrivateKey(made.get(), nullptr)};
    CHECK(share == octets(made));
    CHECK(EVP_PKEY_check(context_for(library, made).get()) == 1);
    CHECK(EVP_PKEY_eq(Key{EVP_PKEY_dup(made.get())}.get(), import(stock, "P-256", share).get()) ==
          1);
    CHECK(EVP_PKEY_eq(made.get(), key(library).get()) == 0);
    const support::Handle<EC_KEY, EC_KEY_free> legacy{EVP_PKEY_get1_EC_KEY(made.get())};
    CHECK(EC_KEY_check_key(legacy.get()) == 1);

    std::vector<std::string> names;
    for (const auto& each : exported(made)) names.push_back(each.first);
    const auto settable = [&](auto init) {
      return names_in(EVP_PKEY_CTX_settable_params(begin(library, made, init).get()));
    };
    return std::tuple{sizes,
                      names,
                      names_in(EVP_PKEY_gettable_params(made.get())),
                      settable(EVP_PKEY_sign_init),
                      settable(EVP_PKEY_derive_init),
                      settable(EVP_PKEY_keygen_init)};
  });
  CHECK(count("p256_keygen") == Counts{.stock = 1});
}

TEST_CASE_FIXTURE(Ec, "an import is OpenSSL's, whatever is selected, added or repeated") {
  const auto text = [](const char* name, const char* value) {
    return OSSL_PARAM_construct_utf8_string(name, const_cast<char*>(value), 0);
  };
  Blob mine = q;
  Blob other = combine({2});
  Blob scalar = d;
  int one = 1;
  const OSSL_PARAM group = text("group", "P-256");
  const OSSL_PARAM point = OSSL_PARAM_construct_octet_string("pub", mine.data(), mine.size());
  for (const OSSL_PARAM& extra :
       {OSSL_PARAM_construct_end(), text("group", "P-384"), text("encoding", "explicit"),
        text("encoding", "none"), text("point-format", "compressed"), text("group-check", "named"),
        text("group-check", "default"), text("pub", "text"), text("priv", "text"),
        OSSL_PARAM_construct_int("use-cofactor-flag", &one),
        OSSL_PARAM_construct_int("decoded-from-explicit", &one),
        OSSL_PARAM_construct_octet_string("pub", other.data(), other.size()),
        OSSL_PARAM_construct_BN("priv", scalar.data(), scalar.size())}) {
    for (const int selection :
         {EVP_PKEY_KEY_PARAMETERS, EVP_PKEY_PUBLIC_KEY, EVP_PKEY_KEYPAIR,
          OSSL_KEYMGMT_SELECT_KEYPAIR, EVP_PKEY_KEY_PARAMETERS | OSSL_KEYMGMT_SELECT_PRIVATE_KEY}) {
      for (auto list : {std::array{group, point, extra, OSSL_PARAM_construct_end()},
                        std::array{point, extra, group, OSSL_PARAM_construct_end()}}) {
        same([&](const Library& library) {
          const KeyContext context{EVP_PKEY_CTX_new_from_name(library.get(), "EC", nullptr)};
          EVP_PKEY* made = nullptr;
          EVP_PKEY_fromdata_init(context.get());
          const int result = EVP_PKEY_fromdata(context.get(), &made, selection, list.data());
          return std::pair{result, exported(Key{made})};
        });
      }
    }
  }
}

TEST_CASE_FIXTURE(Ec, "a key is generated from stock after an imported model") {
  for (const Key& model :
       {import(offloaded, "P-256", q), key(offloaded), import(offloaded, "P-256", {})}) {
    const Key made = support::generate(begin(offloaded, model, EVP_PKEY_keygen_init));
    CHECK(EVP_PKEY_check(context_for(offloaded, made).get()) == 1);
  }
  CHECK(count("p256_keygen") == Counts{.stock = 3});
}

TEST_CASE_FIXTURE(Ec, "a context keeps the group of its first key") {
  for (const auto& groups :
       {std::array{"P-256", "P-384", "P-256"}, std::array{"P-384", "P-256", "P-521"},
        std::array{"none", "P-256", "none"}}) {
    for (const Options& later : {Options{}, Options{{"encoding", "explicit"}}}) {
      same([&](const Library& library) {
        const KeyContext context{EVP_PKEY_CTX_new_from_name(library.get(), "EC", nullptr)};
        EVP_PKEY_keygen_init(context.get());
        std::vector<int> bits;
        for (const char* group : groups) {
          apply(context.get(), {{"group", group}});
          const Key made = support::generate(context);
          bits.push_back(made ? EVP_PKEY_get_bits(made.get()) : 0);
          evp::apply(context.get(), later);
        }
        return bits;
      });
    }
  }
}

TEST_CASE_FIXTURE(Ec, "other curves and explicit parameters pass through, uncounted") {
  const std::string before = offloaded.parameter("stats");
  for (const Options& options : {Options{{"group", "P-384"}}, Options{{"group", "secp256k1"}},
                                 Options{{"group", "P-256"}, {"encoding", "explicit"}}}) {
    const Key mine = generate(offloaded, "EC", options);
    const Key theirs = support::generate(begin(offloaded, mine, EVP_PKEY_keygen_init));
    const Blob signature = Scheme{mine, "SHA256"}.sign(offloaded, digest).bytes;
    CHECK(same([&](const Library& library) {
            return Scheme{mine, "SHA256"}.verify(library, signature, digest);
          }) == 1);
    CHECK(same([&](const Library& library) { return agree(library, mine, theirs); }).result == 1);
  }
  const Key sm2 = generate(offloaded, "SM2");
  CHECK(Scheme{sm2, "SM3"}.verify(offloaded, Scheme{sm2, "SM3"}.sign(offloaded, digest).bytes,
                                  digest) == 1);
  for (const bool swapped : {false, true}) {
    CHECK(same([&](const Library& library) {
            const Key larger = generate(library, "EC", {{"group", "P-384"}});
            return swapped ? agree(library, larger, key(library))
                           : agree(library, key(library), larger);
          }).result == 0);
  }
  CHECK(offloaded.parameter("stats") == before);
}

TEST_CASE_FIXTURE(Ec, "options that shape a P-256 key, secret or signature go to the CPU") {
  CHECK(generate(offloaded, "EC", {{"group", "prime256v1"}, {"encoding", "named_curve"}}));
  CHECK(generate(offloaded, "EC", {{"group", "P-256"}, {"point-format", "compressed"}}));
  CHECK(count("p256_keygen") == Counts{.stock = 1, .cpu = 1});

  for (const Options& options :
       {Options{{"kdf-type", "X963KDF"}, {"kdf-digest", "SHA256"}, {"kdf-outlen", "48"}},
        Options{{"ecdh-cofactor-mode", "1"}}}) {
    for (const std::size_t room : {0U, 64U}) {
      CHECK(same([&](const Library& library) {
              return agree(library, key(library), key(library), options, room);
            }).result == 1);
    }
  }
  CHECK(count("p256_ecdh") == Counts{.cpu = 2});

  // OpenSSL 3.0 ignores this option, and gbp need not know which versions do.
  const auto deterministic = [&](const Library& library) {
    const Key mine = key(library);
    const HashContext context = Scheme{mine, "SHA256"}.begin(library, EVP_DigestSignInit_ex);
    EVP_DigestSignUpdate(context.get(), q.data(), q.size());
    unsigned type = 1;
    const std::array list{OSSL_PARAM_construct_uint("nonce-type", &type),
                          OSSL_PARAM_construct_end()};
    REQUIRE(EVP_PKEY_CTX_set_params(EVP_MD_CTX_get_pkey_ctx(context.get()), list.data()) == 1);
    return Scheme::sign(context, digest);
  };
  CHECK((deterministic(stock) == deterministic(offloaded)) == is_at_least(2));
  CHECK(count("p256_sign") == Counts{.cpu = 1});
}

}  // namespace
}  // namespace gbp::test::evp
