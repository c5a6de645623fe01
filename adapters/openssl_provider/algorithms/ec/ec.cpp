// EC keys and ECDH.

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/obj_mac.h>
#include <openssl/params.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "algorithms/ec/ec_key_type.hpp"
#include "algorithms/ec/ecdsa_der.hpp"
#include "keys/forwarded.hpp"
#include "keys/key_exchange.hpp"
#include "keys/key_management.hpp"

namespace gbp::provider {
namespace {

using EcKey = Key<EcKeyType>::Shared;
using Ecdh = KeyExchange<AlgorithmId::ecdh, EcKeyType, p256::Derive>;

// SEC 1, section 2.3.3.
using Uncompressed = std::array<std::uint8_t, 1 + sizeof(p256::PublicKey)>;

Uncompressed encode(const p256::PublicKey& point) noexcept {
  Uncompressed encoded{POINT_CONVERSION_UNCOMPRESSED};
  std::ranges::copy(point, encoded.begin() + 1);
  return encoded;
}

std::optional<p256::PublicKey> decode(std::span<const std::uint8_t> encoded) noexcept {
  if (encoded.size() != sizeof(Uncompressed) || encoded[0] != POINT_CONVERSION_UNCOMPRESSED) {
    return std::nullopt;
  }
  p256::PublicKey point{};
  std::ranges::copy(encoded.subspan(1), point.begin());
  return p256::is_valid(point) ? std::optional{point} : std::nullopt;
}

OSSL_PARAM private_parameter(p256::PrivateKey& number) noexcept {
  return OSSL_PARAM_construct_BN(OSSL_PKEY_PARAM_PRIV_KEY, number.data(), number.size());
}

bool has_text(const EcKeyType::Inner& key, const char* name, std::string_view text) noexcept {
  std::array<char, 32> answer{};
  return ask(key, OSSL_PARAM_construct_utf8_string(name, answer.data(), answer.size() - 1)) &&
         answer.data() == text;
}

// Answers what libcrypto and libssl ask about every key share. False if that takes more.
bool answer(const EcKeyType::RawKey& raw_key, OSSL_PARAM& question) noexcept {
  if (question.data_type == OSSL_PARAM_INTEGER && question.data_size == sizeof(int)) {
    const auto is = [&](const char* name, int value) {
      return is_named(question, name) && OSSL_PARAM_set_int(&question, value) == 1;
    };
    return is(OSSL_PKEY_PARAM_BITS, 256) || is(OSSL_PKEY_PARAM_SECURITY_BITS, 128) ||
           is(OSSL_PKEY_PARAM_MAX_SIZE, der::longest_signature) || is("security-category", 0);
  }
  if (!raw_key.public_key || !is_named(question, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY) ||
      question.data_type != OSSL_PARAM_OCTET_STRING ||
      (question.data != nullptr && question.data_size < sizeof(Uncompressed))) {
    return false;
  }
  const Uncompressed encoded = encode(*raw_key.public_key);
  return OSSL_PARAM_set_octet_string(&question, encoded.data(), encoded.size()) == 1;
}

int get_params(const EcKey& key, OSSL_PARAM* questions) {
  key->begin_question();
  const auto answers = [&](OSSL_PARAM& question) { return answer(key->raw_key(), question); };
  if (key->is_plain() && std::ranges::all_of(each_of(questions), answers)) return 1;
  return key->inner().forward(keymgmt::get_params, questions);
}

int set_key_params(const EcKey& key, const OSSL_PARAM* parameters) {
  if (key->is_plain() && each_of(parameters).size() == 1) {
    const auto point = decode(bytes_of(*parameters, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY));
    if (point && key->try_set(*point)) return 1;
  }
  return key->change(keymgmt::set_params, parameters);
}

// What OpenSSL exports of a key on which no option is set.
bool is_ordinary(const OSSL_PARAM& option) noexcept {
  return EcKeyType::leaves_key_plain(option) ||
         says(option, OSSL_PKEY_PARAM_EC_GROUP_CHECK_TYPE, OSSL_PKEY_EC_GROUP_CHECK_DEFAULT) ||
         is_zero(option, OSSL_PKEY_PARAM_EC_DECODED_FROM_EXPLICIT_PARAMS) ||
         is_zero(option, OSSL_PKEY_PARAM_USE_COFACTOR_ECDH);
}

// False unless the parameter is a half that is selected, well formed, and the first of its kind.
// Selecting either half selects the public one.
bool take_half(EcKeyType::RawKey& raw_key, int selection, const OSSL_PARAM& half) noexcept {
  if ((selection & OSSL_KEYMGMT_SELECT_KEYPAIR) != 0 && !raw_key.public_key) {
    raw_key.public_key = decode(bytes_of(half, OSSL_PKEY_PARAM_PUB_KEY));
    if (raw_key.public_key) return true;
  }
  const auto number = bytes_of(half, OSSL_PKEY_PARAM_PRIV_KEY, OSSL_PARAM_UNSIGNED_INTEGER);
  if ((selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) == 0 || raw_key.private_key ||
      number.size() != sizeof(p256::PrivateKey)) {
    return false;
  }
  p256::PrivateKey* const private_key = raw_key.private_key.try_emplace();
  if (private_key == nullptr) return false;
  std::ranges::copy(number, private_key->begin());
  swap_if_little_endian(*private_key);
  return true;
}

int import_key(const EcKey& key, int selection, const OSSL_PARAM* parameters) {
  const auto list = each_of(parameters);
  EcKeyType::RawKey raw_key;
  const auto takes = [&](const OSSL_PARAM& each) {
    return EcKeyType::is_own_group(each) || is_ordinary(each) ||
           take_half(raw_key, selection, each);
  };
  const bool fast_path = (selection & OSSL_KEYMGMT_SELECT_DOMAIN_PARAMETERS) != 0 &&
                         std::ranges::any_of(list, EcKeyType::is_own_group) &&
                         std::ranges::all_of(list, takes);
  if (fast_path && key->try_fill(std::move(raw_key))) return 1;
  return key->change(keymgmt::import_key, selection, parameters);
}

// With cofactor 1, every point on the curve has the right order. OpenSSL 3.0 multiplies to see.
int validate(const EcKey& key, int selection, int thoroughness) {
  key->begin_use();
  if (selection == OSSL_KEYMGMT_SELECT_PUBLIC_KEY && key->raw_key().public_key) return 1;
  return key->inner().forward(keymgmt::validate, selection, thoroughness);
}

EcKeyType::Inner import_inside(Provider& provider, const EcKeyType::RawKey& raw_key) noexcept {
  auto group = std::to_array(SN_X9_62_prime256v1);
  Uncompressed point{};
  std::array<OSSL_PARAM, 4> list{
      OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, group.data(), 0)};
  std::size_t count = 1;
  if (raw_key.public_key) {
    point = encode(*raw_key.public_key);
    list[count++] =
        OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, point.data(), point.size());
  }
  detail::Wiped<p256::PrivateKey> number;
  if (raw_key.private_key) {
    number.value = *raw_key.private_key;
    swap_if_little_endian(number.value);
    list[count++] = private_parameter(number.value);
  }
  return EcKeyType::Inner::make(provider, keymgmt::create)
      .after(keymgmt::import_key, OSSL_KEYMGMT_SELECT_ALL, list.data());
}

}  // namespace

