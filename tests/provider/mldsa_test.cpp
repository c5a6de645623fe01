// ML-DSA keys and signatures, beside the default provider's.

#include "mldsa.hpp"

#include <random>
#include <tuple>

#include "vectors.hpp"

namespace gbp::test::evp::of_mldsa {
namespace {

TEST_CASE_FIXTURE(Compared, "gbp has ML-DSA just where OpenSSL does, unless it is switched off") {
  const Library without = load({{"GBP_MLDSA", "no"}});
  for (const MlDsaType& type : mldsa_types) {
    CHECK(offloaded.provider_of(type.name) == (is_at_least(5) ? "gbp" : ""));
    CHECK(without.provider_of(type.name) == (is_at_least(5) ? "default" : ""));
  }
  ERR_clear_error();
}

TEST_SUITE_BEGIN("mldsa");

auto description(const Library& library, const Key& key) {
  std::array<char, 80> hash{'?'};
  const int mandatory = EVP_PKEY_get_default_digest_name(key.get(), hash.data(), hash.size());
  const Key copy{EVP_PKEY_dup(key.get())};
  return std::tuple{std::array{EVP_PKEY_get_bits(key.get()), EVP_PKEY_get_security_bits(key.get()),
                               EVP_PKEY_get_size(key.get()), EVP_PKEY_can_sign(key.get()),
                               mandatory, EVP_PKEY_eq(key.get(), copy.get()),
                               EVP_PKEY_check(context_for(library, key).get())},
                    hash, names_in(EVP_PKEY_gettable_params(key.get())),
                    names_in(EVP_PKEY_settable_params(key.get()))};
}

auto contents(const Key& key) {
  return std::tuple{octets(key, "seed"), octets(key, "pub"), octets(key, "priv"), exported(key)};
}

TEST_CASE_FIXTURE(WithMlDsa, "an ML-DSA key from stock is fresh, and is that of its seed") {
  for (const MlDsaType& type : mldsa_types) {
    same(
        [&](const Library& library) { return description(library, generate(library, type.name)); });
    const Key made = generate(offloaded, type.name);
    const Key again = generate_from(unmodified, type.name, octets(made, "seed"));
    CHECK(contents(made) == contents(again));
    CHECK(EVP_PKEY_eq(made.get(), again.get()) == 1);
    CHECK(sign_message(offloaded, made, message, deterministic) ==
          sign_message(unmodified, again, message, deterministic));
    CHECK(octets(generate(offloaded, type.name)) != octets(made));
    CHECK(counts(offloaded, type.counter("keygen")) == Counts{.stock = 3});
  }
}

TEST_CASE_FIXTURE(WithMlDsa, "a generator takes and keeps seeds as the default provider's does") {
  const char* type = "ML-DSA-44";
  same([&](const Library& library) {
    const KeyContext generator = support::key_generator(library, type);
    set_octets(generator, "seed", Blob(32));
    set_octets(generator, "seed", seed);
    const Key first = support::generate(generator);
    CHECK(octets(first, "seed") == seed);
    return std::tuple{contents(first), contents(support::generate(generator)),
                      names_in(EVP_PKEY_CTX_settable_params(generator.get()))};
  });
  CHECK(counts(offloaded, "mldsa44_keygen") == Counts{.backend = 2});

  for (const std::size_t size : {31U, 33U}) {
    same([&](const Library& library) {
      const KeyContext generator = support::key_generator(library, type);
      set_octets(generator, "seed", seed);
      const int accepted = set_octets(generator, "seed", Blob(size));
      const Key made = support::generate(generator);
      return std::tuple{accepted, made != nullptr, made && octets(made, "seed") == seed};
    });
  }
  same([&](const Library& library) { return exported(blank_key(library, type)).size(); });
  same([&](const Library& library) {
    const Key made = generate_from(library, type, seed);
    return output(100, [&](unsigned char* out, std::size_t* size) {
      return EVP_PKEY_get_raw_public_key(made.get(), out, size);
    });
  });
}

TEST_CASE_FIXTURE(WithMlDsa, "each form of ML-DSA key is imported or refused, and signs, alike") {
  const char* type = "ML-DSA-44";
  const Key model = key(unmodified);
  const Key other = generate_from(unmodified, type, Blob(32));
  const auto part = [](const Key& of, const char* name) {
    return NamedOctets::value_type{name, octets(of, name)};
  };
  auto spoilt = part(model, "priv");
  spoilt.second.back() ^= 1;
  const std::vector<std::pair<NamedOctets, int>> forms{
      {{part(model, "seed")}, 2},
      {{part(model, "priv")}, 2},
      {{part(model, "seed"), part(model, "priv"), part(model, "pub")}, 2},
      {{part(model, "pub")}, 1},
      {{part(model, "priv"), part(other, "pub")}, 0},
      {{part(model, "seed"), part(other, "priv")}, 0},
      {{spoilt}, 0},
      {{{"seed", Blob(31)}}, 0},
      {{}, 0}};
  const Blob signature = sign_message(unmodified, model, message, deterministic).bytes;
  for (const auto& form : forms) {
    const int abilities = same([&](const Library& library) {
      const Key made = from_octets(library, type, form.first);
      if (!made) return 0;
      return verify_message(library, made, signature, message) +
             (sign_message(library, made, message, deterministic).bytes == signature ? 1 : 0);
    });
    CHECK(abilities == form.second);
    if (abilities == 0) continue;
    same([&](const Library& library) {
      const Key made = from_octets(library, type, form.first);
      return std::pair{description(library, made), contents(made)};
    });
  }
  CHECK(counts(offloaded, "mldsa44_sign") == Counts{.backend = 3, .cpu = 1});
  CHECK(counts(offloaded, "mldsa44_verify") == Counts{.backend = 4});
}

TEST_CASE_FIXTURE(WithMlDsa, "any mix of ML-DSA's options gives OpenSSL's signature") {
  std::mt19937 random{204};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose
  const auto bytes = [&](std::size_t size) {
    Blob made(size);
    for (auto& byte : made) byte = static_cast<std::uint8_t>(random());
    return made;
  };
  constexpr std::array<std::size_t, 7> sizes{0, 1, 130, 161, 4096, 4097, 65536};
  constexpr std::array<std::size_t, 5> context_sizes{0, 1, 160, 161, 255};
  for (unsigned mix = 0; mix < 24; ++mix) {
    CAPTURE(mix);
    const MlDsaType& type = mldsa_types.at(mix % 3);
    const bool is_mu = (mix & 1U) != 0;
    const bool has_entropy = (mix & 2U) != 0;
    MlDsaOptions options{{{"context-string", bytes(context_sizes.at(mix % 5))}},
                         {{"mu", is_mu},
                          {"message-encoding", (mix & 4U) != 0},
                          {"deterministic", !has_entropy || (mix & 8U) != 0}}};
    if (has_entropy) options.strings.emplace_back("test-entropy", bytes(32));
    Blob input = bytes(is_mu ? 64 : sizes.at(mix / 2 % sizes.size()));
    input.reserve(1);                             // so that an empty one has an address
    const Key mine = key(unmodified, type.name);  // as one from a file is

    Output made = same([&](const Library& in) { return sign_message(in, mine, input, options); });
    REQUIRE(made.bytes.size() == type.signature_size);
    CHECK(verify_message(offloaded, mine, made.bytes, input, options) == 1);
    flip_a_bit(random, std::span{made.bytes});
    CHECK(same([&](const Library& in) {
            return verify_message(in, mine, made.bytes, input, options);
          }) == 0);
  }
  for (const MlDsaType& type : mldsa_types) {
    CHECK(counts(offloaded, type.counter("sign")) == Counts{.backend = 8});
    CHECK(counts(offloaded, type.counter("verify")) == Counts{.backend = 16});
  }
}

TEST_CASE_FIXTURE(WithMlDsa, "hedged ML-DSA signatures differ, and are bound to their context") {
  const Key mine = key(offloaded);
  const Scheme scheme{mine, nullptr, {{"context-string", "one"}}};
  const HashContext context = scheme.begin(offloaded, EVP_DigestSignInit_ex);
  const Blob first = Scheme::sign(context, message, mldsa_room).bytes;
  REQUIRE(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, nullptr) == 1);
  const Blob second = Scheme::sign(context, message, mldsa_room).bytes;
  CHECK(first != second);
  for (const Blob& signature : {first, second}) {
    CHECK(same([&](const Library& in) { return scheme.verify(in, signature, message); }) == 1);
    CHECK(same([&](const Library& in) { return Scheme{mine}.verify(in, signature, message); }) ==
          0);
  }
  CHECK(counts(offloaded, "mldsa44_sign") == Counts{.backend = 2});
  CHECK(counts(offloaded, "mldsa44_verify") == Counts{.backend = 4});
}

TEST_CASE_FIXTURE(WithMlDsa, "an ML-DSA context keeps its options as the default provider's does") {
  const Blob mu(64, 3);
  const auto signatures = same([&](const Library& library) {
    const Key mine = key(library);
    const Scheme scheme{mine, nullptr, {{"context-string", "one"}, {"deterministic", "1"}}};
    const HashContext context = scheme.begin(library, EVP_DigestSignInit_ex);
    std::vector<Output> made;
    const auto sign_and_restart = [&](const Options& options) {
      apply(EVP_MD_CTX_get_pkey_ctx(context.get()), options);
      const HashContext copy{EVP_MD_CTX_new()};
      REQUIRE(EVP_MD_CTX_copy_ex(copy.get(), context.get()) == 1);
      made.push_back(Scheme::sign(copy, mu, mldsa_room));
      REQUIRE(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, nullptr) == 1);
    };
    sign_and_restart({});
    sign_and_restart({{"mu", "1"}});
    sign_and_restart({});
    sign_and_restart({{"test-entropy", "0123456789abcdef0123456789abcdef"}});
    sign_and_restart({{"message-encoding", "0"}});
    sign_and_restart({});
    return made;
  });
  CHECK(signatures[1] != signatures[0]);
  CHECK(signatures[2] == signatures[0]);
  CHECK(signatures[5] == signatures[4]);
  CHECK(counts(offloaded, "mldsa44_sign") == Counts{.backend = 6});
}

