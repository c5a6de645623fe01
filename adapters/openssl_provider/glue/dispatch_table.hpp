// OpenSSL's dispatch tables, and the entries of them that gbp uses, each with the function type
// that OpenSSL declares for it.
#pragma once

#include <openssl/core.h>
#include <openssl/core_dispatch.h>

#include <array>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <vector>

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
inline constexpr Entry<OSSL_FUNC_KEYMGMT_LOAD, OSSL_FUNC_keymgmt_load_fn> load;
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

namespace kdf {
inline constexpr Entry<OSSL_FUNC_KDF_NEWCTX, OSSL_FUNC_kdf_newctx_fn> newctx;
inline constexpr Entry<OSSL_FUNC_KDF_FREECTX, OSSL_FUNC_kdf_freectx_fn> freectx;
inline constexpr Entry<OSSL_FUNC_KDF_DUPCTX, OSSL_FUNC_kdf_dupctx_fn> dupctx;
inline constexpr Entry<OSSL_FUNC_KDF_RESET, OSSL_FUNC_kdf_reset_fn> reset;
inline constexpr Entry<OSSL_FUNC_KDF_DERIVE, OSSL_FUNC_kdf_derive_fn> derive;
inline constexpr Entry<OSSL_FUNC_KDF_GET_CTX_PARAMS, OSSL_FUNC_kdf_get_ctx_params_fn> get_ctx_params;
inline constexpr Entry<OSSL_FUNC_KDF_GETTABLE_CTX_PARAMS, OSSL_FUNC_kdf_gettable_ctx_params_fn> gettable_ctx_params;
inline constexpr Entry<OSSL_FUNC_KDF_SET_CTX_PARAMS, OSSL_FUNC_kdf_set_ctx_params_fn> set_ctx_params;
inline constexpr Entry<OSSL_FUNC_KDF_SETTABLE_CTX_PARAMS, OSSL_FUNC_kdf_settable_ctx_params_fn> settable_ctx_params;
}  // namespace kdf

namespace kem {
inline constexpr Entry<OSSL_FUNC_KEM_NEWCTX, OSSL_FUNC_kem_newctx_fn> newctx;
inline constexpr Entry<OSSL_FUNC_KEM_FREECTX, OSSL_FUNC_kem_freectx_fn> freectx;
inline constexpr Entry<OSSL_FUNC_KEM_ENCAPSULATE_INIT, OSSL_FUNC_kem_encapsulate_init_fn> encapsulate_init;
inline constexpr Entry<OSSL_FUNC_KEM_ENCAPSULATE, OSSL_FUNC_kem_encapsulate_fn> encapsulate;
inline constexpr Entry<OSSL_FUNC_KEM_DECAPSULATE_INIT, OSSL_FUNC_kem_decapsulate_init_fn> decapsulate_init;
inline constexpr Entry<OSSL_FUNC_KEM_DECAPSULATE, OSSL_FUNC_kem_decapsulate_fn> decapsulate;
inline constexpr Entry<OSSL_FUNC_KEM_SET_CTX_PARAMS, OSSL_FUNC_kem_set_ctx_params_fn> set_ctx_params;
inline constexpr Entry<OSSL_FUNC_KEM_SETTABLE_CTX_PARAMS, OSSL_FUNC_kem_settable_ctx_params_fn> settable_ctx_params;
inline constexpr Entry<OSSL_FUNC_KEM_DUPCTX, OSSL_FUNC_kem_dupctx_fn> dupctx;
inline constexpr Entry<OSSL_FUNC_KEM_GET_CTX_PARAMS, OSSL_FUNC_kem_get_ctx_params_fn> get_ctx_params;
inline constexpr Entry<OSSL_FUNC_KEM_GETTABLE_CTX_PARAMS, OSSL_FUNC_kem_gettable_ctx_params_fn> gettable_ctx_params;
// Since OpenSSL 3.2, so 3.0's headers lack them.
inline constexpr Entry<12, int(void*, void*, void*, const OSSL_PARAM*)> auth_encapsulate_init;
inline constexpr Entry<13, int(void*, void*, void*, const OSSL_PARAM*)> auth_decapsulate_init;
}  // namespace kem

