#pragma once

#include <openssl/err.h>

#include <exception>

#include "glue/dispatch_table.hpp"

namespace gbp::provider {

// Calls `body`, and turns an exception into an OpenSSL error and a zero or null result, because
// none may reach OpenSSL's C frames.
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

// Sets an entry to one of gbp's functions, under guard(). Where OpenSSL passes a `void*` first,
// that function takes a reference to the real type, and is not called for null.
template <auto Function, int Id, class R, class Void, class... Args>
void set_guarded(DispatchTable& table, Entry<Id, R(Void*, Args...)> entry) noexcept {
  using First = decltype(first_parameter(Function));
  table.set(
      entry, +[](Void* first, Args... args) noexcept -> R {
        if (first == nullptr) return {};
        return guard([&]() -> R { return Function(*static_cast<First>(first), args...); });
      });
}

// Returns a callback that calls `body` with a list of parameters. Pass `&body` as its argument.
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
