// What a program's own property query leaves to gbp, and what it gives to a key store.

#include <openssl/core_dispatch.h>

#include <array>
#include <string>

#include "evp.hpp"

namespace gbp::test::evp {
namespace {

// A provider that can be chosen for EC, RSA and Ed25519 keys, and is never asked for one.
int start_key_store(const OSSL_CORE_HANDLE* /*handle*/, const OSSL_DISPATCH* /*in*/,
                    const OSSL_DISPATCH** out, void** /*provctx*/) {
  constexpr auto unused = [] {};
  static const std::array<OSSL_DISPATCH, 4> keys{{{OSSL_FUNC_KEYMGMT_NEW, unused},
                                                  {OSSL_FUNC_KEYMGMT_FREE, unused},
                                                  {OSSL_FUNC_KEYMGMT_HAS, unused}}};
  static const std::array<OSSL_ALGORITHM, 4> types{
      {{"EC", "provider=store", keys.data(), ""},
       {"RSA", "provider=store", keys.data(), ""},
       {"ED25519", "provider=store", keys.data(), ""}}};
  OSSL_FUNC_provider_query_operation_fn* const query = [](void*, int operation, int* no_cache) {
    *no_cache = 0;
    return operation == OSSL_OP_KEYMGMT ? types.data() : nullptr;
  };
  static const std::array<OSSL_DISPATCH, 2> table{
      {{OSSL_FUNC_PROVIDER_QUERY_OPERATION, reinterpret_cast<void (*)()>(query)}}};
  *out = table.data();
  return 1;
}

std::string maker_of(const Library& library, const char* type, const char* query) {
  const support::Handle<EVP_KEYMGMT, EVP_KEYMGMT_free> chosen{
      EVP_KEYMGMT_fetch(library.get(), type, query)};
  return library.name_of(EVP_KEYMGMT_get0_provider(chosen.get()));
}

TEST_CASE_FIXTURE(WithProvider,
                  "a key store that a program prefers is chosen, however late it loads") {
  for (const bool is_late : {false, true}) {
    const Library library = load();
    if (is_late) CHECK(maker_of(library, "EC", nullptr) == "gbp");
    REQUIRE(OSSL_PROVIDER_add_builtin(library.get(), "store", &start_key_store) == 1);
    const support::LoadedProvider store{OSSL_PROVIDER_load(library.get(), "store")};
    for (const char* type : {"EC", "RSA", "ED25519"}) {
      CHECK(maker_of(library, type, "?provider=store") == "store");
      CHECK(maker_of(library, type, nullptr) == "gbp");
    }
  }
}

TEST_CASE_FIXTURE(Compared, "under provider!=fips, gbp still makes key shares and signs") {
  const char* query = "provider!=fips";
  CHECK(maker_of(offloaded, "X25519", query) == "gbp");
  const Key key{EVP_PKEY_Q_keygen(offloaded.get(), query, "EC", "P-256")};
  const KeyContext signer{EVP_PKEY_CTX_new_from_pkey(offloaded.get(), key.get(), query)};
  REQUIRE(EVP_PKEY_sign_init(signer.get()) == 1);
  CHECK(verify_digest(unmodified, key, sign(signer, Blob(32)).bytes, Blob(32)) == 1);
  CHECK(counts(offloaded, "p256_sign") == Counts{.backend = 1});
}

}  // namespace
}  // namespace gbp::test::evp