bool EcKeyType::is_own_group(const OSSL_PARAM& name) noexcept {
  return says(name, OSSL_PKEY_PARAM_GROUP_NAME, SN_X9_62_prime256v1) ||
         says(name, OSSL_PKEY_PARAM_GROUP_NAME, "P-256");
}

bool EcKeyType::leaves_key_plain(const OSSL_PARAM& option) noexcept {
  return says(option, OSSL_PKEY_PARAM_EC_ENCODING, OSSL_PKEY_EC_ENCODING_GROUP) ||
         says(option, OSSL_PKEY_PARAM_EC_POINT_CONVERSION_FORMAT,
              OSSL_PKEY_EC_POINT_CONVERSION_FORMAT_UNCOMPRESSED);
}

const EcKeyType::Inner& EcKeyType::bare_group(Provider& provider) {
  return *provider.p256_group().get([&] {
    auto key = std::make_shared<const Inner>(import_inside(provider, {}));
    support::require(key->get() != nullptr, "cannot build the P-256 group");
    return key;
  });
}

EcKeyType::RawKey EcKeyType::read(const Inner& key) noexcept {
  RawKey raw_key;
  raw_key.unsupported_group =
      !has_text(key, OSSL_PKEY_PARAM_GROUP_NAME, SN_X9_62_prime256v1) ||
      !has_text(key, OSSL_PKEY_PARAM_EC_ENCODING, OSSL_PKEY_EC_ENCODING_GROUP);
  if (raw_key.unsupported_group) return raw_key;

  if (Uncompressed point{};
      ask(key, OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, point.data(),
                                                 point.size()))) {
    raw_key.public_key = decode(point);
  }
  const bool is_private = key.forward(keymgmt::has, OSSL_KEYMGMT_SELECT_PRIVATE_KEY) == 1;
  p256::PrivateKey* const number = is_private ? raw_key.private_key.try_emplace() : nullptr;
  if (number != nullptr && ask(key, private_parameter(*number))) {
    swap_if_little_endian(*number);
  } else {
    raw_key.private_key.reset();
  }
  return raw_key;
}

