// A section that is opened again gains the new entries and keeps the old, so the overlay follows
// the existing file's own section names, and invents one only where that file has none.

#include "overlay.hpp"

#include <algorithm>
#include <regex>
#include <stdexcept>
#include <string_view>

#include "support/config_file.hpp"

namespace gbp::cli {
namespace {

std::string escape(std::string_view value) {
  if (value.find_first_of("\r\n") != std::string_view::npos) {
    throw std::runtime_error{"an OpenSSL configuration cannot hold a value with a line break"};
  }
  std::string escaped;
  for (const char c : value) {
    if (std::string_view{"\\\"'`#$"}.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

class Overlay {
 public:
  explicit Overlay(const support::ConfigFile& existing) : existing_{existing} {}

  std::string text;

  void set(const std::string& section, std::string_view name, std::string_view value) {
    text.append("[").append(section).append("]\n");
    text.append(name).append(" = ").append(escape(value)).append("\n");
  }

  // The section that `name` in `parent` points to.
  std::string follow(const std::string& parent, const std::string& name) {
    std::string section = existing_.value(parent, name);
    if (section.empty()) {
      section = "gbp_run_" + name;
      set(parent, name, section);
    }
    return section;
  }

  // Returns the provider's section.
  std::string activate(const std::string& providers, const std::string& provider) {
    std::string section = existing_.provider_section(provider);
    if (section.empty()) section = follow(providers, provider);
    set(section, "activate", "1");
    return section;
  }

 private:
  const support::ConfigFile& existing_;
};

bool activates_another_provider(const support::ConfigFile& file) {
  return std::ranges::any_of(file.section(file.providers_section()), [&](const auto& listed) {
    return listed.second != file.provider_section("gbp") && file.activates(listed.second);
  });
}

// A query may name a property only once, so a preference for another provider gives way to ours.
std::string prefer_gbp(const std::string& query) {
  const std::regex clause{R"((^|,)\s*([?-]?)\s*provider\s*(!?=[^,]*)?(?=,|$))", std::regex::icase};
  std::smatch found;
  if (!std::regex_search(query, found, clause)) {
    return query.empty() ? "?provider=gbp" : query + ",?provider=gbp";
  }
  if (found[2] == "") {
    throw std::runtime_error{"default_properties = " + query +
                             " in the OpenSSL configuration leaves no choice of provider"};
  }
  return found.prefix().str() + found[1].str() + "?provider=gbp" + found.suffix().str();
}

// A later default_properties would silently undo it.
void refuse_fips_mode(const support::ConfigFile& file, const std::string& algorithms) {
  if (file.has_fips_mode(algorithms)) {
    throw std::runtime_error{"fips_mode = " + file.value(algorithms, "fips_mode") +
                             " in the OpenSSL configuration rules out gbp, which is not certified"};
  }
}

}  // namespace

std::string overlay_on(const std::string& existing, const std::filesystem::path& module) {
  const support::ConfigFile file{existing, nullptr};
  Overlay overlay{file};
  overlay.text = "# Written by `gbp run`.\n";
  if (std::filesystem::exists(existing)) {
    overlay.text += ".include " + escape(std::filesystem::absolute(existing).string()) + "\n";
  }

  const std::string init = overlay.follow("default", "openssl_conf");
  const std::string providers = overlay.follow(init, "providers");
  // OpenSSL activates its default provider by itself only while no other is active.
  if (!activates_another_provider(file)) overlay.activate(providers, "default");
  const std::string own = overlay.activate(providers, "gbp");
  if (file.value(own, "module").empty()) overlay.set(own, "module", module.string());

  const std::string algorithms = overlay.follow(init, "alg_section");
  refuse_fips_mode(file, algorithms);
  overlay.set(algorithms, "default_properties",
              prefer_gbp(file.value(algorithms, "default_properties")));
  return overlay.text;
}

}  // namespace gbp::cli
