// The lines that GNU sha256sum prints.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cwchar>
#include <cwctype>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

// A name that would break the line is escaped, and the line then starts with a backslash.
inline std::string checksum_line(const std::string& path, std::span<const std::uint8_t> digest) {
  std::string name;
  for (const char c : path) {
    const std::size_t special = std::string_view{"\\\n\r"}.find(c);
    name += special == std::string_view::npos ? std::string{c} : std::string{'\\', "\\nr"[special]};
  }
  std::string line = name == path ? "" : "\\";
  for (const std::uint8_t byte : digest) {
    for (const int digit : {byte / 16, byte % 16}) line += "0123456789abcdef"[digit];
  }
  return line + "  " + name + '\n';
}

// The size of the first character, or zero if the locale cannot print it.
inline std::size_t printable_size(std::string_view text) {
  std::mbstate_t state{};
  wchar_t c = 0;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it has a state of its own
  const std::size_t size = std::mbrtowc(&c, text.data(), text.size(), &state);
  return size <= text.size() && std::iswprint(static_cast<std::wint_t>(c)) != 0 ? size : 0;
}

inline std::string escape(unsigned char byte) {
  if (byte >= '\a' && byte <= '\r') return {'\\', "abtnvfr"[byte - '\a']};
  const auto digit = [&](int shift) { return static_cast<char>('0' + (byte >> shift & 7)); };
  return {'\\', digit(6), digit(3), digit(0)};
}

// The name as a shell would need it: bare, in double quotes if only that spares an apostrophe, or
// else in single quotes, with $'...' for what cannot be printed.
inline std::string quote(const std::string& name) {
  std::string quoted = "'";
  bool is_escaping = false;
  bool has_escapes = false;
  for (std::string_view rest = name; !rest.empty();) {
    const std::size_t size = printable_size(rest);
    if (size == 0) {
      quoted += (is_escaping ? "" : "'$'") + escape(static_cast<unsigned char>(rest[0]));
    } else if (rest[0] == '\'') {
      quoted += "'\\''";
    } else {
      quoted.append(is_escaping ? "''" : "").append(rest.substr(0, size));
    }
    is_escaping = size == 0;
    has_escapes = has_escapes || is_escaping;
    rest.remove_prefix(std::max(size, std::size_t{1}));
  }

  const auto has = [&](const char* any, std::size_t from = 0) {
    return name.find_first_of(any, from) != std::string::npos;
  };
  const bool is_special = has_escapes || has("!\"$&()*;<=>?[\\^`|");
  if (has("'") && !is_special && !has("{}") && !has("#~", 1)) return '"' + name + '"';
  const bool is_bare = !is_special && !has(" ':") && !name.empty() && name[0] != '#' &&
                       name[0] != '~' && name != "{" && name != "}";
  return is_bare ? name : quoted + '\'';
}

inline std::string error_line(const std::string& program, const std::string& path, int error) {
  return program + ": " + quote(path) + ": " + std::generic_category().message(error) + '\n';
}