namespace decoder {
inline constexpr Entry<OSSL_FUNC_DECODER_NEWCTX, OSSL_FUNC_decoder_newctx_fn> newctx;
inline constexpr Entry<OSSL_FUNC_DECODER_FREECTX, OSSL_FUNC_decoder_freectx_fn> freectx;
inline constexpr Entry<OSSL_FUNC_DECODER_DOES_SELECTION, OSSL_FUNC_decoder_does_selection_fn> does_selection;
inline constexpr Entry<OSSL_FUNC_DECODER_SET_CTX_PARAMS, OSSL_FUNC_decoder_set_ctx_params_fn> set_ctx_params;
inline constexpr Entry<OSSL_FUNC_DECODER_SETTABLE_CTX_PARAMS, OSSL_FUNC_decoder_settable_ctx_params_fn> settable_ctx_params;
inline constexpr Entry<OSSL_FUNC_DECODER_DECODE, OSSL_FUNC_decoder_decode_fn> decode;
inline constexpr Entry<OSSL_FUNC_DECODER_EXPORT_OBJECT, OSSL_FUNC_decoder_export_object_fn> export_object;
}  // namespace decoder

namespace encoder {
inline constexpr Entry<OSSL_FUNC_ENCODER_NEWCTX, OSSL_FUNC_encoder_newctx_fn> newctx;
inline constexpr Entry<OSSL_FUNC_ENCODER_FREECTX, OSSL_FUNC_encoder_freectx_fn> freectx;
inline constexpr Entry<OSSL_FUNC_ENCODER_DOES_SELECTION, OSSL_FUNC_encoder_does_selection_fn> does_selection;
inline constexpr Entry<OSSL_FUNC_ENCODER_SET_CTX_PARAMS, OSSL_FUNC_encoder_set_ctx_params_fn> set_ctx_params;
inline constexpr Entry<OSSL_FUNC_ENCODER_SETTABLE_CTX_PARAMS, OSSL_FUNC_encoder_settable_ctx_params_fn> settable_ctx_params;
inline constexpr Entry<OSSL_FUNC_ENCODER_ENCODE, OSSL_FUNC_encoder_encode_fn> encode;
}  // namespace encoder

