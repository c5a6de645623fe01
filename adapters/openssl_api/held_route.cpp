#include "held_route.hpp"

#include <atomic>
#include <cstdint>
#include <memory>

#include "gbp/detail/os/log.hpp"
#include "held/requests.hpp"
#include "key_state.hpp"
#include "with_evp.hpp"

namespace gbp::openssl::detail {

HeldKeyDaemon& HeldKeyDaemon::get() {
  static constinit std::atomic<HeldKeyDaemon*> place{nullptr};
  return publish_once(place, [] { return std::make_unique<HeldKeyDaemon>(); });
}

Result<held::Request> held_request(const KeyAndMessage& request) try {
  const KeyState& key = *state_of(request.key);
  const auto& [encoding, given_hash, pss] = request.parameters;
  const bool takes_hash = key.rsa_size != 0 || key.ecdsa_size != 0;
  const sha::Hash hash = given_hash.value_or(key.usual_hash.value_or(sha::Hash::sha256));
  const sha::Hash mask_hash = pss ? pss->mask_hash.value_or(hash) : hash;
  auto scheme = held::scheme_of(key.handle.get());
  if (!scheme || (encoding != Encoding::der && encoding != Encoding::raw) ||
      (given_hash && !takes_hash) || (pss && key.rsa_size == 0) || sha::size_of(hash) == 0 ||
      sha::size_of(mask_hash) == 0) {
    return Status::invalid_input;
  }
  if (pss || key.type == "RSA-PSS") scheme = held::Scheme::rsa_pss;

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it is required
  held::Request made = key.reference->request(*scheme, {});
  made.header.hash = static_cast<held::Hash>(hash);
  made.header.mask_hash = static_cast<held::Hash>(mask_hash);
  const std::size_t salt_size = pss && pss->salt_size ? *pss->salt_size : sha::size_of(hash);
  made.header.salt_size = static_cast<std::uint32_t>(std::min<std::size_t>(salt_size, UINT32_MAX));
  made.input =
      held::input_for(key.handle.get(), *scheme, made.header.hash, request.message.bytes());
  return made;
} catch (const std::exception&) {
  return Status::no_resources;
}

Status accept_held_signature(const KeyAndMessage& request, BytesView made, Signature& signature) {
  const std::size_t half = state_of(request.key)->ecdsa_size;
  if (half == 0 || request.parameters.encoding == Encoding::der) {
    signature.assign(made.begin(), made.end());
    return Status::ok;
  }
  signature.resize(2 * half);
  return to_raw(made, signature) ? Status::ok : Status::wrong_result;
}

Status sign_with_held_key(const KeyAndMessage& request, Signature& signature) {
  const auto asked = held_request(request);
  if (!asked) return asked.status();
  if (asked->input.bytes().size() > held::longest_input) return Status::too_large;
  const held::Answer answer = HeldKeyDaemon::get().client.sign(*asked);
  if (answer) return accept_held_signature(request, answer.signature, signature);

  // A Status is too coarse to say what is wrong, so each reason is logged once.
  static constinit std::atomic<std::uint32_t> logged{0};
  const std::uint32_t bit = 1U << (static_cast<unsigned>(answer.outcome) % 32);
  if ((logged.fetch_or(bit) & bit) == 0) log_line("cannot sign with a held key: ", answer.why());
  switch (answer.outcome) {
    case held::Outcome::overloaded: return Status::queue_full;
    case held::Outcome::no_key_host:
    case held::Outcome::no_daemon: return Status::no_device;
    default: return Status::invalid_input;
  }
}

}  // namespace gbp::openssl::detail
