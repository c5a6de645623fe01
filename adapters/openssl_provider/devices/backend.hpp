// Makes the back ends that the provider's settings ask for. None is started here, except that the
// provider connects to gbpd.
#pragma once

#include <memory>
#include <string>
#include <type_traits>

#include "config/settings.hpp"
#include "registry/dynamic_backend.hpp"

namespace gbp::provider {

using registry::BackendKind;
using registry::DynamicBackend;
using Operations = detail::BuiltinOperations;

// gbpd, if the settings name it, or if they say `auto` and it is listening. Otherwise
// make_in_process(), and if `auto` has passed over gbpd, the last argument says why. Never null.
std::unique_ptr<DynamicBackend> make_primary(const Settings& settings, std::string& why_not_daemon);

// The tests link a module that has its own versions of the next two, with a faulty card.

// The back end in this process that the `backend` and `devices` settings name. Never null.
std::unique_ptr<DynamicBackend> make_in_process(const Settings& settings);

// The back end that takes a card's overflow and stands in while the card has a fault, or null.
std::unique_ptr<DynamicBackend> make_secondary(const Settings& settings);

registry::BackendOptions backend_options(const Settings& settings);

// Whether the provider sends the operation to that back end. It keeps RSA-3072 signatures from
// multibuffer, because crypto_mb is not reliably faster than OpenSSL at that size.
template <class Op>
bool serves(const DynamicBackend& backend) noexcept {
  if (std::is_same_v<Op, rsa::Private<3072>> && backend.kind() == BackendKind::cpu) return false;
  return backend.runs(registry::kernel_id<detail::KernelOf<Op>>);
}

// A message for the log or for OpenSSL's error queue, which says what the failure means here.
std::string explain(const DynamicBackend& backend, Status failure);

}  // namespace gbp::provider
