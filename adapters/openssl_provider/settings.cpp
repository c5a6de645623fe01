#include "settings.hpp"

#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <stdexcept>

namespace gbp::provider {
namespace {

using namespace std::string_view_literals;

// Each list is in the order of its enumeration.
constexpr std::array backends{"auto"sv,   "cuda"sv, "hip"sv, "multibuffer"sv,
                              "daemon"sv, "host"sv, "none"sv};
constexpr std::array offloads{"auto"sv, "always"sv, "never"sv};
constexpr std::array answers{"yes"sv, "no"sv};

// What OpenSSL itself reads in a provider's section.
constexpr std::array core_names{"activate"sv, "identity"sv, "module"sv, "soft_load"sv};

// A value, and where it was found.
struct Given {
  std::string_view name;
  std::string_view value;

  [[noreturn]] void reject(const std::string& expected) const {
    throw std::invalid_argument{"bad value \"" + std::string{value} + "\" for " +
                                std::string{name} + "; " + expected};
  }

  [[nodiscard]] std::size_t one_of(std::span<const std::string_view> choices) const {
    const auto found = std::ranges::find(choices, value);
    if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
    std::string list;
    for (const std::string_view choice : choices)
      list.append(list.empty() ? "" : ", ").append(choice);
    reject("the choices are " + list);
  }
};

struct Setting {
  const char* name;
  const char* variable;
  void (*apply)(Settings&, Given);
};

constexpr std::array<Setting, 5> all_settings{{
    {"backend", "GBP_BACKEND",
     [](Settings& s, Given given) {
       s.backend = static_cast<BackendChoice>(given.one_of(backends));
     }},
    {"offload", "GBP_OFFLOAD",
     [](Settings& s, Given given) {
       s.offload = static_cast<OffloadChoice>(given.one_of(offloads));
     }},
    {"fallback", "GBP_FALLBACK",
     [](Settings& s, Given given) { s.fallback = given.one_of(answers) == 0; }},
    {"precompute", "GBP_PRECOMPUTE",
     [](Settings& s, Given given) { s.precompute = given.one_of(answers) == 0; }},
    {"socket", "GBP_SOCKET",
     [](Settings& s, Given given) {
       constexpr std::size_t longest = sizeof(sockaddr_un::sun_path) - 1;
       if (given.value.empty() || given.value.size() > longest) {
         given.reject("it must be a path of 1 to " + std::to_string(longest) + " bytes");
       }
       s.socket = given.value;
     }},
}};

}  // namespace

Settings Settings::read(const Lookup& configured) {
  Settings settings;
  for (const Setting& setting : all_settings) {
    if (const char* value = configured(setting.name))
      setting.apply(settings, {setting.name, value});
    if (const char* value = ::secure_getenv(setting.variable); value != nullptr && *value != '\0') {
      setting.apply(settings, {setting.variable, value});
    }
  }
  return settings;
}

void Settings::check_names(const support::ConfigFile::Section& section) {
  for (const auto& entry : section) {
    const std::string& name = entry.first;
    if (std::ranges::find(core_names, name) != core_names.end() ||
        std::ranges::find(all_settings, name, &Setting::name) != all_settings.end()) {
      continue;
    }
    std::string message = "unknown setting \"" + name + "\"; the settings are ";
    for (const Setting& setting : all_settings) {
      message.append(&setting == all_settings.data() ? "" : ", ").append(setting.name);
    }
    throw std::invalid_argument{message};
  }
}

std::string_view name_of(BackendChoice backend) {
  return backends.at(static_cast<std::size_t>(backend));
}

}  // namespace gbp::provider
