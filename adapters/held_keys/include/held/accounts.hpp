// Finds a user or a group by its name or number. Any thread may call these.
#pragma once

#include <grp.h>
#include <pwd.h>

#include <cerrno>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gbp::held {

template <class Entry>
std::optional<std::uint32_t> find_account(const std::string& name, auto look_up,
                                          std::uint32_t Entry::* id) {
  Entry entry{};
  Entry* found = nullptr;
  std::vector<char> strings(16384);
  while (look_up(name.c_str(), &entry, strings.data(), strings.size(), &found) == ERANGE) {
    strings.resize(2 * strings.size());
  }
  if (found != nullptr) return entry.*id;

  std::uint32_t number = 0;
  const char* const end = name.data() + name.size();
  const auto read = std::from_chars(name.data(), end, number);
  const bool is_number = read.ec == std::errc{} && read.ptr == end && number != UINT32_MAX;
  return is_number ? std::optional{number} : std::nullopt;
}

inline std::optional<uid_t> find_user(const std::string& name) {
  return find_account(name, &::getpwnam_r, &passwd::pw_uid);
}

inline std::optional<gid_t> find_group(const std::string& name) {
  return find_account(name, &::getgrnam_r, &group::gr_gid);
}

}  // namespace gbp::held