namespace signature {
inline constexpr Entry<OSSL_FUNC_SIGNATURE_NEWCTX, OSSL_FUNC_signature_newctx_fn> newctx;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_FREECTX, OSSL_FUNC_signature_freectx_fn> freectx;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_DUPCTX, OSSL_FUNC_signature_dupctx_fn> dupctx;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_SIGN_INIT, OSSL_FUNC_signature_sign_init_fn> sign_init;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_SIGN, OSSL_FUNC_signature_sign_fn> sign;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_VERIFY_INIT, OSSL_FUNC_signature_verify_init_fn> verify_init;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_VERIFY, OSSL_FUNC_signature_verify_fn> verify;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_VERIFY_RECOVER_INIT, OSSL_FUNC_signature_verify_recover_init_fn> verify_recover_init;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_VERIFY_RECOVER, OSSL_FUNC_signature_verify_recover_fn> verify_recover;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_DIGEST_SIGN_INIT, OSSL_FUNC_signature_digest_sign_init_fn> digest_sign_init;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_DIGEST_SIGN_UPDATE, OSSL_FUNC_signature_digest_sign_update_fn> digest_sign_update;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_DIGEST_SIGN_FINAL, OSSL_FUNC_signature_digest_sign_final_fn> digest_sign_final;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_DIGEST_SIGN, OSSL_FUNC_signature_digest_sign_fn> digest_sign;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_DIGEST_VERIFY_INIT, OSSL_FUNC_signature_digest_verify_init_fn> digest_verify_init;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_DIGEST_VERIFY_UPDATE, OSSL_FUNC_signature_digest_verify_update_fn> digest_verify_update;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_DIGEST_VERIFY_FINAL, OSSL_FUNC_signature_digest_verify_final_fn> digest_verify_final;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_DIGEST_VERIFY, OSSL_FUNC_signature_digest_verify_fn> digest_verify;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_GET_CTX_PARAMS, OSSL_FUNC_signature_get_ctx_params_fn> get_ctx_params;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_GETTABLE_CTX_PARAMS, OSSL_FUNC_signature_gettable_ctx_params_fn> gettable_ctx_params;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_SET_CTX_PARAMS, OSSL_FUNC_signature_set_ctx_params_fn> set_ctx_params;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_SETTABLE_CTX_PARAMS, OSSL_FUNC_signature_settable_ctx_params_fn> settable_ctx_params;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_GET_CTX_MD_PARAMS, OSSL_FUNC_signature_get_ctx_md_params_fn> get_ctx_md_params;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_GETTABLE_CTX_MD_PARAMS, OSSL_FUNC_signature_gettable_ctx_md_params_fn> gettable_ctx_md_params;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_SET_CTX_MD_PARAMS, OSSL_FUNC_signature_set_ctx_md_params_fn> set_ctx_md_params;
inline constexpr Entry<OSSL_FUNC_SIGNATURE_SETTABLE_CTX_MD_PARAMS, OSSL_FUNC_signature_settable_ctx_md_params_fn> settable_ctx_md_params;
// Since OpenSSL 3.4, so 3.0's headers lack them.
inline constexpr Entry<26, const char**()> query_key_types;
inline constexpr Entry<27, OSSL_FUNC_signature_sign_init_fn> sign_message_init;
inline constexpr Entry<28, OSSL_FUNC_signature_digest_sign_update_fn> sign_message_update;
inline constexpr Entry<29, OSSL_FUNC_signature_digest_sign_final_fn> sign_message_final;
inline constexpr Entry<30, OSSL_FUNC_signature_verify_init_fn> verify_message_init;
inline constexpr Entry<31, OSSL_FUNC_signature_digest_verify_update_fn> verify_message_update;
inline constexpr Entry<32, int(void*)> verify_message_final;
}  // namespace signature
// clang-format on

// One algorithm's functions by their dispatch numbers, with OpenSSL's types checked.
class DispatchTable {
 public:
  DispatchTable() = default;

  // Entries that are newer than gbp are left out.
  explicit DispatchTable(const OSSL_DISPATCH* entries) noexcept {
    for (; entries->function_id != 0; ++entries) {
      const auto id = static_cast<std::size_t>(entries->function_id);
      if (id < functions_.size()) functions_[id] = entries->function;
    }
  }

  // Returns null if the table lacks the entry.
  template <int Id, class Function>
  Function* operator[](Entry<Id, Function> /*entry*/) const noexcept {
    return reinterpret_cast<Function*>(std::get<Id>(functions_));
  }

  template <int Id, class Function>
  void set(Entry<Id, Function> /*entry*/, std::type_identity_t<Function>* function) noexcept {
    std::get<Id>(functions_) = reinterpret_cast<void (*)()>(function);
  }

  // Returns the table as OpenSSL takes it, with a terminator.
  [[nodiscard]] std::vector<OSSL_DISPATCH> entries() const {
    std::vector<OSSL_DISPATCH> list;
    for (std::size_t id = 0; id < functions_.size(); ++id) {
      if (functions_[id] != nullptr) list.push_back({static_cast<int>(id), functions_[id]});
    }
    list.push_back({0, nullptr});
    return list;
  }

 private:
  std::array<void (*)(), 64> functions_{};
};

// A key or a context that one function of a table made, with the function that frees it.
using Owned = std::unique_ptr<void, void (*)(void*)>;

}  // namespace gbp::provider
