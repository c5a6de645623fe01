#pragma once

#include "context/algorithm.hpp"
#include "offload/route.hpp"

namespace gbp::provider {

// What a hybrid KEM needs to use one of gbp's curves. The two setters give a Caller to the curve's
// contexts, because OpenSSL's dispatch tables have no argument for one.
struct CurveFunctions {
  const Algorithm& keys;
  const Algorithm& exchange;
  void (*set_generator_caller)(void* context, Caller caller);
  void (*set_exchange_caller)(void* context, Caller caller);

  template <class Generator, class Exchange>
  static constexpr CurveFunctions of() noexcept {
    return {Generator::algorithm, Exchange::algorithm,
            [](void* context, Caller caller) { static_cast<Generator*>(context)->caller = caller; },
            [](void* context, Caller caller) { static_cast<Exchange*>(context)->caller = caller; }};
  }
};

extern const CurveFunctions x25519_functions;
extern const CurveFunctions ec_functions;

}  // namespace gbp::provider
