// ML-DSA keys and signatures. They wrap those of the default provider of OpenSSL 3.5 or later, and
// gbp may offload key generation, signing and verification.

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "gbp/ops/mldsa.hpp"
#include "glue/parameters.hpp"
#include "held/requests.hpp"
#include "keys/key_management.hpp"
#include "keys/message_signer.hpp"

namespace gbp::provider {
namespace {

constexpr std::string_view mldsa_name(int set) noexcept {
  if (set == 44) return "ML-DSA-44";
  return set == 65 ? "ML-DSA-65" : "ML-DSA-87";
}

template <int Set>
constinit const Algorithm mldsa_keys{OSSL_OP_KEYMGMT, mldsa_name(Set)};

// These change which parts of a key the default provider keeps: see Terms::default_settings.
constexpr std::array mldsa_settings{"ml-dsa.retain_seed", "ml-dsa.prefer_seed"};

// The `Type` of an ML-DSA Key, whose private half is the seed. A key that gbp has generated is
// fully raw, and the default provider expands it only when it has to compute with it.
template <int Set>
struct MlDsaKeyType {
  using DefaultKey = DefaultObject<mldsa_keys<Set>, keymgmt::destroy>;
  using Keygen = mldsa::Keygen<Set>;
  using SigningKey = mldsa::SigningKey<Set>;
  using Expanded = mldsa::ExpandedKey<Set>;

  struct RawKey : provider::RawKey<mldsa::KeyPair<Set>> {
    using provider::RawKey<mldsa::KeyPair<Set>>::RawKey;
    Secret<Expanded> expanded{};  // Present if there is no seed, or a back end made it.
  };

  static constexpr bool has_one_group = true;
  static constexpr bool can_change = false;

  // Only a seed of the right size is supported. The default provider accepts a short one, and fails
  // when it generates.
  static bool supports_option(const OSSL_PARAM& option) noexcept {
    return bytes_of(option, seed_parameter).size() == sizeof(mldsa::PrivateKey<Set>);
  }

  static RawKey read(const DefaultKey& key) {
    const auto fills = [&](const char* name, auto* bytes) {
      return bytes != nullptr &&
             ask(key, OSSL_PARAM_construct_octet_string(name, bytes->data(), bytes->size()));
    };
    RawKey raw;
    if (!fills(OSSL_PKEY_PARAM_PUB_KEY, &raw.public_key.emplace())) raw.public_key.reset();
    if (key.forward(keymgmt::has, OSSL_KEYMGMT_SELECT_PRIVATE_KEY) == 1 &&
        !fills(seed_parameter, raw.private_key.try_emplace())) {
      raw.private_key.reset();
      if (!fills(OSSL_PKEY_PARAM_PRIV_KEY, raw.expanded.try_emplace())) raw.expanded.reset();
    }
    return raw;
  }

  // The import tests that the halves belong together.
  static DefaultKey write(Provider& provider, const RawKey& raw_key) noexcept {
    return import_halves<DefaultKey>(provider, raw_key, seed_parameter);
  }

  static Secret<SigningKey> prepare(const RawKey& raw_key) {
    if (!raw_key.private_key && !raw_key.expanded) return {};
    const SecureAllocator<std::byte> secure;
    return try_to_keep<SigningKey>(raw_key.private_key
                                       ? SigningKey::prepare(*raw_key.private_key, secure)
                                       : SigningKey::prepare(*raw_key.expanded, secure));
  }
};

// The context for generating a key. As in the default provider, a seed serves for every later key.
template <int Set>
struct MlDsaGeneration : Generation<MlDsaKeyType<Set>> {
  using Type = MlDsaKeyType<Set>;
  using Base = Generation<Type>;
  using Shared = typename Base::Key::Shared;

  std::optional<detail::Wiped<mldsa::PrivateKey<Set>>> seed{};

  // The default provider makes a key even if it is asked for parameters.
  static MlDsaGeneration* init(Provider& provider, int selection, const OSSL_PARAM* parameters) {
    const std::unique_ptr<Base> base{Base::init(provider, selection, parameters)};
    if (!base) return nullptr;
    base->makes_key = true;
    auto* self = new MlDsaGeneration{std::move(*base)};
    self->follow(1, parameters);
    return self;
  }