TEST_CASE_FIXTURE(WithMlDsa, "what is odd about an ML-DSA signature is the default provider's") {
  const Key mine = key(unmodified);
  const Blob signature = sign_message(unmodified, mine, message, deterministic).bytes;
  const auto signs = [&](const Blob& input, const MlDsaOptions& options) {
    return same([&](const Library& in) { return sign_message(in, mine, input, options); }).result;
  };
  CHECK(signs(message, {{{"context-string", Blob(256)}}}) <= 0);
  CHECK(signs(message, {{{"test-entropy", Blob(31)}}}) <= 0);
  CHECK(signs(Blob(63), {{}, {{"mu", 1}}}) <= 0);
  CHECK(signs(message, {{}, {{"deterministic", 1}, {"message-encoding", 2}}}) == 1);
  CHECK(signs(message, {{}, {{"deterministic", 1}, {"unheard-of", 1}}}) == 1);
  CHECK(signs(Blob(65537), deterministic) == 1);
  signs({}, {{}, {{"deterministic", 1}, {"message-encoding", 0}}});
  same([&](const Library& library) {
    const KeyContext context = message_signer(library, mine, deterministic);
    std::size_t size = 0;
    const int asked = EVP_PKEY_sign(context.get(), nullptr, &size, message.data(), message.size());
    return std::tuple{asked, size, sign(context, message, signature.size() - 1),
                      names_in(EVP_PKEY_CTX_settable_params(context.get())),
                      names_in(EVP_PKEY_CTX_gettable_params(context.get()))};
  });
  same([&](const Library& library) {  // the refusal wipes the earlier string
    const KeyContext context = message_signer(library, mine, deterministic);
    set_octets(context, "context-string", Blob(5));
    CHECK(set_octets(context, "context-string", Blob(256)) <= 0);
    return sign(context, message, mldsa_room);
  });
  CHECK(counts(offloaded, "mldsa44_sign") == Counts{.cpu = 7});

  for (const Blob& odd : {Blob{signature.begin(), signature.end() - 1}, join(signature, Blob{0})}) {
    CHECK(same([&](const Library& in) { return verify_message(in, mine, odd, message); }) == 0);
  }
  CHECK(counts(offloaded, "mldsa44_verify") == Counts{.cpu = 2});
  same([&](const Library& library) {
    const HashContext context{EVP_MD_CTX_new()};
    return std::pair{EVP_DigestSignInit_ex(context.get(), nullptr, "SHA256", library.get(), nullptr,
                                           mine.get(), nullptr),
                     EVP_PKEY_sign_init(context_for(library, mine).get())};
  });
}

