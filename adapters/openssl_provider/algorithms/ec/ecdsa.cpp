// ECDSA. The default provider's context judges every option, and gbp does the arithmetic for keys
// on one of `Curves`. Until that context has to compute, it is given only the key's group, because
// converting a whole key to its format is costly.

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <array>
#include <cstddef>
#include <string_view>
#include <utility>
#include <variant>

#include "algorithms/ec/ec_key_type.hpp"
#include "glue/parameters.hpp"
#include "keys/forwarded.hpp"
#include "keys/hashing_signer.hpp"
#include "support/ecdsa_der.hpp"

namespace gbp::provider {
namespace {
namespace of_ecdsa {

constinit const Algorithm ecdsa_signature{OSSL_OP_SIGNATURE, "ECDSA"};

// Since 3.4 OpenSSL also has an algorithm for each hash, which gbp only forwards.
constexpr auto names_with_hash = std::to_array<std::string_view>(
    {"ECDSA-SHA1", "ECDSA-SHA2-224", "ECDSA-SHA2-256", "ECDSA-SHA2-384", "ECDSA-SHA2-512",
     "ECDSA-SHA3-224", "ECDSA-SHA3-256", "ECDSA-SHA3-384", "ECDSA-SHA3-512"});
template <std::size_t Index>
constinit const Algorithm with_hash{OSSL_OP_SIGNATURE, names_with_hash[Index]};

struct Ecdsa : HashingSigner<ecdsa_signature, Key<EcKeyType>> {
  std::size_t digest_size = 0;  // The only size that the default provider accepts, or zero.

  // Like use(), but for a fully raw key it returns one that has only the group.
  void* use_group(void* handle) {
    if (handle == nullptr || !Key<EcKeyType>::from(handle)->is_fully_raw()) return use(handle);
    key = Key<EcKeyType>::from(handle);
    return EcKeyType::bare_group(provider(), key->raw_key().group).get();
  }

  // Has the default provider sign or verify. Its context is first initialised again, which gives it
  // the whole key and makes it expect a digest, but changes no option.
  int compute(auto init, auto entry, auto... arguments) const {
    return key && forward(init, key->default_key().get(), nullptr) == 1
               ? forward(entry, arguments...)
               : 0;
  }

  // Call this after the default provider has seen the parameters. Any option that is not about the
  // hash, such as deterministic nonces, leaves all later signatures to that provider.
  void note(const OSSL_PARAM* parameters) {
    note_hash_query(parameters);
    std::array size{OSSL_PARAM_construct_size_t(OSSL_SIGNATURE_PARAM_DIGEST_SIZE, &digest_size),
                    OSSL_PARAM_construct_end()};
    fast_path =
        fast_path && forward(signature::get_ctx_params, size.data()) == 1 &&
        has_only_options(parameters, {OSSL_SIGNATURE_PARAM_DIGEST, OSSL_SIGNATURE_PARAM_DIGEST_SIZE,
                                      OSSL_SIGNATURE_PARAM_PROPERTIES});
  }

  [[nodiscard]] Group group() const { return key ? key->raw_key().group : unsupported_group; }

