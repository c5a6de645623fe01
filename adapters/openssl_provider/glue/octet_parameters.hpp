// Helpers for parameters that hold strings of bytes, as all of ML-KEM's and most of ML-DSA's do.
#pragma once

#include <openssl/core.h>
#include <openssl/err.h>
#include <openssl/params.h>
#include <openssl/proverr.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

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

}  // namespace gbp::provider
