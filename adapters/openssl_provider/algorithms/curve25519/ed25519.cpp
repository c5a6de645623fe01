// Ed25519 keys and signatures. gbp offloads pure Ed25519, and forwards its variants.

#include "gbp/ops/ed25519.hpp"

#include "keys/key_management.hpp"
#include "keys/message_signer.hpp"

namespace gbp::provider {
namespace {

constinit const Algorithm ed25519_keys{OSSL_OP_KEYMGMT, "ED25519"};
constinit const Algorithm ed25519_signature{OSSL_OP_SIGNATURE, "ED25519"};

struct Ed25519KeyType : RawKeyType<ed25519_keys, ed25519::Keygen> {
  using SigningKey = ed25519::SigningKey;
  static constexpr bool can_change = false;

  // OpenSSL signs with the public key that it was given, and gbp with the seed's. If they differ,
  // the two signatures of one message would reveal the private key, so gbp does not sign.
  static Secret<SigningKey> prepare(const RawKey& raw_key) {
    if (!raw_key.private_key || !raw_key.public_key) return {};
    const auto key = SigningKey::prepare(*raw_key.private_key);
    if (!key || key->public_key() != *raw_key.public_key) return {};
    return try_to_keep<SigningKey>(key);
  }
};

struct EddsaOptions {
  using Sign = ed25519::Sign;
  using Verify = ed25519::Verify;

  void begin() noexcept {}

  // Any option, such as the instance Ed25519ph or a context string, leaves signing to OpenSSL.
  bool note(const OSSL_PARAM* parameters) { return has_only_options(parameters, {}); }

  [[nodiscard]] bool offloads(ByteView message) const noexcept {
    return message.size() <= ed25519::longest_hashed_on_device;
  }

  [[nodiscard]] Sign::Request to_sign(const ed25519::SigningKey& key, ByteView message) const {
    return {key, message};
  }

  [[nodiscard]] held::Request to_held(const Key<Ed25519KeyType>& key, ByteView message) const {
    return key.reference->request(held::Scheme::ed25519, message);
  }

  [[nodiscard]] Verify::Request to_verify(const ed25519::PublicKey& key, ByteView claimed,
                                          ByteView message) const {
    return {key, record_of<ed25519::Signature>(claimed), message};
  }
};

}  // namespace

void offer_ed25519(Provider& provider) {
  provider.offer(
      ed25519_keys,
      &HeldKeyManagement<Key<Ed25519KeyType>, &KeyManagement<Ed25519KeyType>::make_table>::table,
      {Family::ed25519, &conversion_of<Key<Ed25519KeyType>>});
  provider.offer(ed25519_signature,
                 &MessageSigner<ed25519_signature, Ed25519KeyType, EddsaOptions>::table,
                 {Family::ed25519});
}

}  // namespace gbp::provider
