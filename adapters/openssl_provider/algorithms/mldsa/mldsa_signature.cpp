// ML-DSA signatures, with the options of OpenSSL 3.5.

#include <openssl/params.h>

#include <optional>

#include "algorithms/mldsa/mldsa_key_type.hpp"
#include "keys/message_signer.hpp"

namespace gbp::provider {
namespace {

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
void offer_signatures(Provider& provider) {
  (provider.offer(mldsa_signature<Set>,
                  &MessageSigner<mldsa_signature<Set>, MlDsaKeyType<Set>, MlDsaOptions<Set>>::table,
                  {.family = Family::mldsa, .default_settings = mldsa_settings}),
   ...);
}

}  // namespace

void offer_mldsa_signatures(Provider& provider) { offer_signatures<44, 65, 87>(provider); }

}  // namespace gbp::provider
