// Helpers for reading and making OpenSSL's parameter lists.
#pragma once

#include <openssl/core.h>
#include <openssl/err.h>
#include <openssl/params.h>
#include <openssl/proverr.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "gbp/detail/os/wiped.hpp"
#include "glue/dispatch_table.hpp"

namespace gbp::provider {

using ByteView = std::span<const std::uint8_t>;
using MutableBytes = std::span<std::uint8_t>;

// The seed of an ML-KEM or ML-DSA key. OpenSSL's headers have its name only since 3.5.
inline constexpr const char* seed_parameter = "seed";

// Raises one of the PROV_R_ errors, and returns false.
inline bool refuse(int reason) noexcept {
  ERR_raise(ERR_LIB_PROV, reason);
  return false;
}

// The number of bytes in a record, which is less than its sizeof if alignment pads it.
template <class Record>
inline constexpr std::size_t size_of = Record{}.size();

// Copies a record out of `bytes`, which must have size_of<Record> of them.
template <class Record>
Record record_of(ByteView bytes) noexcept {
  Record record;  // NOLINT(cppcoreguidelines-pro-type-member-init): a kilobyte, all written next
  std::memcpy(record.data(), bytes.data(), size_of<Record>);
  return record;
}

// These two make a parameter that points at a constant, for a function that only reads it.
inline OSSL_PARAM octets(const char* name, ByteView value) noexcept {
  return OSSL_PARAM_construct_octet_string(name, const_cast<std::uint8_t*>(value.data()),
                                           value.size());
}
inline OSSL_PARAM text(const char* name, const char* value) noexcept {
  return OSSL_PARAM_construct_utf8_string(name, const_cast<char*>(value), 0);
}

// Points `value` at the parameter's bytes. Returns false if the parameter has another type.
inline bool view_octets(const OSSL_PARAM& parameter, ByteView& value) noexcept {
  const void* data = nullptr;
  std::size_t size = 0;
  if (OSSL_PARAM_get_octet_string_ptr(&parameter, &data, &size) != 1) return false;
  value = {static_cast<const std::uint8_t*>(data), data == nullptr ? 0 : size};
  return true;
}

// Copies a secret of fixed size out of a list, if the list has it. A malformed one clears `secret`,
// and the result is then false.
template <class Record>
bool take_secret(const OSSL_PARAM* list, const char* name,
                 std::optional<detail::Wiped<Record>>& secret) noexcept {
  const OSSL_PARAM* parameter = OSSL_PARAM_locate_const(list, name);
  if (parameter == nullptr) return true;
  secret.reset();
  ByteView value;
  if (!view_octets(*parameter, value) || value.size() != sizeof(Record)) {
    return refuse(PROV_R_INVALID_SEED_LENGTH);
  }
  std::ranges::copy(value, secret.emplace().value.begin());
  return true;
}

// Asks a key for a parameter. Returns false unless the answer fills `value` exactly.
inline bool read_octets(const DispatchTable& keys, void* key, const char* name,
                        MutableBytes value) noexcept {
  std::array list{OSSL_PARAM_construct_octet_string(name, value.data(), value.size()),
                  OSSL_PARAM_construct_end()};
  return keys[keymgmt::get_params](key, list.data()) == 1 && list[0].return_size == value.size();
}

// Describes a parameter, for the lists that say which parameters an algorithm has.
constexpr OSSL_PARAM octets_named(const char* name) noexcept {
  return OSSL_PARAM_octet_string(name, nullptr, 0);
}

template <const OSSL_PARAM&... Parameter>
inline constexpr std::array<OSSL_PARAM, sizeof...(Parameter) + 1> list_of{Parameter...};

// Converts to a function that returns the list, whichever contexts OpenSSL calls that with.
template <const OSSL_PARAM&... Parameter>
inline constexpr auto returning =
    [](auto*... /*contexts*/) { return list_of<Parameter...>.data(); };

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
inline ByteView bytes_of(const OSSL_PARAM& parameter, std::string_view name,
                         unsigned type = OSSL_PARAM_OCTET_STRING) noexcept {
  if (!is_named(parameter, name) || parameter.data_type != type || parameter.data == nullptr) {
    return {};
  }
  return {static_cast<const std::uint8_t*>(parameter.data), parameter.data_size};
}

// Converts between a big-endian number and a parameter's, which is in the machine's byte order.
inline void swap_if_little_endian(MutableBytes number) noexcept {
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
