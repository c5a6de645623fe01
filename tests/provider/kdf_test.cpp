// TLS13-KDF, against the default provider's.

#include <openssl/kdf.h>

#include <algorithm>
#include <array>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "evp.hpp"

namespace gbp::test {
namespace {

using KdfContext = support::Handle<EVP_KDF_CTX, EVP_KDF_CTX_free>;

KdfContext tls13_kdf(const Library& library) {
  const support::Handle<EVP_KDF, EVP_KDF_free> kdf{
      EVP_KDF_fetch(library.get(), "TLS13-KDF", nullptr)};
  return KdfContext{EVP_KDF_CTX_new(kdf.get())};
}

struct KdfStep {
  int mode = EVP_KDF_HKDF_MODE_EXPAND_ONLY;
  std::string digest = "SHA2-256";
  std::vector<std::pair<const char*, evp::Blob>> inputs;
  std::size_t size = 32;

  // The parameters are mostly in libssl's shape, so that each departure from it is tried nearly
  // alone.
  static KdfStep random(std::mt19937& random, bool short_salts) {
    const auto rarely = [&] { return random() % 8 == 0; };
    constexpr std::array<std::pair<const char*, std::size_t>, 8> digests{{{"SHA2-256", 32},
                                                                          {"SHA256", 32},
                                                                          {"SHA2-384", 48},
                                                                          {"SHA384", 48},
                                                                          {"sha512", 64},
                                                                          {"SHA1", 20},
                                                                          {"SHA3-256", 32},
                                                                          {"NO-SUCH", 32}}};
    const auto [name, digest_size] = digests.at(random() % (rarely() ? 8 : 4));
    KdfStep step{static_cast<int>(rarely() ? random() % 4 : 1 + random() % 2), name};
    const bool expands = step.mode == EVP_KDF_HKDF_MODE_EXPAND_ONLY;
    const auto add = [&](const char* key, std::size_t usual) {
      if (rarely()) return;
      evp::Blob bytes(rarely() ? 1 + random() % 120 : usual);
      if (!short_salts && key == std::string{"salt"}) bytes.resize(std::max(bytes.size(), usual));
      for (auto& byte : bytes) byte = static_cast<std::uint8_t>(random());
      step.inputs.emplace_back(key, std::move(bytes));
    };
    add("key", expands ? digest_size : 32 + 16 * (random() % 4));
    add(expands != rarely() ? "data" : "salt", digest_size);
    add("prefix", 6);
    add("label", 1 + random() % 12);
    step.size = expands ? 1 + random() % digest_size : digest_size;
    if (rarely()) step.size = random() % 600;
    return step;
  }

