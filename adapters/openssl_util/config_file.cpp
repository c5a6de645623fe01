#include "support/config_file.hpp"

#include <strings.h>

#include <algorithm>
#include <filesystem>
#include <initializer_list>
#include <new>

namespace gbp::support {
namespace {

bool is_one_of(const std::string& value, std::initializer_list<const char*> words) {
  return std::ranges::any_of(
      words, [&](const char* word) { return ::strcasecmp(value.c_str(), word) == 0; });
}

}  // namespace

std::string ConfigFile::default_path() {
  const auto free_text = [](char* text) { OPENSSL_free(text); };
  const std::unique_ptr<char, decltype(free_text)> path{CONF_get1_default_config_file()};
  if (!path) throw std::bad_alloc{};
  return path.get();
}

ConfigFile::ConfigFile(const std::string& path, OSSL_LIB_CTX* library) {
  if (!std::filesystem::exists(path)) return;
  parsed_.reset(NCONF_new_ex(library, nullptr));
  long line = 0;
  const bool loaded = parsed_ && NCONF_load(parsed_.get(), path.c_str(), &line) > 0;
  require(loaded, "cannot read " + path + (line > 0 ? ", line " + std::to_string(line) : ""));
}

ConfigFile::Section ConfigFile::section(const std::string& name) const {
  Section entries;
  if (!parsed_ || name.empty()) return entries;
  const STACK_OF(CONF_VALUE)* values = NCONF_get_section(parsed_.get(), name.c_str());
  for (int i = 0; i < sk_CONF_VALUE_num(values); ++i) {
    const CONF_VALUE* entry = sk_CONF_VALUE_value(values, i);
    entries[entry->name] = entry->value;
  }
  return entries;
}

std::string ConfigFile::value(const std::string& section_name, const std::string& name) const {
  return section(section_name)[name];
}

// A provider has the name under which it is listed, unless its section gives an `identity`. If none
// has the wanted name, one whose module file has that name is taken.
std::string ConfigFile::provider_section(const std::string& provider) const {
  std::string by_module;
  for (const auto& [listed_as, section_name] : section(providers_section())) {
    const std::string identity = value(section_name, "identity");
    if ((identity.empty() ? listed_as : identity) == provider) return section_name;
    if (std::filesystem::path{value(section_name, "module")}.stem() == provider)
      by_module = section_name;
  }
  return by_module;
}

// OpenSSL 3.0 takes any value for yes, and later versions know these for no.
bool ConfigFile::activates(const std::string& section_name) const {
  return !is_one_of(value(section_name, "activate"), {"", "0", "no", "false", "off"});
}

bool ConfigFile::has_fips_mode(const std::string& section_name) const {
  return is_one_of(value(section_name, "fips_mode"), {"y", "yes", "true"});
}

}  // namespace gbp::support