EcKeyType::Inner EcKeyType::write(Provider& provider, const RawKey& raw_key) {
  // Only an import can set a private half, and that always builds the group.
  if (raw_key.private_key || !raw_key.public_key) return import_inside(provider, raw_key);
  Uncompressed point = encode(*raw_key.public_key);
  const std::array list{OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY,
                                                          point.data(), point.size()),
                        OSSL_PARAM_construct_end()};
  Inner copy{provider, bare_group(provider).forward(keymgmt::dup, OSSL_KEYMGMT_SELECT_ALL)};
  return std::move(copy).after(keymgmt::set_params, list.data());
}

Secret<p256::SigningKey> EcKeyType::prepare(const RawKey& raw_key) {
  if (!raw_key.private_key) return {};
  return try_to_keep<SigningKey>(SigningKey::prepare(*raw_key.private_key));
}

DispatchTable ec_keymgmt_table(const DispatchTable& inner) {
  KeyManagement<EcKeyType> pass{inner};
  pass.replace<&get_params>(keymgmt::get_params);
  pass.replace<&set_key_params>(keymgmt::set_params);
  pass.imports_with<&import_key>();
  pass.replace<&validate>(keymgmt::validate);
  return pass.table;
}

DispatchTable ecdh_table(const DispatchTable& inner) { return Ecdh::table(inner); }

DispatchTable ec_kem_table(const DispatchTable& inner) {
  return Forwarded<AlgorithmId::ec_kem, Key<EcKeyType>>::kem_table(inner);
}

template <std::size_t Hash>
DispatchTable ecdsa_with_hash_table(const DispatchTable& inner) {
  constexpr auto id =
      static_cast<AlgorithmId>(static_cast<std::size_t>(AlgorithmId::ecdsa_with_hash) + Hash);
  return Forwarded<id, Key<EcKeyType>>::signature_table(inner);
}

template DispatchTable ecdsa_with_hash_table<0>(const DispatchTable&);
template DispatchTable ecdsa_with_hash_table<1>(const DispatchTable&);
template DispatchTable ecdsa_with_hash_table<2>(const DispatchTable&);
template DispatchTable ecdsa_with_hash_table<3>(const DispatchTable&);
template DispatchTable ecdsa_with_hash_table<4>(const DispatchTable&);
template DispatchTable ecdsa_with_hash_table<5>(const DispatchTable&);
template DispatchTable ecdsa_with_hash_table<6>(const DispatchTable&);
template DispatchTable ecdsa_with_hash_table<7>(const DispatchTable&);
template DispatchTable ecdsa_with_hash_table<8>(const DispatchTable&);

constinit const KeyConversion ec_conversion = KeyConversion::of<Key<EcKeyType>>();

constinit const CallerSetters p256_callers = CallerSetters::of<Generation<EcKeyType>, Ecdh>();

}  // namespace gbp::provider
