#pragma once

#include <string>

#include "signing/key_signer.hpp"

namespace gbp::daemon {

// The totals for held keys, in Prometheus's text format.
std::string held_key_metrics(const HeldKeys& keys, const KeySigner& signer);
// The counts of each key that has any. With many keys this is too long for `gbp stats`.
std::string metrics_by_key(const HeldKeys& keys);

}  // namespace gbp::daemon
