#pragma once

#include <openssl/err.h>

#include <exception>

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

}  // namespace gbp::provider