TEST_CASE_FIXTURE(WithMlDsa, "a message in pieces is signed just where OpenSSL takes one") {
  const Key mine = key(unmodified);
  const auto update =
      newer<int(EVP_PKEY_CTX*, const unsigned char*, std::size_t)>("EVP_PKEY_sign_message_update");
  const auto final =
      newer<int(EVP_PKEY_CTX*, unsigned char*, std::size_t*)>("EVP_PKEY_sign_message_final");
  const Output made = same([&](const Library& library) {
    const KeyContext context = message_signer(library, mine, deterministic);
    update(context.get(), message.data(), 30);
    update(context.get(), &message[30], message.size() - 30);
    return output(mldsa_room, [&](unsigned char* out, std::size_t* size) {
      return final(context.get(), out, size);
    });
  });
  CHECK((made == sign_message(unmodified, mine, message, deterministic)) == is_at_least(6));
}

TEST_SUITE_END();

TEST_SUITE_BEGIN("mldsa_vectors");

struct MlDsaVectors : WithMlDsa {
  const Library on_cpu = load({{"GBP_OFFLOAD", "never"}});

  // Runs `check` on each record of a type, on the back end and on the CPU path.
  void for_each(const std::string& file, const MlDsaType& type, const char* operation,
                auto check) const {
    std::uint64_t runs = 0;
    for (const Vector& vector : read_vectors(file)) {
      if (!vector.fields.at("param").ends_with(type.name + sizeof "ML-DSA")) continue;
      CAPTURE(vector.fields.at("id"));
      check(on_cpu, vector);
      check(offloaded, vector);
      ++runs;
    }
    CHECK(runs != 0);
    CHECK(counts(offloaded, type.counter(operation)) == Counts{.backend = runs});
    CHECK(counts(on_cpu, type.counter(operation)) == Counts{.cpu = runs});
  }

