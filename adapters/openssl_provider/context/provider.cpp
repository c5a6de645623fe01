#include "context/provider.hpp"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/kdf.h>
#include <openssl/params.h>
#include <openssl/prov_ssl.h>

#include <array>
#include <stdexcept>

#include "context/references.hpp"
#include "glue/guard.hpp"
#include "glue/parameters.hpp"

namespace gbp::provider {
namespace {

// Describes a group for TLS 1.3 and later, and not for DTLS, as OpenSSL 3.5 would.
int describe_group(TlsGroup added, OSSL_CALLBACK* callback, void* argument) noexcept {
  unsigned is_kem = 1;
  int oldest = TLS1_3_VERSION;
  int no_limit = 0;
  int never = -1;
  const std::array group{
      text(OSSL_CAPABILITY_TLS_GROUP_NAME, added.name),
      text(OSSL_CAPABILITY_TLS_GROUP_NAME_INTERNAL, ""),
      text(OSSL_CAPABILITY_TLS_GROUP_ALG, added.key_type),
      OSSL_PARAM_construct_uint(OSSL_CAPABILITY_TLS_GROUP_ID, &added.id),
      OSSL_PARAM_construct_uint(OSSL_CAPABILITY_TLS_GROUP_SECURITY_BITS, &added.security_bits),
      OSSL_PARAM_construct_uint(OSSL_CAPABILITY_TLS_GROUP_IS_KEM, &is_kem),
      OSSL_PARAM_construct_int(OSSL_CAPABILITY_TLS_GROUP_MIN_TLS, &oldest),
      OSSL_PARAM_construct_int(OSSL_CAPABILITY_TLS_GROUP_MAX_TLS, &no_limit),
      OSSL_PARAM_construct_int(OSSL_CAPABILITY_TLS_GROUP_MIN_DTLS, &never),
      OSSL_PARAM_construct_int(OSSL_CAPABILITY_TLS_GROUP_MAX_DTLS, &never),
      OSSL_PARAM_construct_end()};
  return callback(group.data(), argument);
}

// OpenSSL builds its tables of KDFs and of MACs when one is first fetched, which libssl leaves to
// the first handshake. A server that forks for each connection would build them in every child.
void fetch_what_handshakes_need(OSSL_LIB_CTX* library) noexcept {
  ERR_set_mark();
  EVP_KDF_free(EVP_KDF_fetch(library, OSSL_KDF_NAME_TLS1_3_KDF, nullptr));
  EVP_MAC_free(EVP_MAC_fetch(library, OSSL_MAC_NAME_HMAC, nullptr));
  ERR_pop_to_mark();
}

}  // namespace

Provider::Provider(const Core& core) : core_{core}, offload_{read_settings(), default_} {
  core.warn_if_foreign();
  offload_.describe_set_up(sources_of_settings_);
  for (const auto offer_family : {&offer_x25519, &offer_ed25519, &offer_ec, &offer_rsa,
                                  &offer_mldsa, &offer_tls13_kdf, &offer_kems}) {
    offer_family(*this);
  }
}

// An algorithm is bound even if its family is off, because a hybrid may still use it.
void Provider::offer(const Algorithm& algorithm, Algorithm::MakeTable make, const Terms& terms) {
  const OSSL_ALGORITHM* const theirs = default_.find(algorithm.operation, algorithm.name);
  if (theirs == nullptr) return;
  algorithm.bind(*theirs, make);
  if (offload_.settings().is_on(terms.family)) {
    offer(algorithm.operation, algorithm.name, *theirs, algorithm.own_table(), terms);
  }
}

void Provider::offer(int operation, std::string_view name, const OSSL_ALGORITHM& as,
                     DispatchTable table, const Terms& terms) {
  if (terms.conversion != nullptr) {
    table.set(keymgmt::load, &load_decoded_key);
    encoded_key_types_.push_back({name, DispatchTable{as.implementation}, table, terms.conversion});
  }
  offers_[operation].all.push_back(
      {as.algorithm_names, as.algorithm_description, table.entries(), terms});
}

bool Provider::is_left_to_openssl(const Terms& terms) const noexcept {
  const OSSL_PROVIDER* const configured = default_.in_program();
  return configured != nullptr &&
         std::ranges::any_of(terms.default_settings, [&](const char* name) {
           return core_.parameter_of(configured, name) != nullptr;
         });
}

// OpenSSL hands over only the settings that a provider asks for by name. To notice a misspelt one,
// gbp also reads the configuration file that OpenSSL loads by default.
Settings Provider::read_settings() {
  const auto configured = [&](const char* name) { return core_.parameter(name); };
  support::ConfigFile::Section section;
  if (const char* name = configured(OSSL_PROV_PARAM_CORE_PROV_NAME)) {
    try {
      const support::ConfigFile file{support::ConfigFile::default_path(),
                                     default_.detached().library};
      section = file.section(file.provider_section(name));
    } catch (const std::runtime_error&) {
      section.clear();  // OpenSSL cannot have loaded that file either.
    }
  }
  // Keep only what OpenSSL confirms, as this provider may have been configured by another file.
  std::erase_if(section,
                [&](const auto& entry) { return configured(entry.first.c_str()) == nullptr; });
  return Settings::read(configured, section, sources_of_settings_);
}

const char* Provider::keep_text(const char* name, const std::string& text) {
  KeptTexts& kept = kept_texts_.get();
  const std::lock_guard lock{kept.mutex};
  return (kept.texts[{std::this_thread::get_id(), name}] = text).c_str();
}

const OSSL_ALGORITHM* Provider::offered(int operation) const {
  // The streams that codecs are given belong to the program's libcrypto. If gbp is bound to another
  // copy of that, it cannot use them, and so offers no codec.
  if (operation == OSSL_OP_DECODER || operation == OSSL_OP_ENCODER) {
    return library_ ? codecs(operation).offered() : nullptr;
  }
  const auto found = offers_.find(operation);
  if (found == offers_.end()) return nullptr;
  // The list waits for OpenSSL's question, so that it allows for the providers loaded until then.
  const auto make_list = [&] {
    std::vector<OSSL_ALGORITHM> list;
    for (const Offer& one : found->second.all) {
      if (is_left_to_openssl(one.terms)) continue;
      list.push_back({one.names, basic_properties, one.table.data(), one.description});
    }
    if (library_) assign_properties(list, operation, *library_);
    if (library_ && operation == OSSL_OP_KEYMGMT) list.push_back(reference_key_management());
    list.push_back({});
    return list;
  };
  return found->second.listed.get(make_list).data();
}

const Codecs& Provider::codecs(int operation) const {
  const Lazy<Codecs>& made = operation == OSSL_OP_DECODER ? decoders_ : encoders_;
  return made.get([&] { return Codecs{*this, operation}; });
}

bool Provider::manages(std::string_view key_type) const noexcept {
  const auto found = offers_.find(OSSL_OP_KEYMGMT);
  return found != offers_.end() && std::ranges::any_of(found->second.all, [&](const Offer& one) {
           return has_name(one.names, key_type);
         });
}

int Provider::forward_capability(const char* capability, const char* key_parameter,
                                 OSSL_CALLBACK* callback, void* argument) const noexcept {
  auto filter = [&](const OSSL_PARAM* entry) {
    const OSSL_PARAM* name = OSSL_PARAM_locate_const(entry, key_parameter);
    const char* key_type = nullptr;
    const bool ours = OSSL_PARAM_get_utf8_string_ptr(name, &key_type) == 1 && manages(key_type);
    return ours ? callback(entry, argument) : 1;
  };
  return default_.for_each(capability, as_callback(filter), &filter);
}

// Only SSL_CTX_new() asks for the groups, so the program is about to make handshakes.
int Provider::for_each_tls_group(OSSL_CALLBACK* callback, void* argument) const noexcept {
  if (library_) fetch_what_handshakes_need(*library_);
  for (const TlsGroup& group : added_groups_) {
    if (describe_group(group, callback, argument) != 1) return 0;
  }
  return forward_capability("TLS-GROUP", OSSL_CAPABILITY_TLS_GROUP_ALG, callback, argument);
}

// A default provider without ML-DSA has no signature schemes, and fails if it is asked for them.
int Provider::for_each_tls_signature(OSSL_CALLBACK* callback, void* argument) const noexcept {
  return manages("ML-DSA-65")
             ? forward_capability("TLS-SIGALG", "tls-sigalg-name", callback, argument)
             : 1;
}

}  // namespace gbp::provider