  [[nodiscard]] bool offloads(ByteView digest) const noexcept {
    return fast_path && (digest_size == 0 || digest_size == digest.size());
  }
};

template <auto Entry>
int init(Ecdsa& self, void* key, const OSSL_PARAM* parameters) {
  const int accepted = self.forward(Entry, self.use_group(key), parameters);
  self.note(parameters);
  return accepted;
}

template <auto Entry>
bool digest_init(Ecdsa& self, const char* hash, void* key, const OSSL_PARAM* parameters) {
  const int accepted = self.forward(Entry, hash, self.use_group(key), parameters);
  self.note(parameters);
  return accepted == 1 && self.begin_hash(parameters);
}

int set_params(Ecdsa& self, const OSSL_PARAM* parameters) {
  const int accepted = self.forward(signature::set_ctx_params, parameters);
  self.note(parameters);
  self.follow_hash();
  return accepted;
}

// Calls one of EVP's functions on the hash in progress, and fails if there is none.
template <auto Function, class... Args>
int on_hash(Ecdsa& self, Args... args) {
  return self.hash.get() == nullptr ? 0 : Function(self.hash.get(), args...);
}

int update(Ecdsa& self, const unsigned char* bytes, std::size_t size) {
  return self.hash.get() == nullptr ? 0 : self.update_hash(bytes, size);
}

// Signs with the kind of nonce that the settings ask for.
template <class Curve, class Sign = typename Curve::Sign>
OffloadResult<Sign> run_sign(Offload& offload, typename Sign::Request&& request, Caller caller) {
  if (offload.settings().precomputes_nonces()) {
    return offload.run<typename Curve::SignPrecomputed>(std::move(request), caller);
  }
  return offload.run<Sign>(std::move(request), caller);
}

int sign_for(Caller caller, Ecdsa& self, unsigned char* out, std::size_t* size, std::size_t room,
             const unsigned char* bytes, std::size_t length) {
  if (out == nullptr) return self.forward(signature::sign, out, size, room, bytes, length);
  if (self.has_held_key()) {
    if (self.digest_size != 0 && self.digest_size != length) return 0;
    return self.sign_held(self.key->reference->request(held::Scheme::ecdsa, {bytes, length}),
                          caller, out, size, room);
  }
  const auto fall_back = [&] {
    return self.compute(signature::sign_init, signature::sign, out, size, room, bytes, length);
  };
  if (self.group() == unsupported_group) return fall_back();
  return Curves::with_group(self.group(), [&]<class Curve>(Curve) {
    const ByteView digest{bytes, length};
    const bool offloads =
        room >= support::der::longest<SignatureOn<Curve>> && self.offloads(digest);
    const auto* const key =
        offloads ? std::get_if<SigningKeyOn<Curve>>(self.key->signing_key()) : nullptr;
    Offload& offload = self.provider().offload();
    const auto result = key != nullptr
                            ? run_sign<Curve>(offload, {*key, Curve::to_digest(digest)}, caller)
                            : offload.decline<typename Curve::Sign>();
    if (!result || is_refusal(result->status())) return fall_back();
    if (!*result) return 0;
    *size = support::der::encode(**result, out);
    return 1;
  });
}

int sign(Ecdsa& self, unsigned char* out, std::size_t* size, std::size_t room,
         const unsigned char* bytes, std::size_t length) {
  return sign_for({}, self, out, size, room, bytes, length);
}

// If gbp refuses a signature, the default provider verifies it again. Its result and error tell a
// sum at infinity, a number out of range and a mere mismatch apart, and gbp's status does not.
int verify(Ecdsa& self, const unsigned char* claimed, std::size_t size, const unsigned char* bytes,
           std::size_t length) {
  const auto fall_back = [&] {
    return self.compute(signature::verify_init, signature::verify, claimed, size, bytes, length);
  };
  if (self.group() == unsupported_group) return fall_back();
  return Curves::with_group(self.group(), [&]<class Curve>(Curve) {
    using Verify = typename Curve::Verify;
    const ByteView digest{bytes, length};
    const auto& point = self.key->raw_key().public_key;
    const auto numbers = support::der::decode<SignatureOn<Curve>>({claimed, size});
    Offload& offload = self.provider().offload();
    const auto result = point && numbers && self.offloads(digest)
                            ? offload.run<Verify>({half_as<PublicKeyOn<Curve>>(*point), *numbers,
                                                   Curve::to_digest(digest)})
                            : offload.decline<Verify>();
    if (!result || is_refusal(result->status())) return fall_back();
    return *result ? 1 : -1;
  });
}

int sign_final(Ecdsa& self, unsigned char* out, std::size_t* size, std::size_t room) {
  if (out == nullptr) return self.forward(signature::digest_sign_final, out, size, room);
  DigestBytes bytes{};
  const auto digest = self.finish_hash(bytes);
  if (!digest) return 0;
  return sign_for(self.message.caller(), self, out, size, room, digest->data(), digest->size());
}

int verify_final(Ecdsa& self, const unsigned char* claimed, std::size_t size) {
  if (claimed == nullptr) return self.forward(signature::digest_verify_final, claimed, size);
  DigestBytes bytes{};
  const auto digest = self.finish_hash(bytes);
  return digest ? verify(self, claimed, size, digest->data(), digest->size()) : 0;
}

DispatchTable table(const DispatchTable& defaults) {
  namespace entry = signature;
  auto builder = Ecdsa::common_table<Ecdsa>(defaults);
  builder.replace<&set_params>(entry::set_ctx_params);
  builder.replace<&init<entry::sign_init>>(entry::sign_init);
  builder.replace<&init<entry::verify_init>>(entry::verify_init);
  builder.replace<&sign>(entry::sign);
  builder.replace<&verify>(entry::verify);
  builder.replace<&digest_init<entry::digest_sign_init>>(entry::digest_sign_init);
  builder.replace<&digest_init<entry::digest_verify_init>>(entry::digest_verify_init);
  builder.replace<&update>(entry::digest_sign_update);
  builder.replace<&update>(entry::digest_verify_update);
  builder.replace<&sign_final>(entry::digest_sign_final);
  builder.replace<&verify_final>(entry::digest_verify_final);
  builder.replace<&on_hash<EVP_MD_CTX_get_params, OSSL_PARAM*>>(entry::get_ctx_md_params);
  builder.replace<&on_hash<EVP_MD_CTX_set_params, const OSSL_PARAM*>>(entry::set_ctx_md_params);
  builder.via_context(entry::gettable_ctx_md_params, entry::settable_ctx_md_params);
  return builder.table;
}

template <std::size_t... Index>
void offer_with_hashes(Provider& provider, std::index_sequence<Index...> /*all*/) {
  (provider.offer(with_hash<Index>, &Forwarded<with_hash<Index>, Key<EcKeyType>>::signature_table,
                  {Family::p256}),
   ...);
}

}  // namespace of_ecdsa
}  // namespace

void offer_ecdsa(Provider& provider) {
  provider.offer(of_ecdsa::ecdsa_signature, &of_ecdsa::table, {Family::p256});
  of_ecdsa::offer_with_hashes(provider,
                              std::make_index_sequence<of_ecdsa::names_with_hash.size()>{});
}

}  // namespace gbp::provider
