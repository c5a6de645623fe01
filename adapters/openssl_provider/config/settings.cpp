#include "config/settings.hpp"

#include <pwd.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace gbp::provider {
namespace {

using namespace std::string_view_literals;

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

std::string with_letters_moved(std::string_view text, char from, char to) {
  std::string moved{text};
  for (char& letter : moved) {
    if (letter >= from && letter < from + 26) letter = static_cast<char>(letter - from + to);
  }
  return moved;
}

std::string upper_case(std::string_view text) { return with_letters_moved(text, 'a', 'A'); }

struct Unit {
  std::string_view name;
  std::uint64_t factor;
};
constexpr std::array<Unit, 1> no_unit{{{"", 1}}};

// Reads a whole number followed by one of the units. Returns nothing if that exceeds `most`.
std::optional<std::uint64_t> quantity(std::string_view text, std::span<const Unit> units,
                                      std::uint64_t most) {
  std::uint64_t number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  const auto unit = std::ranges::find(units, lower_case(trimmed({rest, text.end()})), &Unit::name);
  if (error != std::errc{} || unit == units.end() || number > most / unit->factor) {
    return std::nullopt;
  }
  return number * unit->factor;
}

// The text of one setting, as people write it: in any letter case, and with spaces around it. Each
// member reads it as one kind of value, or throws std::invalid_argument with a message that names
// the setting and says what it takes.
class SettingValue {
 public:
  SettingValue(std::string_view name, std::string_view value)
      : name_{name}, value_{trimmed(value)} {}

  [[nodiscard]] std::size_t one_of(std::span<const std::string_view> choices) const {
    const auto found = std::ranges::find(choices, lower_case(value_));
    if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
    std::string list;
    for (const std::string_view choice : choices)
      list.append(list.empty() ? "" : ", ").append(choice);
    reject("the choices are " + list);
  }

  [[nodiscard]] bool yes_or_no() const {
    constexpr auto answers =
        std::to_array<std::string_view>({"yes", "no", "on", "off", "true", "false", "1", "0"});
    return one_of(answers) % 2 == 0;
  }

  [[nodiscard]] std::string path(std::size_t longest) const {
    if (value_.empty() || value_.size() > longest) {
      reject("it must be a path of 1 to " + std::to_string(longest) + " bytes");
    }
    return std::string{value_};
  }

  [[nodiscard]] uid_t user() const {
    if (const auto number = quantity(value_, no_unit, UINT32_MAX - 1))
      return static_cast<uid_t>(*number);
    passwd entry{};
    passwd* found = nullptr;
    std::vector<char> strings(16384);
    ::getpwnam_r(std::string{value_}.c_str(), &entry, strings.data(), strings.size(), &found);
    if (found == nullptr) reject("it must be the name or number of a user");
    return entry.pw_uid;
  }

  [[nodiscard]] std::uint64_t count() const {
    const auto number = quantity(value_, no_unit, UINT64_MAX);
    if (!number) reject("it must be a whole number");
    return *number;
  }

  [[nodiscard]] std::size_t bytes() const {
    constexpr std::uint64_t k = 1024;
    constexpr auto units = std::to_array<Unit>({{"k", k},
                                                {"kb", k},
                                                {"kib", k},
                                                {"m", k * k},
                                                {"mb", k * k},
                                                {"mib", k * k},
                                                {"g", k * k * k},
                                                {"gb", k * k * k},
                                                {"gib", k * k * k}});
    const auto size = value_ == "0" ? 0 : quantity(value_, units, SIZE_MAX);
    if (!size) reject("it must be a whole number and K, M or G, as in 64M");
    return *size;
  }

  [[nodiscard]] std::chrono::milliseconds duration() const {
    constexpr auto units = std::to_array<Unit>({{"ms", 1}, {"s", 1000}});
    const auto time = quantity(value_, units, 3'600'000);
    if (!time || *time == 0) reject("it must be a whole number and ms or s, from 1ms to 3600s");
    return std::chrono::milliseconds{*time};
  }