  static int set_params(MlDsaGeneration& self, const OSSL_PARAM* parameters) {
    return self.follow(Base::set_params(self, parameters), parameters);
  }

  static Shared* generate(MlDsaGeneration& self, OSSL_CALLBACK* progress, void* argument) {
    if (!self.fast_path || !self.seed) return Base::generate(self, progress, argument);
    const Seed& given = self.seed->value;
    // make_unique would first put these kilobytes on a job's small stack.
    const std::unique_ptr<const OffloadResult<FromSeed>> held{
        new auto(self.provider().offload().template run<FromSeed>(Seed{given}))};
    const OffloadResult<FromSeed>& outcome = *held;
    if (!outcome) return self.generate_in_openssl(progress, argument);
    return *outcome ? self.keep_expanded(given, **outcome) : nullptr;
  }

 private:
  using FromSeed = mldsa::KeygenFromSeed<Set>;
  using Seed = mldsa::PrivateKey<Set>;

  int follow(int accepted, const OSSL_PARAM* parameters) noexcept {
    this->fast_path =
        this->fast_path && accepted == 1 && take_secret(parameters, seed_parameter, seed);
    return accepted;
  }

  [[nodiscard, gnu::noinline]] Shared* keep_expanded(const Seed& given,
                                                     const mldsa::ExpandedPair<Set>& pair) const {
    typename Type::RawKey raw_key;
    raw_key.private_key.emplace() = given;
    raw_key.public_key = pair.public_key;
    if (auto* const room = raw_key.expanded.try_emplace()) *room = pair.expanded_key;
    return Base::Key::make(this->provider(), std::move(raw_key));
  }
};

// Answers without having the default provider expand a fully raw key, where that is possible. What
// libcrypto asks about each new key is the same for all keys of a set, so a blank key answers that.
template <int Set>
int get_mldsa_params(const typename Key<MlDsaKeyType<Set>>::Shared& key, OSSL_PARAM* questions) {
  if (!key->is_fully_raw()) return key->default_key().forward(keymgmt::get_params, questions);
  const auto& raw_key = key->raw_key();
  const auto held = [&](const OSSL_PARAM& question) -> ByteView {
    if (is_named(question, seed_parameter) && raw_key.private_key) return *raw_key.private_key;
    if (is_named(question, OSSL_PKEY_PARAM_PUB_KEY) && raw_key.public_key)
      return *raw_key.public_key;
    if (is_named(question, OSSL_PKEY_PARAM_PRIV_KEY) && raw_key.expanded) {
      return *raw_key.expanded;
    }
    return {};
  };
  if (each_of(questions).size() == 1) {
    if (const ByteView bytes = held(*questions); !bytes.empty()) {
      return OSSL_PARAM_set_octet_string(questions, bytes.data(), bytes.size());
    }
  }
  if (!has_only(questions, {OSSL_PKEY_PARAM_BITS, OSSL_PKEY_PARAM_SECURITY_BITS,
                            OSSL_PKEY_PARAM_MAX_SIZE, "security-category"})) {
    return key->default_key().forward(keymgmt::get_params, questions);
  }
  const auto blank = MlDsaKeyType<Set>::DefaultKey::make(key->provider(), keymgmt::create);
  return blank.get() == nullptr ? 0 : blank.forward(keymgmt::get_params, questions);
}

template <int Set>
DispatchTable mldsa_key_table(const DispatchTable& defaults) {
  KeyManagement<MlDsaKeyType<Set>, MlDsaGeneration<Set>> builder{defaults};
  builder.template replace<&get_mldsa_params<Set>>(keymgmt::get_params);
  return builder.table;
}

// OpenSSL 3.0's headers lack these.
constexpr const char* context_parameter = "context-string";
constexpr const char* entropy_parameter = "test-entropy";
constexpr const char* deterministic_parameter = "deterministic";
constexpr const char* encoding_parameter = "message-encoding";
constexpr const char* mu_parameter = "mu";

// Reads a switch from the list, if that has it. Returns false for a value other than 0 and 1.
bool take_switch(const OSSL_PARAM* list, const char* name, bool& is_on) noexcept {
  const OSSL_PARAM* parameter = OSSL_PARAM_locate_const(list, name);
  int value = is_on ? 1 : 0;
  if (parameter != nullptr && OSSL_PARAM_get_int(parameter, &value) != 1) return false;
  is_on = value == 1;
  return is_on || value == 0;
}

template <int Set>
class MlDsaOptions {
 public:
  using Sign = mldsa::Sign<Set>;
  using Verify = mldsa::Verify<Set>;