  [[nodiscard]] std::vector<OSSL_PARAM> parameters() {
    std::vector list{OSSL_PARAM_construct_int("mode", &mode),
                     OSSL_PARAM_construct_utf8_string("digest", digest.data(), 0)};
    for (auto& [key, bytes] : inputs) {
      list.push_back(OSSL_PARAM_construct_octet_string(key, bytes.data(), bytes.size()));
    }
    list.push_back(OSSL_PARAM_construct_end());
    return list;
  }
};

// Empty on failure.
evp::Blob derive_key(const KdfContext& context, std::size_t size, const OSSL_PARAM* parameters) {
  evp::Blob key(size + 1, 0xee);
  return EVP_KDF_derive(context.get(), key.data(), size, parameters) == 1 ? key : evp::Blob{};
}

// OpenSSL 3.0.13 reads one digest's worth of a salt, whatever its length. So for a short one it has
// no answer to compare with.
bool heeds_length_of_salt(const Library& unmodified) {
  const auto with_salt = [&](std::size_t size) {
    KdfStep step{.mode = EVP_KDF_HKDF_MODE_EXTRACT_ONLY,
                 .inputs = {{"salt", evp::Blob(size, 1)}, {"prefix", {1}}, {"label", {2}}}};
    return derive_key(tls13_kdf(unmodified), step.size, step.parameters().data());
  };
  return with_salt(32) != with_salt(33);
}

TEST_CASE_FIXTURE(Compared, "TLS13-KDF is gbp's, and derives what OpenSSL's does") {
  const KdfContext own = tls13_kdf(offloaded);
  CHECK(std::string{OSSL_PROVIDER_get0_name(EVP_KDF_get0_provider(EVP_KDF_CTX_kdf(own.get())))} ==
        "gbp");
  same([](const Library& library) {
    const KdfContext context = tls13_kdf(library);
    return std::pair{names_in(EVP_KDF_CTX_settable_params(context.get())),
                     names_in(EVP_KDF_CTX_gettable_params(context.get()))};
  });

  std::mt19937 random{8446};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose
  const bool short_salts = heeds_length_of_salt(unmodified);
  int derived = 0;
  for (int i = 0; i < 3000; ++i) {
    KdfStep step = KdfStep::random(random, short_salts);
    const auto once = [&](const Library& library) {
      return derive_key(tls13_kdf(library), step.size, step.parameters().data());
    };
    derived += same(once).empty() ? 0 : 1;
  }
  CHECK(derived > 2000);
}

TEST_CASE_FIXTURE(Compared, "TLS13-KDF uses its constants only for a handshake without a PSK") {
  const auto text = [](std::string_view words) { return evp::Blob(words.begin(), words.end()); };
  const auto derive = [&](KdfStep& step) {
    const evp::Blob output = same([&](const Library& library) {
      return derive_key(tls13_kdf(library), step.size, step.parameters().data());
    });
    REQUIRE(output.size() > step.size);
    return evp::Blob(output.data(), output.data() + step.size);
  };
  for (const auto& [digest, size] : {std::pair{"SHA2-256", 32UL}, {"SHA2-384", 48UL}}) {
    for (const char* prefix : {"tls13 ", "dtls13"}) {
      for (const char* label : {"derived", "derive", "derives"}) {
        KdfStep first{EVP_KDF_HKDF_MODE_EXTRACT_ONLY, digest, {}, size};
        first.inputs = {{"prefix", text(prefix)}, {"label", text(label)}};
        const evp::Blob early_secret = derive(first);
        evp::Blob another = early_secret;
        another.back() ^= 1U;
        for (const evp::Blob& previous : {early_secret, another}) {
          KdfStep second = first;
          second.inputs.emplace_back("salt", previous);
          second.inputs.emplace_back("key", evp::Blob(64, 7));
          derive(second);
        }
      }
    }
  }
}

TEST_CASE_FIXTURE(Compared, "a TLS13-KDF context may be set up first, reused, copied and reset") {
  std::mt19937 random{5869};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose
  const bool short_salts = heeds_length_of_salt(unmodified);
  const auto draw = [&] { return KdfStep::random(random, short_salts); };
  for (int i = 0; i < 1000; ++i) {
    std::array steps{draw(), draw()};
    // A salt stays in the context, and may be short for the other step's digest.
    while (!short_salts && steps[1].digest != steps[0].digest) steps[1] = draw();
    same([&](const Library& library) {
      std::vector<evp::Blob> seen;
      const KdfContext context = tls13_kdf(library);
      if (i % 4 == 0) EVP_KDF_CTX_set_params(context.get(), steps[1].parameters().data());
      seen.push_back(derive_key(context, steps[0].size, steps[0].parameters().data()));
      if (i % 4 == 1) EVP_KDF_CTX_reset(context.get());
      if (const KdfContext copy{i % 4 == 2 ? EVP_KDF_CTX_dup(context.get()) : nullptr}) {
        seen.push_back(derive_key(copy, steps[0].size, nullptr));
      }
      if (i % 8 < 4) seen.push_back(derive_key(context, steps[0].size, nullptr));
      seen.push_back(derive_key(context, steps[1].size, steps[1].parameters().data()));
      return std::pair{seen, EVP_KDF_CTX_get_kdf_size(context.get())};
    });
  }
}

TEST_CASE_FIXTURE(WithProvider,
                  "TLS13-KDF finds a digest that another of the program's providers has") {
  const Library library = load();
  OSSL_PROVIDER_set_default_search_path(library.get(), OPENSSL_info(OPENSSL_INFO_MODULES_DIR));
  const support::LoadedProvider ours{OSSL_PROVIDER_load(library.get(), "legacy")};
  KdfStep step{.digest = "MD4",
               .inputs = {{"key", evp::Blob(16)}, {"prefix", {1}}, {"label", {2}}}};
  const support::LoadedProvider theirs{OSSL_PROVIDER_load(unmodified.get(), "legacy")};
  REQUIRE(ours);
  const evp::Blob expected = derive_key(tls13_kdf(unmodified), 40, step.parameters().data());
  CHECK(expected.size() == 41);
  CHECK(derive_key(tls13_kdf(library), 40, step.parameters().data()) == expected);
}

}  // namespace
}  // namespace gbp::test
