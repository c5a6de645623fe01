#include "support/library.hpp"

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <array>
#include <cstdlib>
#include <optional>
#include <utility>

// NOLINTBEGIN(concurrency-mt-unsafe): Library's constructor states the condition.
namespace gbp::support {
namespace {

// Sets environment variables, and restores them when it ends.
class ScopedEnvironment {
 public:
  explicit ScopedEnvironment(const Library::Settings& settings) {
    for (const auto& [name, value] : settings) {
      auto& earlier = before_[name];
      if (const char* set = std::getenv(name.c_str())) earlier = set;
      ::setenv(name.c_str(), value.c_str(), 1);
    }
  }
  ScopedEnvironment(const ScopedEnvironment&) = delete;
  ScopedEnvironment& operator=(const ScopedEnvironment&) = delete;
  ~ScopedEnvironment() {
    for (const auto& [name, value] : before_) {
      if (value) {
        ::setenv(name.c_str(), value->c_str(), 1);
      } else {
        ::unsetenv(name.c_str());
      }
    }
  }

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

// The first error in OpenSSL's queue. The later ones only say in which section of the file it was.
std::string first_error() {
  const char* detail = nullptr;
  const char* reason = ERR_reason_error_string(ERR_peek_error_data(&detail, nullptr));
  std::string text = reason != nullptr ? reason : "an error";
  if (detail != nullptr && *detail != '\0') text.append(": ").append(detail);
  ERR_clear_error();
  return text;
}

// Nothing if the provider fails to answer.
std::optional<std::string> parameter_of(const OSSL_PROVIDER* provider, const char* name) {
  char* text = nullptr;
  std::array request{OSSL_PARAM_construct_utf8_ptr(name, &text, 0), OSSL_PARAM_construct_end()};
  if (provider == nullptr || OSSL_PROVIDER_get_params(provider, request.data()) != 1)
    return std::nullopt;
  return text == nullptr ? "" : text;
}

// Nothing if the Prometheus text has no such series.
std::optional<std::uint64_t> value_in(const std::string& text, const std::string& series) {
  const std::size_t at = text.find("\n" + series + " ");
  if (at == std::string::npos) return std::nullopt;
  return std::stoull(text.substr(at + series.size() + 2));
}

// The name under which a configuration has activated gbp, or nothing.
std::string name_of_gbp(OSSL_LIB_CTX* context) {
  const char* found = "";
  const auto look_at = [](OSSL_PROVIDER* provider, void* name) {
    if (parameter_of(provider, OSSL_PROV_PARAM_NAME) == "gbp") {
      *static_cast<const char**>(name) = OSSL_PROVIDER_get0_name(provider);
    }
    return 1;
  };
  OSSL_PROVIDER_do_all(context, look_at, static_cast<void*>(&found));
  return found;
}

}  // namespace

std::filesystem::path provider_module() {
  const auto directory = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  auto module = (directory / GBP_MODULE_FROM_PROGRAM).lexically_normal();
  if (!std::filesystem::exists(module)) {
    throw std::runtime_error{"the provider is missing: expected " + module.string()};
  }
  return module;
}

Library::Library(LibraryContext context) : context_{std::move(context)} {
  require(context_ != nullptr, "cannot create a library context");
}

Library::Library() : Library{LibraryContext{OSSL_LIB_CTX_new()}} {
  default_.reset(OSSL_PROVIDER_load(get(), "default"));
  require(default_ != nullptr, "cannot load OpenSSL's default provider");
}

Library::Library(const Settings& settings, const std::filesystem::path& module) : Library{} {
  const ScopedEnvironment environment{settings};
  OSSL_PROVIDER_set_default_search_path(get(), module.parent_path().c_str());
  gbp_.reset(OSSL_PROVIDER_load(get(), "gbp"));
  require(gbp_ && EVP_set_default_properties(get(), "?provider=gbp,?gbp.preferred=yes") == 1,
          "the provider did not start");
}

Library Library::configured_by(const std::string& path, const Settings& settings) {
  const ScopedEnvironment environment{settings};
  Library library{LibraryContext{OSSL_LIB_CTX_new()}};
  ERR_clear_error();
  if (OSSL_LIB_CTX_load_config(library.get(), path.c_str()) != 1)
    library.complaint_ = first_error();
  if (const std::string name = name_of_gbp(library.get()); !name.empty()) {
    library.gbp_.reset(OSSL_PROVIDER_load(library.get(), name.c_str()));
  }
  return library;
}

std::string Library::provider_of(const char* key_type) const {
  const Handle<EVP_KEYMGMT, EVP_KEYMGMT_free> chosen{EVP_KEYMGMT_fetch(get(), key_type, nullptr)};
  return chosen ? name_of(EVP_KEYMGMT_get0_provider(chosen.get())) : "";
}

std::string Library::name_of(const OSSL_PROVIDER* provider) const {
  return is_gbp(provider) ? "gbp" : OSSL_PROVIDER_get0_name(provider);
}

std::uint64_t Library::metric(const std::string& series) const {
  return value_in(parameter("stats"), series).value_or(0);
}

std::string Library::parameter(const char* name) const {
  const auto text = parameter_of(gbp_.get(), name);
  require(text.has_value(), std::string{"cannot read the provider's parameter "} + name);
  return text.value_or("");
}

std::uint64_t Library::count(std::string_view operation, std::string_view path) const {
  const std::string series = "gbp_operations_total{op=\"" + std::string{operation} + "\",path=\"" +
                             std::string{path} + "\"}";
  const auto value = value_in(parameter("stats"), series);
  require(value.has_value(), "the provider has no counter " + series);
  return value.value_or(0);
}

}  // namespace gbp::support
// NOLINTEND(concurrency-mt-unsafe)
