// Ed25519 keys and signatures: the default provider's, except that gbp may do the arithmetic of
// plain Ed25519.

#include "gbp/ops/ed25519.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "key_management.hpp"
#include "raw_key_type.hpp"
#include "signer.hpp"

namespace gbp::provider {
namespace {

struct Ed25519KeyType : RawKeyType<AlgorithmId::ed25519_keymgmt, ed25519::Keygen> {
  using SigningKey = ed25519::SigningKey;

  // OpenSSL signs with the public key that it was given, and gbp with the seed's. If they differ,
  // the two signatures of one message would reveal the private key.
  static std::optional<SigningKey> prepare(const Halves& halves) {
    if (!halves.private_key || !halves.public_key) return std::nullopt;
    const auto key = SigningKey::prepare(*halves.private_key);
    return key && key->public_key() == *halves.public_key ? std::optional{*key} : std::nullopt;
  }
};

namespace of_eddsa {

struct Eddsa : Signer<AlgorithmId::ed25519_signature, Key<Ed25519KeyType>> {
  // The options are an instance, such as Ed25519ph, and a context string.
  void note(const OSSL_PARAM* parameters) noexcept { plain = plain && each_of(parameters).empty(); }

  [[nodiscard]] bool offloads(std::size_t message_size) const noexcept {
    return plain && message_size <= ed25519::longest_hashed_on_device;
  }
};

template <auto Entry>
int digest_init(Eddsa& self, const char* digest, void* key, const OSSL_PARAM* parameters) {
  self.note(parameters);
  return self.pass(Entry, digest, self.use(key), parameters);
}

template <auto Entry>
int message_init(Eddsa& self, void* key, const OSSL_PARAM* parameters) {
  self.note(parameters);
  return self.pass(Entry, self.use(key), parameters);
}

// The caller has hashed the message, as for Ed25519ph.
template <auto Entry>
int prehashed_init(Eddsa& self, void* key, const OSSL_PARAM* parameters) {
  self.plain = false;
  return self.pass(Entry, self.use(key), parameters);
}

int set_params(Eddsa& self, const OSSL_PARAM* parameters) {
  self.note(parameters);
  return self.pass(signature::set_ctx_params, parameters);
}

Outcome<ed25519::Sign> run(Offload& offload, const Key<Ed25519KeyType>& key,
                           std::span<const std::uint8_t> message) {
  // Preparing a key costs more than the default provider's signature, so that waits for a request
  // that goes to the back end.
  const Route route = offload.route<ed25519::Sign>();
  if (!route) return offload.divert<ed25519::Sign>(route);
  const ed25519::SigningKey* prepared = key.signing_key();
  if (prepared == nullptr) return offload.decline<ed25519::Sign>();
  return offload.send<ed25519::Sign>(route, {*prepared, message});
}

template <auto Entry>
int sign(Eddsa& self, unsigned char* out, std::size_t* size, std::size_t room,
         const unsigned char* message, std::size_t length) {
  const auto inside = [&] { return self.pass(Entry, out, size, room, message, length); };
  if (out == nullptr || !self.key) return inside();
  const bool offloads = room >= sizeof(ed25519::Signature) && self.offloads(length);
  Offload& offload = self.provider().offload();
  const auto result =
      offloads ? run(offload, *self.key, {message, length}) : offload.decline<ed25519::Sign>();
  if (!result) return inside();
  if (!*result) return 0;
  std::ranges::copy(**result, out);
  *size = (*result)->size();
  return 1;
}

template <auto Entry>
int verify(Eddsa& self, const unsigned char* claimed, std::size_t size,
           const unsigned char* message, std::size_t length) {
  const auto inside = [&] { return self.pass(Entry, claimed, size, message, length); };
  if (!self.key) return inside();
  const auto& point = self.key->halves().public_key;
  ed25519::Signature bytes{};
  std::copy_n(claimed, std::min(size, bytes.size()), bytes.begin());
  Offload& offload = self.provider().offload();
  const auto result =
      point && size == bytes.size() && self.offloads(length)
          ? offload.run<ed25519::Verify>({*point, bytes, std::span{message, length}})
          : offload.decline<ed25519::Verify>();
  if (!result) return inside();
  if (*result) return 1;
  return is_refusal(result->status()) ? 0 : -1;
}

}  // namespace of_eddsa
}  // namespace

DispatchTable ed25519_keymgmt_table(const DispatchTable& inner) {
  return KeyManagement<Ed25519KeyType>{inner}.table;
}

DispatchTable ed25519_signature_table(const DispatchTable& inner) {
  using namespace of_eddsa;
  namespace entry = signature;
  auto pass = Eddsa::common_table<Eddsa>(inner);
  pass.replace<&set_params>(entry::set_ctx_params);
  pass.replace<&digest_init<entry::digest_sign_init>>(entry::digest_sign_init);
  pass.replace<&digest_init<entry::digest_verify_init>>(entry::digest_verify_init);
  pass.replace<&message_init<entry::sign_message_init>>(entry::sign_message_init);
  pass.replace<&message_init<entry::verify_message_init>>(entry::verify_message_init);
  pass.replace<&prehashed_init<entry::sign_init>>(entry::sign_init);
  pass.replace<&prehashed_init<entry::verify_init>>(entry::verify_init);
  pass.replace<&sign<entry::digest_sign>>(entry::digest_sign);
  pass.replace<&sign<entry::sign>>(entry::sign);
  pass.replace<&verify<entry::digest_verify>>(entry::digest_verify);
  pass.replace<&verify<entry::verify>>(entry::verify);
  return pass.table;
}

}  // namespace gbp::provider