  static MlDsaOptions options_of(const Vector& vector) {
    const std::string& form = vector.fields.at("interface");
    MlDsaOptions options{{}, {{"mu", form == "mu"}, {"message-encoding", form == "pure"}}};
    const Blob context = vector.bytes("ctx");
    if (!context.empty()) options.strings.emplace_back("context-string", context);
    return options;
  }
};

TEST_CASE_FIXTURE(MlDsaVectors, "ML-DSA key generation") {
  for (const MlDsaType& type : mldsa_types) {
    for_each("mldsa_keygen.txt", type, "keygen", [&](const Library& library, const Vector& v) {
      const Key made = generate_from(library, type.name, v.bytes("seed"));
      const decltype(exported(nullptr)) all{
          {"seed", v.bytes("seed")}, {"priv", v.bytes("sk")}, {"pub", v.bytes("pk")}};
      CHECK(contents(made) == std::tuple{v.bytes("seed"), v.bytes("pk"), v.bytes("sk"), all});
    });
  }
}

TEST_CASE_FIXTURE(MlDsaVectors, "ML-DSA signing") {
  for (const MlDsaType& type : mldsa_types) {
    for_each(type.counter("sign.txt"), type, "sign", [&](const Library& library, const Vector& v) {
      MlDsaOptions options = options_of(v);
      if (v.bytes("rnd") == Blob(32)) {
        options.numbers.emplace_back("deterministic", 1);
      } else {
        options.strings.emplace_back("test-entropy", v.bytes("rnd"));
      }
      const Key mine = from_octets(library, type.name, {{"priv", v.bytes("sk")}});
      CHECK(sign_message(library, mine, v.bytes("msg"), options) == Output{1, v.bytes("sig")});
    });
  }
}

TEST_CASE_FIXTURE(MlDsaVectors, "ML-DSA verification") {
  for (const MlDsaType& type : mldsa_types) {
    for_each(type.counter("verify.txt"), type, "verify", [&](const Library& in, const Vector& v) {
      const Key theirs = from_octets(in, type.name, {{"pub", v.bytes("pk")}});
      CHECK(verify_message(in, theirs, v.bytes("sig"), v.bytes("msg"), options_of(v)) ==
            (v.is_valid() ? 1 : 0));
    });
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace gbp::test::evp::of_mldsa
