// Helpers for reading OpenSSL's parameter lists.
#pragma once

#include <openssl/core.h>
#include <openssl/err.h>
#include <openssl/params.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "glue/entries.hpp"

namespace gbp::provider {

// Views a list without its terminator. Null is an empty list.
template <class Parameter>
std::span<Parameter> each_of(Parameter* list) noexcept {
  std::size_t count = 0;
  while (list != nullptr && list[count].key != nullptr) ++count;
  return {list, count};
}

inline bool is_among(const OSSL_PARAM& parameter, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, parameter.key) != names.end();
}

inline bool has_only(const OSSL_PARAM* list, std::initializer_list<std::string_view> names) {
  return std::ranges::all_of(each_of(list),
                             [&](const OSSL_PARAM& one) { return is_among(one, names); });
}

inline bool is_named(const OSSL_PARAM& parameter, std::string_view name) noexcept {
  return parameter.key == name;
}

inline bool is_text(const OSSL_PARAM& parameter, std::string_view name,
                    std::string_view text) noexcept {
  return is_named(parameter, name) && parameter.data_type == OSSL_PARAM_UTF8_STRING &&
         parameter.data != nullptr && static_cast<const char*>(parameter.data) == text;
}

inline bool is_zero(const OSSL_PARAM& parameter, std::string_view name) noexcept {
  return is_named(parameter, name) && parameter.data_type == OSSL_PARAM_INTEGER &&
         parameter.data != nullptr && parameter.data_size == sizeof(int) &&
         *static_cast<const int*>(parameter.data) == 0;
}

// Views a parameter's bytes. They are empty if it has another name or type.
inline std::span<const std::uint8_t> bytes_of(const OSSL_PARAM& parameter, std::string_view name,
                                              unsigned type = OSSL_PARAM_OCTET_STRING) noexcept {
  if (!is_named(parameter, name) || parameter.data_type != type || parameter.data == nullptr) {
    return {};
  }
  return {static_cast<const std::uint8_t*>(parameter.data), parameter.data_size};
}

// Converts between a big-endian number and a parameter's, which is in the machine's byte order.
inline void swap_if_little_endian(std::span<std::uint8_t> number) noexcept {
  if constexpr (std::endian::native == std::endian::little) std::ranges::reverse(number);
}

// Asks one of the default provider's keys for a parameter. Returns false if it has no answer or too
// long a one, and leaves no error for the program to see.
bool ask(const auto& key, OSSL_PARAM question) noexcept {
  std::array list{question, OSSL_PARAM_construct_end()};
  ERR_set_mark();
  const bool answered = key.forward(keymgmt::get_params, list.data()) == 1;
  ERR_pop_to_mark();
  return answered && OSSL_PARAM_modified(list.data()) == 1;
}

}  // namespace gbp::provider
