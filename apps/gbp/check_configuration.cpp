#include "check_configuration.hpp"

#include <dlfcn.h>
#include <openssl/kdf.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <stdexcept>

#include "support/config_file.hpp"

namespace gbp::cli {
namespace {

namespace fs = std::filesystem;
using support::ConfigFile;

constexpr std::string_view subject = "configuration";

// Where OpenSSL looks for the provider.
fs::path module_named_by(const ConfigFile& file) {
  const char* chosen = ::secure_getenv("OPENSSL_MODULES");
  const fs::path folder = chosen != nullptr ? chosen : OPENSSL_info(OPENSSL_INFO_MODULES_DIR);
  const std::string module = file.value(file.provider_section("gbp"), "module");
  return folder / (module.empty() ? "gbp.so" : module);
}

bool check_listing(const ConfigFile& file, const std::string& path, Checklist& checklist) {
  const std::string sample =
      "merge share/gbp/openssl.cnf into it, or start the program with `gbp run`";
  if (file.init_section().empty()) {
    return checklist.fail(subject, path + " does not set openssl_conf before its first section",
                          sample);
  }
  if (file.provider_section("gbp").empty()) {
    return checklist.fail(subject, path + " does not list gbp among its providers", sample);
  }
  return true;
}

void check_activation(const ConfigFile& file, Checklist& checklist) {
  if (!file.activates(file.provider_section("gbp"))) {
    checklist.fail(subject, "gbp is listed but not activated",
                   "add `activate = 1`, in lower case, to [" + file.provider_section("gbp") + "]");
  }
  if (!file.activates(file.provider_section("default"))) {
    checklist.fail(subject,
                   "OpenSSL's default provider is not activated, and TLS needs its ciphers",
                   "list `default` in [" + file.providers_section() +
                       "], with a section that has `activate = 1`");
  }
}

void refuse_module(const ConfigFile& file, const std::string& why, Checklist& checklist) {
  checklist.fail("module", why,
                 "set `module = " + support::provider_module().string() + "` in [" +
                     file.provider_section("gbp") + "]");
}

void load_module(const ConfigFile& file, Checklist& checklist) {
  const fs::path module = module_named_by(file);
  void* const loaded = ::dlopen(module.c_str(), RTLD_NOW);
  if (loaded == nullptr || ::dlsym(loaded, "OSSL_provider_init") == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread
    refuse_module(file, ::dlerror(), checklist);
    return;
  }
  Checklist::pass("module", module.string());
}

void check_properties(const ConfigFile& file, Checklist& checklist) {
  const std::string section = file.value(file.init_section(), "alg_section");
  std::string query = file.value(section, "default_properties");
  std::erase_if(query, [](char c) { return std::strchr(" \t'\"", c) != nullptr; });
  const auto has = [&](const std::string& clause) {
    return ::strcasestr(("," + query + ",").c_str(), ("," + clause + ",").c_str()) != nullptr;
  };
  const std::string cure =
      "set `default_properties = ?provider=gbp,?gbp.preferred=yes` in " +
      (section.empty() ? "a section that alg_section names, in [" + file.init_section() + "]"
                       : "[" + section + "]");
  if (has("fips=yes") || has("fips") || file.has_fips_mode(section)) {
    checklist.fail("property query", "it asks for FIPS, and gbp is not certified",
                   "none, if you need FIPS; otherwise " + cure);
  } else if (has("provider=gbp")) {
    checklist.fail("property query",
                   "provider=gbp without its question mark rules out all that gbp lacks", cure);
  } else if (!has("?provider=gbp") && !has("?gbp.preferred=yes")) {
    checklist.fail("property query", "nothing makes OpenSSL prefer gbp", cure);
  } else {
    Checklist::pass("property query", query);
  }
}

void check_loading(const ConfigFile& file, const std::string& path, Checklist& checklist) {
  const auto library = support::Library::configured_by(path, {});
  const std::string& complaint = library.complaint();
  const std::string chosen = chosen_algorithms(library);
  if (!library.has_gbp() && (complaint.empty() || complaint.starts_with("init fail"))) {
    checklist.settings_are_refused = true;
    checklist.fail(subject, "the provider did not start", "correct what it says above");
  } else if (!complaint.empty()) {
    checklist.fail(subject, "OpenSSL rejects " + path + ": " + complaint,
                   "correct that; gbp's settings belong in [" + file.provider_section("gbp") +
                       "], with `activate = 1`");
  } else if (chosen.empty()) {
    checklist.fail(subject, "OpenSSL loads gbp but chooses none of its algorithms",
                   "switch one on, and remove what else default_properties demands");
  } else {
    Checklist::pass(subject, path + ", with gbp for " + chosen);
  }
  ERR_clear_error();
}

// Returns true if there was no mistake.
bool check_text(const std::string& path, auto check_module, Checklist& checklist) try {
  if (!fs::exists(path)) {
    return checklist.fail(subject, "there is no file " + path,
                          "set OPENSSL_CONF to share/gbp/openssl.cnf, or use `gbp run`");
  }
  const int before = checklist.problems();
  const ConfigFile file{path, nullptr};
  if (!check_listing(file, path, checklist)) return false;
  check_activation(file, checklist);
  check_module(file, checklist);
  check_properties(file, checklist);
  return checklist.problems() == before;
} catch (const std::runtime_error& error) {
  return checklist.fail(subject, error.what(), "correct that, or set OPENSSL_CONF to another file");
}

}  // namespace

std::vector<std::pair<std::string, std::string>> providers_of_gbps_algorithms(
    const support::Library& library) {
  std::vector<std::pair<std::string, std::string>> providers;
  for (const char* type : {"X25519", "EC", "ED25519", "RSA", "ML-KEM-768", "ML-DSA-65"}) {
    providers.emplace_back(type, library.provider_of(type));
  }
  const support::Handle<EVP_KDF, EVP_KDF_free> kdf{
      EVP_KDF_fetch(library.get(), "TLS13-KDF", nullptr)};
  providers.emplace_back("TLS13-KDF", kdf ? library.name_of(EVP_KDF_get0_provider(kdf.get())) : "");
  return providers;
}

std::string chosen_algorithms(const support::Library& library) {
  std::string list;
  for (const auto& [algorithm, provider] : providers_of_gbps_algorithms(library)) {
    if (provider == "gbp") list.append(list.empty() ? "" : ", ").append(algorithm);
  }
  return list;
}

bool check_configuration(const std::string& path, Checklist& checklist) {
  const int before = checklist.problems();
  if (check_text(path, &load_module, checklist)) check_loading({path, nullptr}, path, checklist);
  return checklist.problems() == before;
}

bool read_configuration(const std::string& path, const PathMapping& locate, Checklist& checklist) {
  const auto find_module = [&](const ConfigFile& file, Checklist& findings) {
    const fs::path module = module_named_by(file);
    if (fs::is_regular_file(locate(module))) {
      Checklist::pass("module", module.string());
      return;
    }
    refuse_module(file, "there is no file " + module.string(), findings);
  };
  return check_text(path, find_module, checklist);
}

}  // namespace gbp::cli
