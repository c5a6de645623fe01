// Reads a setting's value as people write it: in any letter case, and with spaces around it.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gbp::provider {

// These change only ASCII letters, whatever the locale.
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

// The text of one setting. Each member reads it as one kind of value, or throws
// std::invalid_argument with a message that names the setting and says what it takes.
class SettingValue {
 public:
  SettingValue(std::string_view name, std::string_view value);

  [[nodiscard]] std::size_t one_of(std::span<const std::string_view> choices) const;
  [[nodiscard]] bool yes_or_no() const;
  [[nodiscard]] std::string path(std::size_t longest) const;
  [[nodiscard]] uid_t user() const;
  [[nodiscard]] std::uint64_t count() const;
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] std::chrono::milliseconds duration() const;
  [[nodiscard]] std::vector<int> indexes() const;

 private:
  [[noreturn]] void reject(const std::string& expected) const;

  std::string_view name_;
  std::string_view value_;
};

}  // namespace gbp::provider
