#pragma once

#include <map>
#include <string>

#include "support/handles.hpp"

namespace gbp::support {

// An OpenSSL configuration, as OpenSSL's own parser reads it.
class ConfigFile {
 public:
  using Section = std::map<std::string, std::string>;

  // The file that OpenSSL loads by itself: $OPENSSL_CONF, or the system's.
  static std::string default_path();

  // A file that does not exist is empty, as it is to OpenSSL. Throws std::runtime_error, naming the
  // line, for one that cannot be read.
  ConfigFile(const std::string& path, OSSL_LIB_CTX* library);

  // Empty if there is none of that name. What precedes the first header is section "default".
  [[nodiscard]] Section section(const std::string& name) const;

  // Empty if it is not set in that very section.
  [[nodiscard]] std::string value(const std::string& section_name, const std::string& name) const;

  // The names of the sections that OpenSSL reaches from `openssl_conf`. Each is empty if the file
  // does not name it.
  [[nodiscard]] std::string init_section() const { return value("default", "openssl_conf"); }
  [[nodiscard]] std::string providers_section() const { return value(init_section(), "providers"); }
  [[nodiscard]] std::string provider_section(const std::string& provider) const;

  // Whether a provider's section activates it.
  [[nodiscard]] bool activates(const std::string& section_name) const;
  // Whether an `alg_section` has fips_mode on, which is the older way to ask for fips=yes.
  [[nodiscard]] bool has_fips_mode(const std::string& section_name) const;

 private:
  Handle<CONF, NCONF_free> parsed_;
};

}  // namespace gbp::support