  [[nodiscard]] std::vector<int> indexes() const {
    std::vector<int> list;
    for (std::size_t first = 0; first <= value_.size();) {
      const std::size_t end = std::min(value_.find(',', first), value_.size());
      const auto index = quantity(trimmed(value_.substr(first, end - first)), no_unit, 255);
      if (!index) reject("it must list numbers from 0 to 255, as in 0, 1");
      list.push_back(static_cast<int>(*index));
      first = end + 1;
    }
    return list;
  }

 private:
  [[noreturn]] void reject(const std::string& expected) const {
    throw std::invalid_argument{"bad value \"" + std::string{value_} + "\" for " +
                                std::string{name_} + "; " + expected};
  }

  std::string_view name_;
  std::string_view value_;
};

// Each list is in the order of its enumeration.
constexpr std::array offloads_when{"auto"sv, "always"sv, "never"sv};
constexpr std::array logs{"auto"sv, "stderr"sv, "syslog"sv, "none"sv};

// The names that OpenSSL itself reads in a provider's section.
constexpr std::array core_names{"activate"sv, "identity"sv, "module"sv, "soft_load"sv};

struct Setting {
  std::string_view name;
  void (*apply)(Settings&, const SettingValue&);
};

template <auto Member, auto Read>
void assign(Settings& settings, const SettingValue& value) {
  settings.*Member = (value.*Read)();
}

template <auto Member, const auto& Names>
void choose(Settings& settings, const SettingValue& value) {
  using Choice = std::remove_reference_t<decltype(settings.*Member)>;
  settings.*Member = static_cast<Choice>(value.one_of(Names));
}

template <std::size_t Index>
void switch_family(Settings& settings, const SettingValue& value) {
  settings.families_off[Index] = !value.yes_or_no();
}

constexpr auto general_settings = std::to_array<Setting>({
    {"backend", &choose<&Settings::backend, registry::backend_names>},
    {"offload", &choose<&Settings::offload, offloads_when>},
    {"fallback", &assign<&Settings::fallback, &SettingValue::yes_or_no>},
    {"precompute", &assign<&Settings::precompute, &SettingValue::yes_or_no>},
    {"precompute_nonces_unsafe_if_cloned",
     &assign<&Settings::precompute_nonces_unsafe_if_cloned, &SettingValue::yes_or_no>},
    {"socket",
     [](Settings& settings, const SettingValue& value) {
       settings.socket = value.path(sizeof(sockaddr_un::sun_path) - 1);
     }},
    {"daemon_user", &assign<&Settings::daemon_user, &SettingValue::user>},
    {"devices", &assign<&Settings::devices, &SettingValue::indexes>},
    {"deadline", &assign<&Settings::deadline, &SettingValue::duration>},
    {"pinned_memory", &assign<&Settings::pinned_memory, &SettingValue::bytes>},
    {"stock_memory", &assign<&Settings::stock_memory, &SettingValue::bytes>},
    {"max_abandoned", &assign<&Settings::max_abandoned, &SettingValue::count>},
    {"log", &choose<&Settings::log, logs>},
});

// Each family of algorithms also has a switch of its own name.
constexpr auto all_settings =
    []<std::size_t... General, std::size_t... Index>(std::index_sequence<General...>,
                                                     std::index_sequence<Index...>) {
      return std::array{general_settings[General]...,
                        Setting{detail::family_names[Index], &switch_family<Index>}...};
    }(std::make_index_sequence<general_settings.size()>{},
      std::make_index_sequence<detail::family_names.size()>{});

void check_name(const std::string& name) {
  const std::string lower = lower_case(name);
  if (std::ranges::find(core_names, name) != core_names.end() ||
      std::ranges::find(all_settings, lower, &Setting::name) != all_settings.end()) {
    return;
  }
  if (std::ranges::find(core_names, lower) != core_names.end()) {
    throw std::invalid_argument{"OpenSSL ignores \"" + name + "\"; write it as \"" + lower + "\""};
  }
  std::string message = "unknown setting \"" + name + "\"; the settings are ";
  for (const Setting& setting : all_settings) {
    message.append(&setting == all_settings.data() ? "" : ", ").append(setting.name);
  }
  throw std::invalid_argument{message};
}

// OpenSSL finds a setting only by its exact spelling. So gbp asks for the spellings that it saw in
// the section, and guesses the usual ones.
std::vector<std::string> spellings(std::string_view name,
                                   const support::ConfigFile::Section& section) {
  std::vector<std::string> all{upper_case(name), upper_case(name.substr(0, 1)).append(name, 1)};
  for (const auto& entry : section) {
    if (lower_case(entry.first) == name) all.push_back(entry.first);
  }
  all.emplace_back(name);
  return all;
}

// OpenSSL does not say which of two spellings came later in the file, so their values must agree.
// Returns that value, if the configuration has one.
std::optional<std::string> apply_configured(const Setting& setting,
                                            const Settings::Lookup& configured,
                                            const support::ConfigFile::Section& section,
                                            Settings& settings) {
  std::string first_name;
  std::string first_value;
  for (const std::string& name : spellings(setting.name, section)) {
    const char* const value = configured(name.c_str());
    if (value == nullptr) continue;
    const Settings before = settings;
    setting.apply(settings, {name, value});
    if (first_name.empty()) {
      first_name = name;
      first_value = value;
    } else if (settings != before) {
      std::string message{setting.name};
      message.append(" is set twice, as \"").append(first_name).append(" = ").append(first_value);
      message.append("\" and as \"").append(name).append(" = ").append(value);
      throw std::invalid_argument{message + "\"; remove one"};
    }
  }
  return first_name.empty() ? std::nullopt : std::optional{first_value};
}

// Returns a line that says where the value in force is from, or nothing for a default.
std::string read_one(const Setting& setting, const Settings::Lookup& configured,
                     const support::ConfigFile::Section& section, Settings& settings) {
  std::optional<std::string> given = apply_configured(setting, configured, section, settings);
  std::string source = "the configuration";
  const std::string variable = "GBP_" + upper_case(setting.name);
  if (const char* value = ::secure_getenv(variable.c_str()); value != nullptr && *value != '\0') {
    setting.apply(settings, {variable, value});
    given = value;
    source = "the variable " + variable;
  }
  if (!given) return {};
  return std::string{"setting: "}.append(setting.name) + " = " + *given + ", from " + source + '\n';
}

}  // namespace

