#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/x509.h>

#include <algorithm>
#include <array>
#include <new>

#include "errors.hpp"
#include "held_route.hpp"
#include "key_state.hpp"

namespace gbp::openssl {
namespace detail {
namespace {

using Cause = KeyError::Cause;

bool is_a(const support::Key& key, const char* type) { return EVP_PKEY_is_a(key.get(), type) == 1; }

std::size_t size_of(const support::Key& key) {
  return static_cast<std::size_t>(std::max(EVP_PKEY_get_bits(key.get()), 0) + 7) / 8;
}

std::string type_of(const support::Key& key) {
  if (std::array<char, 64> group{};
      is_a(key, "EC") &&
      EVP_PKEY_get_group_name(key.get(), group.data(), group.size(), nullptr) == 1) {
    const char* const nist_name = EC_curve_nid2nist(OBJ_sn2nid(group.data()));
    return nist_name != nullptr ? nist_name : group.data();
  }
  if (is_a(key, "RSA")) return "RSA-" + std::to_string(EVP_PKEY_get_bits(key.get()));
  const char* const name = EVP_PKEY_get0_type_name(key.get());
  return name != nullptr ? name : "unknown";
}

// Another provider's key may lie in hardware, or under a policy such as FIPS, so it stays there. So
// does a key of gbp's provider that refuses to be exported, as gbpd holds it.
bool is_in_software(const support::Key& key) {
  const OSSL_PROVIDER* const provider = EVP_PKEY_get0_provider(key.get());
  const std::string_view name = provider != nullptr ? OSSL_PROVIDER_get0_name(provider) : "";
  const auto ignore = [](const OSSL_PARAM* /*parts*/, void* /*unused*/) { return 1; };
  return name == "default" ||
         (name == "gbp" && EVP_PKEY_export(key.get(), EVP_PKEY_KEYPAIR, ignore, nullptr) == 1);
}

Scheme scheme_of(const support::Key& key, std::string_view type) {
  constexpr auto types =
      std::to_array<std::string_view>({"P-256", "P-384", "ED25519", "RSA-2048", "RSA-3072",
                                       "RSA-4096", "ML-DSA-44", "ML-DSA-65", "ML-DSA-87"});
  static_assert(types.size() == static_cast<std::size_t>(Scheme::none));
  if (!is_in_software(key)) return Scheme::none;
  return static_cast<Scheme>(std::ranges::find(types, type) - types.begin());
}

Scheme held_scheme_of(const support::Key& key) {
  const bool is_short = std::cmp_less_equal(EVP_PKEY_get_size(key.get()), held::short_signature);
  return is_short ? Scheme::held_short : Scheme::held_long;
}

std::optional<sha::Hash> usual_hash_of(const support::Key& key) {
  if (is_a(key, "RSA")) return sha::Hash::sha256;
  if (!is_a(key, "EC")) return std::nullopt;
  if (size_of(key) <= 32) return sha::Hash::sha256;
  return size_of(key) <= 48 ? sha::Hash::sha384 : sha::Hash::sha512;
}

// Only a key in software can be asked. With any other, signing will tell.
bool lacks_private_part(const support::Key& key) {
  const auto has_secret = [](const OSSL_PARAM* parts, void* /*unused*/) {
    const auto has = [&](const char* name) {
      return OSSL_PARAM_locate_const(parts, name) != nullptr;
    };
    return has(OSSL_PKEY_PARAM_PRIV_KEY) || has(OSSL_PKEY_PARAM_RSA_D) || has("seed") ? 1 : 0;
  };
  return is_in_software(key) &&
         EVP_PKEY_export(key.get(), EVP_PKEY_KEYPAIR, has_secret, nullptr) != 1;
}

constexpr const char* given_key = "the key";

std::shared_ptr<const KeyState> state_for(support::Key key, Part part, const std::string& source) {
  const PrivateErrors errors;
  if (!key)
    throw KeyError{Cause::no_key, source + " is null, or of a type that OpenSSL cannot read"};
  return std::make_shared<const KeyState>(std::move(key), part, source);
}

// Loading a reference needs no daemon, but connects to one while the program still may.
std::shared_ptr<const KeyState> read_private_key(BytesView bytes, Password password,
                                                 const std::string& source) {
  auto reference = decode_reference(bytes, source);
  if (!reference) {
    return state_for(decode(bytes, password, Part::private_key, source), Part::private_key, source);
  }
  HeldKeyDaemon::get().daemon.gbp_client().connect_unless_connected();
  support::Key public_key = decode(bytes, password, Part::public_key, source);
  const PrivateErrors errors;
  return std::make_shared<const KeyState>(std::move(public_key), Part::public_key, source,
                                          std::move(reference));
}

support::Key shared(EVP_PKEY* key) {
  return support::Key{key != nullptr && EVP_PKEY_up_ref(key) == 1 ? key : nullptr};
}

// A key that has a private part is encoded and decoded again, which leaves that part behind.
support::Key public_part_of(support::Key key) {
  const PrivateErrors errors;
  if (!key || lacks_private_part(key)) return key;
  unsigned char* encoded = nullptr;
  const int size = i2d_PUBKEY(key.get(), &encoded);
  const unsigned char* start = encoded;
  support::Key copy{size > 0 ? d2i_PUBKEY(nullptr, &start, size) : nullptr};
  OPENSSL_free(encoded);
  if (!copy && is_in_software(key)) throw std::bad_alloc{};
  return copy ? std::move(copy) : std::move(key);  // such a key keeps its secret in its provider
}

support::Key key_of(const X509* certificate) {
  const PrivateErrors errors;
  // A certificate that was made in memory may hold the private key too.
  return public_part_of(shared(certificate != nullptr ? X509_get0_pubkey(certificate) : nullptr));
}

}  // namespace

const char* name_of(sha::Hash hash) noexcept {
  switch (hash) {
    case sha::Hash::sha1: return "SHA1";
    case sha::Hash::sha224: return "SHA2-224";
    case sha::Hash::sha256: return "SHA2-256";
    case sha::Hash::sha384: return "SHA2-384";
    case sha::Hash::sha512: return "SHA2-512";
    case sha::Hash::sha512_224: return "SHA2-512/224";
    case sha::Hash::sha512_256: return "SHA2-512/256";
  }
  return "no such hash";
}

KeyState::KeyState(support::Key key, Part its_part, const std::string& source,
                   std::optional<held::Reference> its_reference)
    : handle{std::move(key)},
      part{its_part},
      reference{std::move(its_reference)},
      type{type_of(handle)},
      ecdsa_size{is_a(handle, "EC") ? size_of(handle) : 0},
      rsa_size{is_a(handle, "RSA") || is_a(handle, "RSA-PSS") ? size_of(handle) : 0},
      usual_hash{usual_hash_of(handle)},
      scheme_{reference ? held_scheme_of(handle) : scheme_of(handle, type)} {
  if (!usual_context_) throw std::bad_alloc{};
  if (part == Part::private_key && lacks_private_part(handle)) {
    throw KeyError{Cause::not_private, source + " has no private part"};
  }
  if (!begin(usual_context_.get(), usual_hash ? name_of(*usual_hash) : nullptr, nullptr)) {
    throw KeyError{Cause::cannot_sign,
                   source + " is of the type " + type + ", with which OpenSSL makes no signatures"};
  }
}

bool KeyState::begin(EVP_MD_CTX* context, const char* hash, EVP_PKEY_CTX** operation) const {
  const auto init = part == Part::private_key ? &EVP_DigestSignInit_ex : &EVP_DigestVerifyInit_ex;
  return init(context, operation, hash, nullptr, nullptr, handle.get(), nullptr) == 1;
}

std::string_view Key::type() const noexcept {
  const KeyState* const state = state_of(*this);
  return state != nullptr ? std::string_view{state->type} : "";
}

bool Key::is_accelerated() const noexcept {
  const KeyState* const state = state_of(*this);
  return state != nullptr && state->scheme() != Scheme::none;
}

EVP_PKEY* Key::get() const noexcept {
  const KeyState* const state = state_of(*this);
  return state != nullptr ? state->handle.get() : nullptr;
}

}  // namespace detail

using detail::given_key;
using detail::Part;

PublicKey::PublicKey(EVP_PKEY* key)
    : Key{detail::state_for(detail::public_part_of(detail::shared(key)), Part::public_key,
                            given_key)} {}

PublicKey::PublicKey(const X509* certificate)
    : Key{detail::state_for(detail::key_of(certificate), Part::public_key,
                            "the certificate's key")} {}

PublicKey PublicKey::from_bytes(BytesView bytes, Password password) {
  return PublicKey{decode(bytes, password, Part::public_key, given_key).get()};
}

PublicKey PublicKey::from_file(const std::filesystem::path& file, Password password) {
  return PublicKey{
      detail::state_for(detail::public_part_of(decode(detail::SecretFile{file}.bytes(), password,
                                                      Part::public_key, file.string())),
                        Part::public_key, file.string())};
}

PrivateKey::PrivateKey(EVP_PKEY* key)
    : Key{detail::state_for(detail::shared(key), Part::private_key, given_key)} {}

PrivateKey PrivateKey::from_bytes(BytesView bytes, Password password) {
  return PrivateKey{detail::read_private_key(bytes, password, given_key)};
}

PrivateKey PrivateKey::from_file(const std::filesystem::path& file, Password password) {
  return PrivateKey{
      detail::read_private_key(detail::SecretFile{file}.bytes(), password, file.string())};
}

PublicKey PrivateKey::public_key() const {
  return get() == nullptr ? PublicKey{} : PublicKey{get()};
}

}  // namespace gbp::openssl
