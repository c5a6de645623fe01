// The provider's answers for X25519, beside the default provider's.

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <array>
#include <string>
#include <vector>

#include "fixture.hpp"
#include "weak_points.hpp"

namespace gbp::test {
namespace {

TEST_CASE_FIXTURE(
    Compared, "keys and contexts are gbp's, and describe themselves as unmodified OpenSSL's do") {
  const auto key = support::import_key(offloaded, keys.mine);
  CHECK(std::string{OSSL_PROVIDER_get0_name(EVP_PKEY_get0_provider(key.get()))} == "gbp");
  CHECK(EVP_PKEY_eq(key.get(), support::import_key(unmodified, alice.public_key).get()) == 1);

  same([&](const Library& library) {
    const auto mine = support::generate(support::key_generator(library));
    return std::vector{
        names_in(EVP_PKEY_gettable_params(mine.get())),
        names_in(EVP_PKEY_settable_params(mine.get())),
        names_in(EVP_PKEY_CTX_settable_params(support::key_generator(library).get())),
        names_in(EVP_PKEY_CTX_gettable_params(exchange(library).get()))};
  });
  CHECK(same([&](const Library& library) {
          const auto mine = support::generate(support::key_generator(library));
          const support::Key copy{EVP_PKEY_dup(mine.get())};
          const support::KeyContext check{
              EVP_PKEY_CTX_new_from_pkey(library.get(), copy.get(), nullptr)};
          return std::array{EVP_PKEY_get_bits(copy.get()), EVP_PKEY_eq(mine.get(), copy.get()),
                            EVP_PKEY_check(check.get())};
        }) == std::array{253, 1, 1});
}

TEST_CASE_FIXTURE(Compared, "a small-order point is the default provider's error") {
  for (const auto& point : small_order_points()) {
    CHECK_FALSE(same([&](const Library& library) {
      return support::derive(support::exchange(library, support::import_key(library, keys.mine),
                                               support::import_key(library, point)));
    }));
  }
  CHECK(derives(offloaded) == Counts{.backend = small_order_points().size()});
}

TEST_CASE_FIXTURE(Compared, "size queries, buffers of any size, and missing keys") {
  for (const std::size_t room : {0U, 31U, 32U, 64U}) {
    same([&](const Library& library) {
      std::array<unsigned char, 64> buffer{};
      std::size_t size = room;
      const int result =
          EVP_PKEY_derive(exchange(library).get(), room == 0 ? nullptr : buffer.data(), &size);
      return std::tuple{result, size, buffer};
    });
  }
  CHECK_FALSE(same([&](const Library& library) {
    const auto only_public = support::import_key(library, alice.public_key);
    return support::derive(support::exchange(library, only_public, only_public));
  }));
  CHECK_FALSE(same([&](const Library& library) {
    const auto context = exchange(library);
    EVP_PKEY_derive_init(context.get());  // forgets the peer
    return support::derive(context);
  }));
  CHECK(derives(offloaded) == Counts{.backend = 2, .cpu = 1});
}

TEST_CASE_FIXTURE(Compared, "a reused context follows its keys, and a copy of it stands alone") {
  const auto secrets = same([&](const Library& library) {
    const auto mine = support::import_key(library, keys.mine);
    const auto theirs = support::import_key(library, keys.theirs);
    auto context = support::exchange(library, mine, theirs);
    std::vector seen{support::derive(context)};

    EVP_PKEY_set1_encoded_public_key(theirs.get(), alice.public_key.data(), 32);
    seen.push_back(support::derive(context));
    EVP_PKEY_derive_set_peer(context.get(), support::import_key(library, keys.theirs).get());
    seen.push_back(support::derive(context));
    context.reset(EVP_PKEY_CTX_dup(context.get()));
    seen.push_back(support::derive(context));
    return seen;
  });
  CHECK(secrets[0] == secret);
  CHECK(secrets[1] != secret);
  CHECK(secrets[3] == secret);
}

TEST_CASE_FIXTURE(Compared, "keys of the default provider reach gbp") {
  const auto context = support::exchange(offloaded, support::import_key(unmodified, keys.mine),
                                         support::import_key(unmodified, keys.theirs));
  CHECK(support::derive(context) == secret);
  CHECK(derives(offloaded) == Counts{.backend = 1});
}

TEST_CASE_FIXTURE(Compared, "parameters that shape or forbid a key are obeyed") {
  CHECK(same([](const Library& library) {
          return EVP_PKEY_CTX_set_group_name(support::key_generator(library).get(), "x448");
        }) <= 0);

  // OpenSSL 3.2 and later derive the key from this material.
  const bool derived = OPENSSL_version_major() > 3 || OPENSSL_version_minor() >= 2;
  const auto generate = [&](const Library& library) {
    const auto generator = support::key_generator(library);
    std::array<unsigned char, 32> material{1};
    const std::array parameters{OSSL_PARAM_construct_octet_string("dhkem-ikm", material.data(), 32),
                                OSSL_PARAM_construct_end()};
    EVP_PKEY_CTX_set_params(generator.get(), parameters.data());
    return support::export_key(support::generate(generator)).public_key;
  };
  CHECK((generate(unmodified) == generate(offloaded)) == derived);
  CHECK(keygens(offloaded) == Counts{.cpu = 1});
}

TEST_CASE_FIXTURE(Compared, "the counters can be copied into a caller's buffer") {
  const support::LoadedProvider provider{OSSL_PROVIDER_load(offloaded.get(), "gbp")};
  std::array<char, 16384> text{};
  std::array request{OSSL_PARAM_construct_utf8_string("stats", text.data(), text.size()),
                     OSSL_PARAM_construct_end()};
  CHECK(OSSL_PROVIDER_get_params(provider.get(), request.data()) == 1);
  CHECK(text.data() == offloaded.parameter("stats"));
}

}  // namespace
}  // namespace gbp::test