std::string lower_case(std::string_view text) { return with_letters_moved(text, 'A', 'a'); }

Settings Settings::read(const Lookup& configured, const support::ConfigFile::Section& section,
                        std::string& sources) {
  for (const auto& entry : section) check_name(entry.first);
  Settings settings;
  sources.clear();
  for (const Setting& setting : all_settings) {
    sources += read_one(setting, configured, section, settings);
  }
  return settings;
}

LogChoice Settings::read_log(const Lookup& configured) noexcept try {
  Settings settings;
  read_one(*std::ranges::find(all_settings, "log"sv, &Setting::name), configured, {}, settings);
  return settings.log;
} catch (const std::exception&) {
  return LogChoice::automatic;
}

bool Settings::offloads(detail::Families families) const {
  if (backend == BackendChoice::none || offload == OffloadChoice::never) return false;
  for (std::size_t i = 0; i < families_off.size(); ++i) {
    if (families_off[i] && families.has(static_cast<Family>(i))) return false;
  }
  return true;
}

// The host back end gets no deadline by default, because it is slow by nature and cannot hang.
std::chrono::milliseconds Settings::deadline_in_force() const noexcept {
  if (!fallback) return {};
  return deadline.value_or(std::chrono::milliseconds{backend == BackendChoice::host ? 0 : 500});
}

}  // namespace gbp::provider
