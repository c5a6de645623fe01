#include "context/provider.hpp"

#include <openssl/core_names.h>
#include <openssl/params.h>
#include <openssl/prov_ssl.h>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <stdexcept>

#include "glue/guard.hpp"
#include "glue/octet_parameters.hpp"

namespace gbp::provider {
namespace {

// A group for TLS 1.3 and later, and not for DTLS, as OpenSSL 3.5 describes it.
int describe_group(const KemScheme& scheme, OSSL_CALLBACK* callback, void* argument) noexcept {
  unsigned id = scheme.group_id;
  auto security_bits = static_cast<unsigned>(scheme.security_bits());
  unsigned is_kem = 1;
  int oldest = TLS1_3_VERSION;
  int no_limit = 0;
  int never = -1;
  const std::array group{
      text(OSSL_CAPABILITY_TLS_GROUP_NAME, scheme.group),
      text(OSSL_CAPABILITY_TLS_GROUP_NAME_INTERNAL, ""),
      text(OSSL_CAPABILITY_TLS_GROUP_ALG, scheme.name),
      OSSL_PARAM_construct_uint(OSSL_CAPABILITY_TLS_GROUP_ID, &id),
      OSSL_PARAM_construct_uint(OSSL_CAPABILITY_TLS_GROUP_SECURITY_BITS, &security_bits),
      OSSL_PARAM_construct_uint(OSSL_CAPABILITY_TLS_GROUP_IS_KEM, &is_kem),
      OSSL_PARAM_construct_int(OSSL_CAPABILITY_TLS_GROUP_MIN_TLS, &oldest),
      OSSL_PARAM_construct_int(OSSL_CAPABILITY_TLS_GROUP_MAX_TLS, &no_limit),
      OSSL_PARAM_construct_int(OSSL_CAPABILITY_TLS_GROUP_MIN_DTLS, &never),
      OSSL_PARAM_construct_int(OSSL_CAPABILITY_TLS_GROUP_MAX_DTLS, &never),
      OSSL_PARAM_construct_end()};
  return callback(group.data(), argument);
}

}  // namespace

Provider::Provider(const Core& core) : core_{core}, offload_{read_settings(), default_} {
  core.warn_if_foreign();
  const Settings& settings = offload_.settings();
  for (std::size_t i = 0; i < algorithms.size(); ++i) {
    const Algorithm& algorithm = algorithms.at(i);
    const OSSL_ALGORITHM* theirs = default_.find(algorithm.operation, algorithm.name);
    if (theirs == nullptr) continue;  // this OpenSSL is too old for it, or was built without it
    default_tables_.at(i) = DispatchTable{theirs->implementation};
    own_tables_.at(i) = algorithm.make_table(default_tables_.at(i));
    if (!settings.is_on(algorithm.family)) continue;
    if (algorithm.operation == OSSL_OP_KEYMGMT) {
      offer_keys(*theirs, algorithm.name, own_tables_.at(i), algorithm.conversion);
    } else {
      offer(algorithm.operation, *theirs, own_tables_.at(i));
    }
  }
  if (settings.is_on(Family::mlkem)) {
    for (std::size_t i = 0; i < kem_schemes.size(); ++i) offer_kem(i);
  }
}

void Provider::offer(int operation, const OSSL_ALGORITHM& as, const DispatchTable& table) {
  offered_[operation].algorithms.push_back({as.algorithm_names, basic_properties,
                                            offered_tables_.emplace_back(table.entries()).data(),
                                            as.algorithm_description});
}

// Without a conversion, the type has no key files.
void Provider::offer_keys(const OSSL_ALGORITHM& as, std::string_view name, DispatchTable& table,
                          const KeyConversion* conversion) {
  if (conversion != nullptr) {
    table.set(keymgmt::load, &load_decoded_key);
    encoded_key_types_.push_back({name, DispatchTable{as.implementation}, table, conversion});
  }
  offer(OSSL_OP_KEYMGMT, as, table);
}

void Provider::offer_kem(std::size_t index) {
  const KemScheme& scheme = kem_schemes.at(index);
  if (scheme.is_hybrid() && own(scheme.curve->exchange)[keyexch::derive] == nullptr) return;

  const OSSL_ALGORITHM* keys = default_.find(OSSL_OP_KEYMGMT, scheme.name);
  const OSSL_ALGORITHM* kem = default_.find(OSSL_OP_KEM, scheme.name);
  // No aliases: for each new key, libcrypto looks up every name of its type under a global lock.
  const OSSL_ALGORITHM added{scheme.name, nullptr, nullptr, scheme.name};
  if (keys == nullptr || kem == nullptr) {
    keys = kem = &added;
    added_groups_.push_back(&scheme);
  } else {
    default_kems_[&scheme] = {DispatchTable{keys->implementation},
                              DispatchTable{kem->implementation}};
  }
  DispatchTable own_keys = kem_keymgmt_table(index);
  const bool has_files = keys != &added && !scheme.is_hybrid();
  offer_keys(*keys, scheme.name, own_keys, has_files ? &mlkem_conversion : nullptr);
  offer(OSSL_OP_KEM, *kem, kem_table(scheme));
}

const KemTables* Provider::default_kem(const KemScheme& scheme) const noexcept {
  const auto found = default_kems_.find(&scheme);
  return found == default_kems_.end() ? nullptr : &found->second;
}

const KemTables* Provider::default_mlkem(int set) const noexcept {
  return default_kem(
      *std::ranges::find(kem_schemes, set, &KemScheme::set));  // the hybrids come last
}

// These settings of the default provider's change which parts a key keeps, and which it tests. Only
// that provider's own keys follow them.
bool Provider::is_left_to_openssl(const OSSL_ALGORITHM& algorithm) const noexcept {
  const OSSL_PROVIDER* const configured = default_.in_program();
  const auto sets_any = [&](std::initializer_list<const char*> names) {
    return configured != nullptr && std::ranges::any_of(names, [&](const char* name) {
             return core_.parameter_of(configured, name) != nullptr;
           });
  };
  const std::string_view names = algorithm.algorithm_names;
  if (names.find("ML-DSA-") != std::string_view::npos) {
    return sets_any({"ml-dsa.retain_seed", "ml-dsa.prefer_seed"});
  }
  return names.find("ML-KEM-") != std::string_view::npos && !default_kems_.empty() &&
         sets_any({"ml-kem.retain_seed", "ml-kem.prefer_seed", "ml-kem.import_pct_type"});
}

// The core hands over only the names that a provider asks for. To notice a misspelt one, gbp reads
// the file too, if it is the one that OpenSSL loads by default.
Settings Provider::read_settings() const {
  const auto configured = [&](const char* name) { return core_.parameter(name); };
  support::ConfigFile::Section section;
  if (const char* name = configured(OSSL_PROV_PARAM_CORE_PROV_NAME)) {
    try {
      const support::ConfigFile file{support::ConfigFile::default_path(),
                                     default_.detached().library};
      section = file.section(file.provider_section(name));
    } catch (const std::runtime_error&) {
      section.clear();  // OpenSSL cannot have loaded it either, so gbp was configured elsewhere
    }
  }
  // This instance may have been configured by another file, or by none.
  std::erase_if(section,
                [&](const auto& entry) { return configured(entry.first.c_str()) == nullptr; });
  return Settings::read(configured, section);
}

const char* Provider::keep_text(const char* name, const std::string& text) {
  KeptTexts& kept = kept_texts_.get();
  const std::lock_guard lock{kept.mutex};
  return (kept.texts[{std::this_thread::get_id(), name}] = text).c_str();
}

// The streams that codecs are given belong to the program's libcrypto, so another copy has none.
// The properties wait for OpenSSL's question, so that they allow for providers loaded until then.
const OSSL_ALGORITHM* Provider::offered(int operation) const {
  if (operation == OSSL_OP_DECODER || operation == OSSL_OP_ENCODER) {
    return library_ ? codecs(operation).offered() : nullptr;
  }
  const auto found = offered_.find(operation);
  if (found == offered_.end()) return nullptr;
  const auto make = [&] {
    std::vector<OSSL_ALGORITHM> list = found->second.algorithms;
    std::erase_if(list, [&](const OSSL_ALGORITHM& one) { return is_left_to_openssl(one); });
    if (library_) assign_properties(list, operation, *library_);
    list.push_back({});
    return list;
  };
  return found->second.with_properties.get(make).data();
}

const Codecs& Provider::codecs(int operation) const {
  const Lazy<Codecs>& made = operation == OSSL_OP_DECODER ? decoders_ : encoders_;
  return made.get([&] { return Codecs{*this, operation}; });
}

bool Provider::manages(std::string_view key_type) const noexcept {
  const auto found = offered_.find(OSSL_OP_KEYMGMT);
  return found != offered_.end() &&
         std::ranges::any_of(found->second.algorithms, [&](const OSSL_ALGORITHM& algorithm) {
           return has_name(algorithm.algorithm_names, key_type);
         });
}

int Provider::repeat(const char* capability, const char* key_parameter, OSSL_CALLBACK* callback,
                     void* argument) const noexcept {
  auto filter = [&](const OSSL_PARAM* entry) {
    const OSSL_PARAM* name = OSSL_PARAM_locate_const(entry, key_parameter);
    const char* key_type = nullptr;
    const bool ours = OSSL_PARAM_get_utf8_string_ptr(name, &key_type) == 1 && manages(key_type);
    return ours ? callback(entry, argument) : 1;
  };
  return default_.for_each(capability, as_callback(filter), &filter);
}

int Provider::for_each_tls_group(OSSL_CALLBACK* callback, void* argument) const noexcept {
  for (const KemScheme* scheme : added_groups_) {
    if (describe_group(*scheme, callback, argument) != 1) return 0;
  }
  return repeat("TLS-GROUP", OSSL_CAPABILITY_TLS_GROUP_ALG, callback, argument);
}

// Before ML-DSA the default provider had none, and failed when it was asked.
int Provider::for_each_tls_signature(OSSL_CALLBACK* callback, void* argument) const noexcept {
  return manages("ML-DSA-65") ? repeat("TLS-SIGALG", "tls-sigalg-name", callback, argument) : 1;
}

}  // namespace gbp::provider
