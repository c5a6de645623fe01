// How a Signer signs with a key that gbpd holds.
#pragma once

#include <cstddef>

#include "gbp/openssl/signer.hpp"
#include "held/batched.hpp"
#include "held/client.hpp"

namespace gbp::openssl::detail {

// This process's connection to the gbpd that the environment names. Throws std::invalid_argument.
struct HeldKeyDaemon {
  static HeldKeyDaemon& get();

  Daemon daemon{held::daemon_options_from_environment()};
  held::Client client{daemon};
};

// These require a key that has a reference.

// `invalid_input` if the parameters do not suit the key.
Result<held::Request> held_request(const KeyAndMessage& request);
// Turns gbpd's signature into the encoding that was asked for.
Status accept_held_signature(const KeyAndMessage& request, BytesView made, Signature& signature);
// Waits for gbpd, on this thread.
Status sign_with_held_key(const KeyAndMessage& request, Signature& signature);

}  // namespace gbp::openssl::detail
