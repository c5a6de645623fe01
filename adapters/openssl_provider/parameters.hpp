// Reading OpenSSL's parameter lists.
#pragma once

#include <openssl/core.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

namespace gbp::provider {

// A list without its terminator. Null is an empty list.
template <class Parameter>
std::span<Parameter> each_of(Parameter* list) noexcept {
  std::size_t count = 0;
  while (list != nullptr && list[count].key != nullptr) ++count;
  return {list, count};
}

inline bool has_only(const OSSL_PARAM* list, std::initializer_list<std::string_view> names) {
  return std::ranges::all_of(each_of(list), [&](const OSSL_PARAM& parameter) {
    return std::ranges::find(names, parameter.key) != names.end();
  });
}

inline bool is_named(const OSSL_PARAM& parameter, std::string_view name) noexcept {
  return parameter.key == name;
}

inline bool says(const OSSL_PARAM& parameter, std::string_view name,
                 std::string_view text) noexcept {
  return is_named(parameter, name) && parameter.data_type == OSSL_PARAM_UTF8_STRING &&
         parameter.data != nullptr && static_cast<const char*>(parameter.data) == text;
}

inline bool is_zero(const OSSL_PARAM& parameter, std::string_view name) noexcept {
  return is_named(parameter, name) && parameter.data_type == OSSL_PARAM_INTEGER &&
         parameter.data != nullptr && parameter.data_size == sizeof(int) &&
         *static_cast<const int*>(parameter.data) == 0;
}

// Empty if it has another name or type.
inline std::span<const std::uint8_t> bytes_of(const OSSL_PARAM& parameter, std::string_view name,
                                              unsigned type = OSSL_PARAM_OCTET_STRING) noexcept {
  if (!is_named(parameter, name) || parameter.data_type != type || parameter.data == nullptr) {
    return {};
  }
  return {static_cast<const std::uint8_t*>(parameter.data), parameter.data_size};
}

}  // namespace gbp::provider
