#pragma once

#include <algorithm>
#include <cstddef>

#include "glue/parameters.hpp"
#include "keys/key.hpp"
#include "keys/table_builder.hpp"

namespace gbp::provider {

// The context of a key exchange. gbp offloads the arithmetic where it can, and forwards all else.
//
// The default provider's context is set up lazily. Converting keys to its format is costly, and it
// could not reject two keys in one of gbp's groups. So it gets the keys only when gbp falls back to
// it, or when a parameter is set or read.
template <const Algorithm& Id, class Type>
struct KeyExchange : DefaultObject<Id, keyexch::freectx, keyexch::dupctx> {
  using Key = provider::Key<Type>;

  typename Key::Shared mine{};
  typename Key::Shared theirs{};
  bool is_synced = false;  // The default provider's context has both keys.
  bool fast_path = true;   // No option, such as a key derivation function, affects the secret.
  Caller caller{};

  static DispatchTable table(const DispatchTable& defaults) {
    TableBuilder<KeyExchange> builder{defaults};
    builder.own_contexts(keyexch::newctx, keyexch::dupctx, keyexch::freectx);
    builder.via_both(keyexch::gettable_ctx_params, keyexch::settable_ctx_params);
    builder.template replace<&init>(keyexch::init);
    builder.template replace<&set_peer>(keyexch::set_peer);
    builder.template replace<&get_params>(keyexch::get_ctx_params);
    builder.template replace<&set_params>(keyexch::set_ctx_params);
    builder.template replace<&derive>(keyexch::derive);
    return builder.table;
  }

 private:
  [[nodiscard]] bool shares_group_with(const Key& peer) const {
    const Group group = peer.raw_key().group;
    return mine && group != unsupported_group && group == mine->raw_key().group;
  }

  bool sync_default_context(const OSSL_PARAM* parameters = nullptr) {
    is_synced = is_synced ||
                (mine && this->forward(keyexch::init, mine->default_key().get(), parameters) == 1 &&
                 (!theirs || this->forward(keyexch::set_peer, theirs->default_key().get()) == 1));
    return is_synced;
  }

  static bool init(KeyExchange& self, void* key, const OSSL_PARAM* parameters) {
    if (key == nullptr) return false;
    self.mine = Key::from(key);
    self.is_synced = false;
    self.fast_path = self.fast_path && each_of(parameters).empty();
    return (self.fast_path && self.mine->raw_key().group != unsupported_group) ||
           self.sync_default_context(parameters);
  }

  static bool set_peer(KeyExchange& self, void* key) {
    if (key == nullptr) return false;
    const auto& peer = Key::from(key);
    const bool accepted = (!self.is_synced && self.shares_group_with(*peer)) ||
                          (self.sync_default_context() &&
                           self.forward(keyexch::set_peer, peer->default_key().get()) == 1);
    if (accepted) self.theirs = peer;
    return accepted;
  }

  static int get_params(KeyExchange& self, OSSL_PARAM* parameters) {
    return self.sync_default_context() ? self.forward(keyexch::get_ctx_params, parameters) : 0;
  }

  static int set_params(KeyExchange& self, const OSSL_PARAM* parameters) {
    self.fast_path = self.fast_path && each_of(parameters).empty();
    return self.sync_default_context() ? self.forward(keyexch::set_ctx_params, parameters) : 0;
  }

  static int derive(KeyExchange& self, unsigned char* secret, std::size_t* size, std::size_t room) {
    const auto fall_back = [&] {
      return self.sync_default_context() ? self.forward(keyexch::derive, secret, size, room) : 0;
    };
    if (!self.theirs || !self.shares_group_with(*self.theirs)) return fall_back();
    const auto& private_key = self.mine->raw_key().private_key;
    const auto& public_key = self.theirs->raw_key().public_key;
    if (!private_key || !public_key || (secret == nullptr && !self.fast_path)) return fall_back();

    return with_operations<Type>(self.mine->raw_key().group, [&]<class Ops>(Ops) {
      using Derive = typename Ops::Derive;
      using Request = typename Derive::Request;
      constexpr std::size_t secret_size = sizeof(typename Derive::Response);
      if (secret != nullptr) {
        Offload& offload = self.provider().offload();
        const auto result =
            self.fast_path && room >= secret_size
                ? offload.run<Derive>({half_as<decltype(Request::mine)>(*private_key),
                                       half_as<decltype(Request::theirs)>(*public_key)},
                                      self.caller)
                : offload.decline<Derive>();
        // If gbp refuses a key, the default provider runs too, so that the error is its own.
        if (!result || is_refusal(result->status())) return fall_back();
        if (!*result) return 0;
        std::ranges::copy(**result, secret);
      }
      *size = secret_size;
      return 1;
    });
  }
};

}  // namespace gbp::provider
