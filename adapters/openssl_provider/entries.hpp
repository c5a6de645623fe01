// The dispatch-table entries that gbp uses, each with the function type that OpenSSL declares for
// it.
#pragma once

#include <openssl/core_dispatch.h>

namespace gbp::provider {

template <int Id, class Function>
struct Entry {};

// clang-format off
namespace keymgmt {
inline constexpr Entry<OSSL_FUNC_KEYMGMT_NEW, OSSL_FUNC_keymgmt_new_fn> create;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_FREE, OSSL_FUNC_keymgmt_free_fn> destroy;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_DUP, OSSL_FUNC_keymgmt_dup_fn> dup;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_HAS, OSSL_FUNC_keymgmt_has_fn> has;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_MATCH, OSSL_FUNC_keymgmt_match_fn> match;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_VALIDATE, OSSL_FUNC_keymgmt_validate_fn> validate;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_GET_PARAMS, OSSL_FUNC_keymgmt_get_params_fn> get_params;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_GETTABLE_PARAMS, OSSL_FUNC_keymgmt_gettable_params_fn> gettable_params;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_SET_PARAMS, OSSL_FUNC_keymgmt_set_params_fn> set_params;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_SETTABLE_PARAMS, OSSL_FUNC_keymgmt_settable_params_fn> settable_params;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_IMPORT, OSSL_FUNC_keymgmt_import_fn> import_key;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_IMPORT_TYPES, OSSL_FUNC_keymgmt_import_types_fn> import_types;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_EXPORT, OSSL_FUNC_keymgmt_export_fn> export_key;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_EXPORT_TYPES, OSSL_FUNC_keymgmt_export_types_fn> export_types;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_QUERY_OPERATION_NAME, OSSL_FUNC_keymgmt_query_operation_name_fn> query_operation_name;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_GEN_INIT, OSSL_FUNC_keymgmt_gen_init_fn> gen_init;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_GEN_SET_TEMPLATE, OSSL_FUNC_keymgmt_gen_set_template_fn> gen_set_template;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_GEN_SET_PARAMS, OSSL_FUNC_keymgmt_gen_set_params_fn> gen_set_params;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_GEN_SETTABLE_PARAMS, OSSL_FUNC_keymgmt_gen_settable_params_fn> gen_settable_params;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_GEN, OSSL_FUNC_keymgmt_gen_fn> gen;
inline constexpr Entry<OSSL_FUNC_KEYMGMT_GEN_CLEANUP, OSSL_FUNC_keymgmt_gen_cleanup_fn> gen_cleanup;
}  // namespace keymgmt

namespace keyexch {
inline constexpr Entry<OSSL_FUNC_KEYEXCH_NEWCTX, OSSL_FUNC_keyexch_newctx_fn> newctx;
inline constexpr Entry<OSSL_FUNC_KEYEXCH_FREECTX, OSSL_FUNC_keyexch_freectx_fn> freectx;
inline constexpr Entry<OSSL_FUNC_KEYEXCH_DUPCTX, OSSL_FUNC_keyexch_dupctx_fn> dupctx;
inline constexpr Entry<OSSL_FUNC_KEYEXCH_INIT, OSSL_FUNC_keyexch_init_fn> init;
inline constexpr Entry<OSSL_FUNC_KEYEXCH_SET_PEER, OSSL_FUNC_keyexch_set_peer_fn> set_peer;
inline constexpr Entry<OSSL_FUNC_KEYEXCH_DERIVE, OSSL_FUNC_keyexch_derive_fn> derive;
inline constexpr Entry<OSSL_FUNC_KEYEXCH_GET_CTX_PARAMS, OSSL_FUNC_keyexch_get_ctx_params_fn> get_ctx_params;
inline constexpr Entry<OSSL_FUNC_KEYEXCH_GETTABLE_CTX_PARAMS, OSSL_FUNC_keyexch_gettable_ctx_params_fn> gettable_ctx_params;
inline constexpr Entry<OSSL_FUNC_KEYEXCH_SET_CTX_PARAMS, OSSL_FUNC_keyexch_set_ctx_params_fn> set_ctx_params;
inline constexpr Entry<OSSL_FUNC_KEYEXCH_SETTABLE_CTX_PARAMS, OSSL_FUNC_keyexch_settable_ctx_params_fn> settable_ctx_params;
}  // namespace keyexch
// clang-format on

}  // namespace gbp::provider
