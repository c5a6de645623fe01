#pragma once

#include <openssl/err.h>

#include <exception>

#include "glue/dispatch_table.hpp"

namespace gbp::provider {

// No exception may reach OpenSSL's C frames. Turns one into an error and a zero or null result.
template <class Body>
auto guard(Body body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (const std::exception& error) {
    ERR_raise_data(ERR_LIB_PROV, ERR_R_INTERNAL_ERROR, "gbp: %s", error.what());
    return {};
  }
}

template <class R, class First, class... Rest>
First* first_parameter(R (*)(First&, Rest...));

// Makes an entry of a function of gbp's own, which may throw. It takes its first argument by
// reference.
template <auto Function, int Id, class R, class Void, class... Args>
void set_guarded(DispatchTable& table, Entry<Id, R(Void*, Args...)> entry) noexcept {
  using First = decltype(first_parameter(Function));
  table.set(
      entry, +[](Void* first, Args... args) noexcept -> R {
        if (first == nullptr) return {};
        return guard([&]() -> R { return Function(*static_cast<First>(first), args...); });
      });
}

// The function that OpenSSL calls back with a list of parameters, and with the address of `body`.
template <class Body>
OSSL_CALLBACK* as_callback(Body& /*body*/) noexcept {
  return [](const OSSL_PARAM* parameters, void* body) noexcept {
    return guard([&]() -> int { return (*static_cast<Body*>(body))(parameters); });
  };
}

template <class T>
void delete_erased(void* object) noexcept {
  delete static_cast<T*>(object);
}

}  // namespace gbp::provider
