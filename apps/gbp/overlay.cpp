// Writes the configuration that `gbp run` lays over the existing one. When an OpenSSL configuration
// opens a section again, the section gains the new entries and keeps the old. So the overlay
// follows the existing file's section names, and invents one only where that file has none.

#include "overlay.hpp"

#include <algorithm>
#include <fstream>
#include <optional>
#include <regex>
#include <set>
#include <stdexcept>
#include <string_view>

#include "check_configuration.hpp"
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

// Whether the file activates a provider other than gbp, under any name, and those that are `known`.
bool activates_another(const support::ConfigFile& file, const std::set<std::string>& known = {}) {
  return std::ranges::any_of(file.section(file.providers_section()), [&](const auto& listed) {
    const auto& [name, section] = listed;
    const std::string identity = file.value(section, "identity");
    return file.activates(section) && section != file.provider_section("gbp") &&
           !known.contains(identity.empty() ? name : identity);
  });
}

// OpenSSL passes over a byte-order mark only in the file that it opens first, and not in one that
// is included. A copy without the mark would outlast the command, with any passwords in it.
void refuse_byte_order_mark(const std::string& path) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  std::string start(mark.size(), '\0');
  if (std::filesystem::is_regular_file(path)) std::ifstream{path}.read(start.data(), mark.size());
  if (start == mark) {
    throw std::runtime_error{path +
                             " begins with a byte-order mark, so OpenSSL cannot include it in "
                             "another configuration; save it as UTF-8 without one"};
  }
}

// gbp stands in for the default provider, so it is not added where that was left out on purpose.
void require_default_provider(const support::ConfigFile& file) {
  if (!file.activates(file.provider_section("default"))) {
    throw std::runtime_error{
        "the OpenSSL configuration activates other providers but not the default one, whose "
        "algorithms gbp would bring back; activate it too if the program may use them"};
  }
}

// Whether the existing configuration takes any of gbp's algorithms from a third provider.
bool prefers_another_provider(const std::string& existing) {
  const auto library = support::Library::configured_by(existing, {});
  const auto providers = providers_of_gbps_algorithms(library);
  ERR_clear_error();
  return std::ranges::any_of(providers, [](const auto& entry) {
    return !entry.second.empty() && entry.second != "default" && entry.second != "gbp";
  });
}

// Adds the clauses that prefer gbp to a property query, and keeps all of the user's.
// `?gbp.preferred=yes` is always safe, because gbp has that property only for algorithms that no
// other provider offers. `?provider=gbp` is left out if it could take an algorithm from another
// provider, or if the query already names `provider`, which it may do only once.
std::string prefer_gbp(std::string query, bool prefers_another) {
  const auto find = [&](const std::string& property) {
    const std::regex clause{R"((?:^|,)\s*([?-]?)\s*)" + property + R"(\s*(!?=|,|$))",
                            std::regex::icase};
    std::smatch found;
    return std::regex_search(query, found, clause) ? std::optional{found[1].str() + found[2].str()}
                                                   : std::nullopt;
  };
  const auto add = [&](const char* clause) {
    query.append(query.empty() ? "" : ",").append(clause);
  };
  const auto about_provider = find("provider");
  if (about_provider == "=") {
    throw std::runtime_error{"default_properties = " + query +
                             " in the OpenSSL configuration leaves no choice of provider"};
  }
  if (!about_provider && !prefers_another) add("?provider=gbp");
  if (!find(R"(gbp\.preferred)")) add("?gbp.preferred=yes");
  return query;
}

// Replaces `?provider=default` by `?provider=gbp`, as the two would tie and gbp stands in for the
// default provider. Refuses if there is a rival provider, since the clause is then there to rank
// the default one above it.
std::string without_preference_for_default(const std::string& query, bool has_rival) {
  const std::regex clause{R"((^|,)\s*\?\s*provider\s*=\s*(["']?)default\2\s*(?=,|$))",
                          std::regex::icase};
  if (has_rival && std::regex_search(query, clause)) {
    throw std::runtime_error{"default_properties = " + query +
                             " in the OpenSSL configuration prefers the default provider to all "
                             "others, gbp among them"};
  }
  return std::regex_replace(query, clause, "$1?provider=gbp");
}

// Refuses a file that sets fips_mode, because our later default_properties would silently undo it.
void refuse_fips_mode(const support::ConfigFile& file, const std::string& algorithms) {
  if (file.has_fips_mode(algorithms)) {
    throw std::runtime_error{"fips_mode = " + file.value(algorithms, "fips_mode") +
                             " in the OpenSSL configuration rules out gbp, which is not certified"};
  }
}

}  // namespace

std::string overlay_on(const std::string& existing, const std::filesystem::path& module) {
  refuse_byte_order_mark(existing);
  const support::ConfigFile file{existing, nullptr};
  Overlay overlay{file};
  overlay.text = "# Written by `gbp run`.\n";
  if (std::filesystem::exists(existing)) {
    overlay.text += ".include " + escape(std::filesystem::absolute(existing).string()) + "\n";
  }

  const std::string init = overlay.follow("default", "openssl_conf");
  const std::string providers = overlay.follow(init, "providers");
  // OpenSSL activates its default provider by itself only while no other is active.
  if (activates_another(file)) {
    require_default_provider(file);
  } else {
    overlay.activate(providers, "default");
  }
  const std::string own = overlay.activate(providers, "gbp");
  if (file.value(own, "module").empty()) overlay.set(own, "module", module.string());

  const std::string algorithms = overlay.follow(init, "alg_section");
  refuse_fips_mode(file, algorithms);
  const bool has_rival = activates_another(file, {"default", "base", "legacy"});
  const std::string query =
      without_preference_for_default(file.value(algorithms, "default_properties"), has_rival);
  overlay.set(algorithms, "default_properties",
              prefer_gbp(query, has_rival && prefers_another_provider(existing)));
  return overlay.text;
}

}  // namespace gbp::cli
