#include "config/setting_value.hpp"

#include <pwd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <stdexcept>

namespace gbp::provider {
namespace {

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

}  // namespace

std::string lower_case(std::string_view text) { return with_letters_moved(text, 'A', 'a'); }
std::string upper_case(std::string_view text) { return with_letters_moved(text, 'a', 'A'); }

SettingValue::SettingValue(std::string_view name, std::string_view value)
    : name_{name}, value_{trimmed(value)} {}

void SettingValue::reject(const std::string& expected) const {
  throw std::invalid_argument{"bad value \"" + std::string{value_} + "\" for " +
                              std::string{name_} + "; " + expected};
}

std::size_t SettingValue::one_of(std::span<const std::string_view> choices) const {
  const auto found = std::ranges::find(choices, lower_case(value_));
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  std::string list;
  for (const std::string_view choice : choices)
    list.append(list.empty() ? "" : ", ").append(choice);
  reject("the choices are " + list);
}

bool SettingValue::yes_or_no() const {
  constexpr auto answers =
      std::to_array<std::string_view>({"yes", "no", "on", "off", "true", "false", "1", "0"});
  return one_of(answers) % 2 == 0;
}

std::string SettingValue::path(std::size_t longest) const {
  if (value_.empty() || value_.size() > longest) {
    reject("it must be a path of 1 to " + std::to_string(longest) + " bytes");
  }
  return std::string{value_};
}

uid_t SettingValue::user() const {
  if (const auto number = quantity(value_, no_unit, UINT32_MAX - 1))
    return static_cast<uid_t>(*number);
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> strings(16384);
  ::getpwnam_r(std::string{value_}.c_str(), &entry, strings.data(), strings.size(), &found);
  if (found == nullptr) reject("it must be the name or number of a user");
  return entry.pw_uid;
}

std::uint64_t SettingValue::count() const {
  const auto number = quantity(value_, no_unit, UINT64_MAX);
  if (!number) reject("it must be a whole number");
  return *number;
}

std::size_t SettingValue::bytes() const {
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

std::chrono::milliseconds SettingValue::duration() const {
  constexpr auto units = std::to_array<Unit>({{"ms", 1}, {"s", 1000}});
  const auto time = quantity(value_, units, 3'600'000);
  if (!time || *time == 0) reject("it must be a whole number and ms or s, from 1ms to 3600s");
  return std::chrono::milliseconds{*time};
}

std::vector<int> SettingValue::indexes() const {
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

}  // namespace gbp::provider
