#include "provider.hpp"

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <stdexcept>

namespace gbp::provider {

Provider::Provider(const Settings::Lookup& configured) : offload_{read_settings(configured)} {
  for (std::size_t i = 0; i < algorithms.size(); ++i) {
    const Algorithm& algorithm = algorithms.at(i);
    const OSSL_ALGORITHM* inner = default_.find(algorithm.operation, algorithm.name);
    if (inner == nullptr) continue;  // this OpenSSL was built without it
    inner_tables_.at(i) = DispatchTable{inner->implementation};
    own_tables_.at(i) = algorithm.make_table(inner_tables_.at(i)).entries();
    offered_[algorithm.operation].push_back({inner->algorithm_names, "provider=gbp",
                                             own_tables_.at(i).data(),
                                             inner->algorithm_description});
  }
  for (auto& [operation, list] : offered_) list.push_back({});
}

// The core hands over only the names that a provider asks for. To notice a misspelt one, gbp reads
// the file too, if it is the one that OpenSSL loads by default.
Settings Provider::read_settings(const Settings::Lookup& configured) const {
  support::ConfigFile::Section section;
  if (const char* name = configured(OSSL_PROV_PARAM_CORE_PROV_NAME)) {
    try {
      const support::ConfigFile file{support::ConfigFile::default_path(), default_.library()};
      section = file.section(file.provider_section(name));
    } catch (const std::runtime_error&) {
      section.clear();  // OpenSSL cannot have loaded it either, so gbp was configured elsewhere
    }
  }
  // This instance may have been configured by another file, or by none.
  std::erase_if(section,
                [&](const auto& entry) { return configured(entry.first.c_str()) == nullptr; });
  Settings::check_names(section);
  return Settings::read(configured);
}

const char* Provider::lend(const char* name, const std::string& text) {
  LentTexts& lent = lent_.get();
  const std::lock_guard lock{lent.mutex};
  return (lent.texts[{std::this_thread::get_id(), name}] = text).c_str();
}

const OSSL_ALGORITHM* Provider::offered(int operation) const noexcept {
  const auto found = offered_.find(operation);
  return found == offered_.end() ? nullptr : found->second.data();
}

bool Provider::manages(std::string_view key_type) const noexcept {
  const OSSL_ALGORITHM* algorithm = offered(OSSL_OP_KEYMGMT);
  for (; algorithm != nullptr && algorithm->algorithm_names != nullptr; ++algorithm) {
    if (has_name(algorithm->algorithm_names, key_type)) return true;
  }
  return false;
}

int Provider::for_each_tls_group(OSSL_CALLBACK* callback, void* argument) const noexcept {
  auto filter = [&](const OSSL_PARAM* group) {
    const OSSL_PARAM* entry = OSSL_PARAM_locate_const(group, OSSL_CAPABILITY_TLS_GROUP_ALG);
    const char* key_type = nullptr;
    const bool ours = OSSL_PARAM_get_utf8_string_ptr(entry, &key_type) == 1 && manages(key_type);
    return ours ? callback(group, argument) : 1;
  };
  return default_.for_each_tls_group(
      [](const OSSL_PARAM* group, void* erased) {
        return (*static_cast<decltype(filter)*>(erased))(group);
      },
      &filter);
}

}  // namespace gbp::provider
