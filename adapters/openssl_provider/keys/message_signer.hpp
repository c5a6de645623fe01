#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "glue/parameters.hpp"
#include "keys/key.hpp"
#include "keys/signer.hpp"

namespace gbp::provider {

// The context of a signature over a whole message. gbp offloads the arithmetic where it can, and
// forwards all else. The default provider checks every option, and `Options` follows those that it
// accepts. `Options` has:
//
//   using Sign, Verify       the operations
//   void begin()             called for each `init` entry
//   bool note(parameters)    returns false if they leave all further signatures to OpenSSL
//   bool offloads(message)
//   Sign::Request to_sign(signing_key, message)
//   held::Request to_held(key, message)
//   Verify::Request to_verify(public_key, signature, message)
template <const Algorithm& Id, class KeyType, class Options>
struct MessageSigner : Signer<Id, Key<KeyType>> {
  Options options{};

  static DispatchTable table(const DispatchTable& defaults) noexcept {
    namespace entry = signature;
    auto builder = MessageSigner::template common_table<MessageSigner>(defaults);
    builder.template replace<&set_params>(entry::set_ctx_params);
    builder.template replace<&digest_init<entry::digest_sign_init>>(entry::digest_sign_init);
    builder.template replace<&digest_init<entry::digest_verify_init>>(entry::digest_verify_init);
    builder.template replace<&message_init<entry::sign_message_init>>(entry::sign_message_init);
    builder.template replace<&message_init<entry::verify_message_init>>(entry::verify_message_init);
    builder.template replace<&prehashed_init<entry::sign_init>>(entry::sign_init);
    builder.template replace<&prehashed_init<entry::verify_init>>(entry::verify_init);
    builder.template replace<&sign<entry::digest_sign>>(entry::digest_sign);
    builder.template replace<&sign<entry::sign>>(entry::sign);
    builder.template replace<&verify<entry::digest_verify>>(entry::digest_verify);
    builder.template replace<&verify<entry::verify>>(entry::verify);
    // A message that comes in pieces is left to the default provider, if that takes one.
    builder.via_context(entry::sign_message_update, entry::sign_message_final,
                        entry::verify_message_update, entry::verify_message_final,
                        entry::digest_sign_update, entry::digest_sign_final,
                        entry::digest_verify_update, entry::digest_verify_final);
    return builder.table;
  }

 private:
  using Sign = typename Options::Sign;
  using Verify = typename Options::Verify;
  using Signature = typename Sign::Response;

  // Passes on to `options` what the default provider has accepted. It may have taken part of a list
  // that it refused, so gbp cannot know the options after that, and stops offloading.
  int follow(int accepted, const OSSL_PARAM* parameters) {
    const bool was_fast = std::exchange(this->fast_path, false);  // It stays so on a throw.
    this->fast_path = was_fast && accepted == 1 && options.note(parameters);
    return accepted;
  }

  static int set_params(MessageSigner& self, const OSSL_PARAM* parameters) {
    return self.follow(self.forward(signature::set_ctx_params, parameters), parameters);
  }

  template <auto Entry>
  static int digest_init(MessageSigner& self, const char* digest, void* handle,
                         const OSSL_PARAM* parameters) {
    self.options.begin();
    return self.follow(self.forward(Entry, digest, self.use(handle), parameters), parameters);
  }

  template <auto Entry>
  static int message_init(MessageSigner& self, void* handle, const OSSL_PARAM* parameters) {
    self.options.begin();
    return self.follow(self.forward(Entry, self.use(handle), parameters), parameters);
  }

  // After this entry the caller hashes the message, as for Ed25519ph, which gbp does not offload.
  template <auto Entry>
  static int prehashed_init(MessageSigner& self, void* handle, const OSSL_PARAM* parameters) {
    self.fast_path = false;
    return self.forward(Entry, self.use(handle), parameters);
  }

  // Preparing a key costs about as much as a signature in the default provider. So gbp does that
  // only once a request is known to go to the back end.
  [[nodiscard]] OffloadResult<Sign> run_sign(ByteView message, std::size_t room) const {
    Offload& offload = this->provider().offload();
    if (!this->fast_path || room < size_of<Signature> || !options.offloads(message)) {
      return offload.decline<Sign>();
    }
    const Route route = offload.route<Sign>(SignedMessage{message}.caller());
    if (!route) return offload.fall_back<Sign>(route);
    const auto* prepared = this->key->signing_key();
    if (prepared == nullptr) return offload.decline<Sign>();
    return offload.send<Sign>(route, options.to_sign(*prepared, message));
  }

  template <auto Entry>
  static int sign(MessageSigner& self, unsigned char* out, std::size_t* size, std::size_t room,
                  const unsigned char* message, std::size_t length) {
    if (self.has_held_key()) {
      *size = size_of<Signature>;  // The default provider tells that only for a private key.
      if (out == nullptr) return 1;
      const ByteView whole{message, length};
      return self.sign_held(self.options.to_held(*self.key, whole), SignedMessage{whole}.caller(),
                            out, size, room);
    }
    if (out != nullptr && self.key) {
      if (const auto result = self.run_sign({message, length}, room)) {
        if (!*result) return 0;
        std::ranges::copy(**result, out);
        *size = size_of<Signature>;
        return 1;
      }
    }
    return self.forward(Entry, out, size, room, message, length);
  }

  [[nodiscard]] OffloadResult<Verify> run_verify(ByteView claimed, ByteView message) const {
    Offload& offload = this->provider().offload();
    const auto& public_key = this->key->raw_key().public_key;
    if (!this->fast_path || !public_key || claimed.size() != size_of<Signature> ||
        !options.offloads(message)) {
      return offload.decline<Verify>();
    }
    const Route route = offload.route<Verify>();
    if (!route) return offload.fall_back<Verify>(route);
    return offload.send<Verify>(route, options.to_verify(*public_key, claimed, message));
  }

  template <auto Entry>
  static int verify(MessageSigner& self, const unsigned char* claimed, std::size_t size,
                    const unsigned char* message, std::size_t length) {
    if (self.key) {
      if (const auto result = self.run_verify({claimed, size}, {message, length})) {
        if (*result) return 1;
        return is_refusal(result->status()) ? 0 : -1;
      }
    }
    return self.forward(Entry, claimed, size, message, length);
  }
};

}  // namespace gbp::provider
