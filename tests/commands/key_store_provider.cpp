// Stands for a provider such as tpm2, whose keys must not be made anywhere else. It says when it is
// asked for an EC key, and makes none.

#include <openssl/core.h>
#include <openssl/core_dispatch.h>

#include <array>
#include <cstdio>

namespace {

void* begin_generation(void* /*provider*/, int /*selection*/, const OSSL_PARAM* /*parameters*/) {
  static_cast<void>(std::fputs("the key store was asked\n", stderr));
  return nullptr;
}

// OpenSSL insists on these entries, but calls none of them without a key.
void unused() {}

template <class Function>
OSSL_DISPATCH entry(int id, Function* function) noexcept {
  return {id, reinterpret_cast<void (*)()>(function)};
}

const OSSL_ALGORITHM* query(void* /*provider*/, int operation, int* no_cache) {
  static const std::array<OSSL_DISPATCH, 6> keys{
      entry(OSSL_FUNC_KEYMGMT_GEN_INIT, &begin_generation), entry(OSSL_FUNC_KEYMGMT_GEN, &unused),
      entry(OSSL_FUNC_KEYMGMT_GEN_CLEANUP, &unused), entry(OSSL_FUNC_KEYMGMT_FREE, &unused),
      entry(OSSL_FUNC_KEYMGMT_HAS, &unused)};
  static const std::array<OSSL_ALGORITHM, 2> offered{
      {{"EC:id-ecPublicKey", "provider=store,store.hardware=yes", keys.data(), nullptr}}};
  *no_cache = 0;
  return operation == OSSL_OP_KEYMGMT ? offered.data() : nullptr;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): OpenSSL looks for this name
extern "C" int OSSL_provider_init(const OSSL_CORE_HANDLE* /*handle*/, const OSSL_DISPATCH* /*in*/,
                                  const OSSL_DISPATCH** out, void** provctx) {
  static std::array<OSSL_DISPATCH, 2> table{entry(OSSL_FUNC_PROVIDER_QUERY_OPERATION, &query)};
  *out = table.data();
  *provctx = &table;
  return 1;
}
