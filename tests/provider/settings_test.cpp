#include <openssl/kdf.h>

#include <array>
#include <string>

#include "faulty_fixture.hpp"

namespace gbp::test {
namespace {

TEST_CASE_FIXTURE(WithProvider, "a bad value keeps the provider from loading, and is named") {
  const std::string too_long(108, 'x');
  const auto bad = std::to_array<std::pair<std::string, std::string>>(
      {{"GBP_BACKEND", "gpu"},
       {"GBP_OFFLOAD", "on"},
       {"GBP_FALLBACK", "2"},
       {"GBP_PRECOMPUTE", "y es"},
       {"GBP_SOCKET", too_long},
       {"GBP_RSA", "maybe"},
       {"GBP_DEVICES", "0,"},
       {"GBP_DEVICES", "256"},
       {"GBP_DAEMON_USER", "no such user"},
       {"GBP_DEVICES", "-1"},
       {"GBP_DEADLINE", "500"},
       {"GBP_DEADLINE", "0ms"},
       {"GBP_DEADLINE", "0.5s"},
       {"GBP_DEADLINE", "3601s"},
       {"GBP_PINNED_MEMORY", "64"},
       {"GBP_STOCK_MEMORY", "99999999999G"},
       {"GBP_MAX_ABANDONED", "1k"},
       {"GBP_MAX_ABANDONED", "18446744073709551616"}});
  for (const auto& [name, value] : bad) {
    const CapturedLog log;
    CHECK_THROWS_AS(static_cast<void>(load({{name, value}})), std::runtime_error);
    CHECK(log.text().starts_with(
        std::string{"gbp: bad value \""}.append(value).append("\" for ").append(name)));
  }
}

TEST_CASE_FIXTURE(WithFaults, "an algorithm that is switched off is OpenSSL's alone") {
  const auto families =
      std::to_array<std::pair<const char*, const char*>>({{"GBP_X25519", "X25519"},
                                                          {"GBP_P256", "EC"},
                                                          {"GBP_ED25519", "ED25519"},
                                                          {"GBP_RSA", "RSA"},
                                                          {"GBP_MLKEM", "X25519MLKEM768"},
                                                          {"GBP_KDF", nullptr}});
  for (const auto& off : families) {
    const Library library = load({{off.first, "Off"}, {"GBP_OFFLOAD", "always"}});
    for (const auto& [name, type] : families) {
      const support::Handle<EVP_KDF, EVP_KDF_free> kdf{
          EVP_KDF_fetch(library.get(), "TLS13-KDF", nullptr)};
      const std::string chosen = type != nullptr
                                     ? library.provider_of(type)
                                     : OSSL_PROVIDER_get0_name(EVP_KDF_get0_provider(kdf.get()));
      CHECK((chosen == "gbp") == (name != off.first));
    }
    ERR_clear_error();
    for (const char* group : {"X25519", "P-256"}) {
      CHECK_NOTHROW(Site(library, unmodified, certificate_key, group).shake_hands(1));
    }
  }
}

TEST_CASE_FIXTURE(WithFaults, "with x25519 off, a hybrid's curve stays on the CPU") {
  const Library library = load({{"GBP_X25519", "0"}, {"GBP_OFFLOAD", "always"}});
  const Library clients = load({{"GBP_BACKEND", "none"}});
  Site{library, clients, certificate_key, "X25519MLKEM768"}.shake_hands(1);
  CHECK(on_cpu(library, "x25519mlkem768_encaps", "disabled") == 1);
  CHECK(derives(library).backend == 0);
}

TEST_CASE_FIXTURE(WithProvider, "the caps on memory hold") {
  const CapturedLog log;
  const Library starved = load({{"GBP_OFFLOAD", "always"}, {"GBP_PINNED_MEMORY", "16 kB"}});
  CHECK(support::derive(starved, keys) == secret);
  CHECK(on_cpu(starved, "x25519_derive", "no_memory") == 1);
  CHECK(log.text() ==
        "gbp: cannot pin memory for the device (the setting pinned_memory allows no more); using "
        "the CPU\n");

  const Library frugal =
      load({{"GBP_OFFLOAD", "always"}, {"GBP_PINNED_MEMORY", "1M"}, {"GBP_STOCK_MEMORY", "64K"}});
  REQUIRE(support::generate(support::key_generator(frugal)));
  const std::uint64_t level = frugal.metric(R"(gbp_stock_level{op="x25519_keygen"})");
  CHECK(level > 0);
  CHECK(level < 32);
  const Library bare =
      load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}, {"GBP_STOCK_MEMORY", "0"}});
  CHECK(support::generate(support::key_generator(bare)));
}

TEST_CASE_FIXTURE(WithFaults, "every listed device is used, and a missing one passed over") {
  const Library library =
      load_faulty({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}, {"GBP_DEVICES", " 255 , 0"}});
  Site{library, unmodified, certificate_key}.shake_hands(4);
  CHECK(library.parameter("backend").starts_with(backend == "host" ? "fake (fake card, fake card)"
                                                                   : "cuda (unusable, "));
}

}  // namespace
}  // namespace gbp::test