  // The default provider resets only this option when it is initialised again.
  void begin() noexcept { takes_mu_ = false; }

  bool note(const OSSL_PARAM* list) {
    if (const OSSL_PARAM* context = OSSL_PARAM_locate_const(list, context_parameter)) {
      ByteView bytes;
      if (!view_octets(*context, bytes)) return false;
      context_ = bytes;
    }
    return has_only_options(list, {context_parameter, entropy_parameter, deterministic_parameter,
                                   encoding_parameter, mu_parameter}) &&
           take_secret(list, entropy_parameter, entropy_) &&
           take_switch(list, deterministic_parameter, is_deterministic_) &&
           take_switch(list, encoding_parameter, encodes_) &&
           take_switch(list, mu_parameter, takes_mu_);
  }

  // Some releases of OpenSSL refuse an encoded message at a null address, so they decide. A long
  // message gains nothing, as it would only be copied and hashed by another thread.
  [[nodiscard]] bool offloads(ByteView bytes) const noexcept {
    if (!encodes_ && bytes.data() == nullptr) return false;
    return takes_mu_ ? bytes.size() == sizeof(mldsa::Mu)
                     : bytes.size() <= detail::longest_short_message;
  }

  [[nodiscard]] typename Sign::Request to_sign(const mldsa::SigningKey<Set>& key,
                                               ByteView bytes) const {
    typename Sign::Request request{key, message(bytes)};
    if (is_deterministic_) request.randomness = mldsa::deterministic;
    if (entropy_) request.randomness = entropy_->value;
    return request;
  }

  // Only mu is sent, so a message may have any length.
  [[nodiscard]] held::Request to_held(const Key<MlDsaKeyType<Set>>& key, ByteView bytes) const {
    if (is_deterministic_ || entropy_) {
      throw std::runtime_error{"gbpd draws the randomness for a key that it holds"};
    }
    if (takes_mu_) return key.reference->request(held::Scheme::mldsa, bytes);
    const auto& public_key = key.raw_key().public_key;
    if (!public_key) throw std::runtime_error{"cannot read the public key"};
    const auto context = encodes_ ? std::optional<BytesView>{context_.bytes()} : std::nullopt;
    return key.reference->request(
        held::Scheme::mldsa,
        held::mldsa_mu(key.provider().default_library(), *public_key, context, bytes));
  }

  [[nodiscard]] typename Verify::Request to_verify(const mldsa::PublicKey<Set>& key,
                                                   ByteView claimed, ByteView bytes) const {
    return {key, record_of<mldsa::Signature<Set>>(claimed), message(bytes)};
  }

 private:
  [[nodiscard]] mldsa::Message message(ByteView bytes) const {
    if (takes_mu_) return mldsa::Message::from_mu(record_of<mldsa::Mu>(bytes));
    return encodes_ ? mldsa::Message{bytes, context_.bytes()} : mldsa::Message::encoded(bytes);
  }

  Buffer context_;
  std::optional<detail::Wiped<mldsa::Randomness>> entropy_;
  bool is_deterministic_ = false;
  bool encodes_ = true;
  bool takes_mu_ = false;
};

template <int Set>
constinit const Algorithm mldsa_signature{OSSL_OP_SIGNATURE, mldsa_name(Set)};

template <int... Set>
void offer_mldsa_sets(Provider& provider) {
  (provider.offer(mldsa_keys<Set>,
                  &HeldKeyManagement<Key<MlDsaKeyType<Set>>, &mldsa_key_table<Set>>::table,
                  {Family::mldsa, &conversion_of<Key<MlDsaKeyType<Set>>>, mldsa_settings}),
   ...);
  (provider.offer(mldsa_signature<Set>,
                  &MessageSigner<mldsa_signature<Set>, MlDsaKeyType<Set>, MlDsaOptions<Set>>::table,
                  {.family = Family::mldsa, .default_settings = mldsa_settings}),
   ...);
}

}  // namespace

void offer_mldsa(Provider& provider) { offer_mldsa_sets<44, 65, 87>(provider); }

}  // namespace gbp::provider
