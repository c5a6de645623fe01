// Wiping a request once it has been submitted. Most are small or secret throughout, but a KEM's is
// a public kilobyte with at most a key or randomness beside it.
#pragma once

#include "gbp/base/ct.hpp"
#include "gbp/ops/mlkem.hpp"
#include "gbp/ops/x25519mlkem768.hpp"

namespace gbp::provider {

template <class Op>
void wipe_secrets(typename Op::Request& request, Op /*of*/) noexcept {
  detail::ct::wipe(request);
}

template <int Set>
void wipe_secrets(typename mlkem::Encaps<Set>::Request& request,
                  mlkem::Encaps<Set> /*of*/) noexcept {
  if (request.randomness) detail::ct::wipe(*request.randomness);
}

template <int Set>
void wipe_secrets(typename mlkem::Decaps<Set>::Request& request,
                  mlkem::Decaps<Set> /*of*/) noexcept {
  detail::ct::wipe(request.key);
}

inline void wipe_secrets(x25519mlkem768::ClientShare& /*request*/,
                         x25519mlkem768::Encaps /*of*/) noexcept {}

}  // namespace gbp::provider
