// The limits that signer.proto states, and how gbpd's outcomes and values appear in it.
#pragma once

#include <grpcpp/support/status_code_enum.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <string>

#include "gbp/v1/signer.grpc.pb.h"
#include "held/signing.hpp"

namespace gbp::remote {

inline constexpr int most_batch_items = 512;
inline constexpr int longest_grpc_message = 4 << 20;
inline constexpr std::size_t longest_item_input = std::size_t{1} << 20;

// How often a front end pings a key host that has sent nothing, and how long it waits for the
// answer.
inline constexpr int keepalive_milliseconds = 1000;

// The channel arguments that both ends set to zero. Each feature lengthens the way of every
// message. gRPC would also unpack a compressed message in full before it checked the size.
inline constexpr std::array unused_grpc_features{GRPC_ARG_ENABLE_PER_MESSAGE_COMPRESSION,
                                                 GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION,
                                                 GRPC_ARG_ENABLE_CHANNELZ, GRPC_ARG_ENABLE_RETRIES};

constexpr grpc::StatusCode code_of(held::Outcome outcome) noexcept {
  using enum held::Outcome;
  switch (outcome) {
    case signature: return grpc::OK;
    case retired: return grpc::FAILED_PRECONDITION;
    case unknown_key:
    case wrong_token:
    case not_allowed:
    case not_for_this_host: return grpc::PERMISSION_DENIED;
    case bad_request: return grpc::INVALID_ARGUMENT;
    case overloaded: return grpc::RESOURCE_EXHAUSTED;
    case no_key_host:
    case no_daemon: return grpc::UNAVAILABLE;
    case damaged_key: break;
  }
  return grpc::INTERNAL;
}

// The schemes have the same numbers in both. A hash's number here is one above its row.
static_assert(v1::SCHEME_ECDSA == static_cast<int>(held::Scheme::ecdsa) &&
              v1::SCHEME_ML_DSA == static_cast<int>(held::Scheme::mldsa) &&
              v1::Hash_MAX == held::hashes.size());

constexpr v1::Hash to_proto(held::Hash hash) noexcept {
  return static_cast<v1::Hash>(static_cast<int>(hash) + 1);
}

inline std::string string_of(BytesView bytes) { return {bytes.begin(), bytes.end()}; }

}  // namespace gbp::remote
