// The two ways by which clients reach the held keys: a session's commands, and calls.
#pragma once

#include <string_view>

#include "service/service.hpp"
#include "signing/key_signer.hpp"

namespace gbp::daemon {

// Adds a service for each size of held::BatchedSign. `signer` must outlive them.
void add_signing_services(Services& services, KeySigner& signer);

// Answers a message on a connection whose purpose is `signing` or `keys`.
held::SecretText answer_call(HeldKeys& keys, KeySigner& signer, wire::Purpose purpose,
                             const Peer& peer, std::string_view message);

}  // namespace gbp::daemon
