// EC key management and ECDH. What a handshake asks of a key on one of `Curves` is answered from
// the key's raw bytes, and everything else by the default provider.

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/params.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "algorithms/ec/ec_key_type.hpp"
#include "glue/parameters.hpp"
#include "keys/curve_functions.hpp"
#include "keys/forwarded.hpp"
#include "keys/key_exchange.hpp"
#include "keys/key_management.hpp"
#include "support/ecdsa_der.hpp"

namespace gbp::provider {

namespace {

constinit const Algorithm ecdh{OSSL_OP_KEYEXCH, "ECDH"};
constinit const Algorithm ec_kem{OSSL_OP_KEM, "EC"};

// A provider's keys for EcKeyType::bare_group.
using BareGroups = std::array<Lazy<EcKeyType::DefaultKey>, Curves::size>;

using EcKey = Key<EcKeyType>::Shared;
using EcRawKey = EcKeyType::RawKey;
using Ecdh = KeyExchange<ecdh, EcKeyType>;

// A point in the uncompressed form of SEC 1, section 2.3.3.
template <class Curve>
using Uncompressed = std::array<std::uint8_t, 1 + size_of<PublicKeyOn<Curve>>>;

// Requires a key that has a public half.
template <class Curve>
Uncompressed<Curve> encode(Curve /*curve*/, const EcRawKey& raw_key) noexcept {
  Uncompressed<Curve> encoded{POINT_CONVERSION_UNCOMPRESSED};
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): required above
  std::ranges::copy(half_as<PublicKeyOn<Curve>>(*raw_key.public_key), encoded.begin() + 1);
  return encoded;
}

// Nothing unless the bytes are an uncompressed point on that group's curve.
auto decode(Group group, ByteView encoded) noexcept {
  return Curves::with_group(group, [&]<class Curve>(Curve) -> decltype(EcRawKey::public_key) {
    PublicKeyOn<Curve> point{};
    if (encoded.size() != 1 + point.size() || encoded[0] != POINT_CONVERSION_UNCOMPRESSED) {
      return std::nullopt;
    }
    std::ranges::copy(encoded.subspan(1), point.begin());
    if (!is_valid(point)) return std::nullopt;
    return point;
  });
}

// Gives the key a private half of zeros, and returns its bytes. They are empty if the secure heap
// has no room.
// NOLINTNEXTLINE(bugprone-exception-escape): emplacing plain bytes cannot fail
MutableBytes add_private_half(EcRawKey& raw_key) noexcept {
  auto* const half = raw_key.private_key.try_emplace();
  if (half == nullptr) return {};
  return Curves::with_group(raw_key.group, [&]<class Curve>(Curve) {
    return MutableBytes{half->emplace<PrivateKeyOn<Curve>>()};
  });
}

// OpenSSL reads and writes the number in the machine's byte order.
OSSL_PARAM private_parameter(MutableBytes number) noexcept {
  return OSSL_PARAM_construct_BN(OSSL_PKEY_PARAM_PRIV_KEY, number.data(), number.size());
}

// Answers one of the questions that libcrypto and libssl ask about every key share. Returns false
// for any other, which needs the default provider.
template <class Curve>
bool answer(Curve curve, const EcRawKey& raw_key, OSSL_PARAM& question) noexcept {
  if (question.data_type == OSSL_PARAM_INTEGER && question.data_size == sizeof(int)) {
    const auto is = [&](const char* name, int value) {
      return is_named(question, name) && OSSL_PARAM_set_int(&question, value) == 1;
    };
    constexpr int bits = 8 * size_of<PrivateKeyOn<Curve>>;
    return is(OSSL_PKEY_PARAM_BITS, bits) || is(OSSL_PKEY_PARAM_SECURITY_BITS, bits / 2) ||
           is(OSSL_PKEY_PARAM_MAX_SIZE, support::der::longest<SignatureOn<Curve>>) ||
           is("security-category", 0);
  }
  if (!raw_key.public_key || !is_named(question, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY) ||
      question.data_type != OSSL_PARAM_OCTET_STRING ||
      (question.data != nullptr && question.data_size < sizeof(Uncompressed<Curve>))) {
    return false;
  }
  const auto encoded = encode(curve, raw_key);
  return OSSL_PARAM_set_octet_string(&question, encoded.data(), encoded.size()) == 1;
}

int get_params(const EcKey& key, OSSL_PARAM* questions) {
  key->begin_question();
  const auto answers_all = [&](auto curve) {
    return std::ranges::all_of(each_of(questions), [&](OSSL_PARAM& question) {
      return answer(curve, key->raw_key(), question);
    });
  };
  if (key->is_fully_raw() && Curves::with_group(key->raw_key().group, answers_all)) return 1;
  return key->default_key().forward(keymgmt::get_params, questions);
}

// libssl makes a key from a peer's share by setting the point of one that has only a group.
int set_key_params(const EcKey& key, const OSSL_PARAM* parameters) {
  if (key->is_fully_raw() && each_of(parameters).size() == 1) {
    const auto point =
        decode(key->raw_key().group, bytes_of(*parameters, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY));
    if (point && key->try_set(*point)) return 1;
  }
  return key->change(keymgmt::set_params, parameters);
}

// Whether OpenSSL exports this option, with this value, from a key on which no option is set.
bool is_exported_by_default(const OSSL_PARAM& option) noexcept {
  return EcKeyType::supports_option(option) ||
         is_text(option, OSSL_PKEY_PARAM_EC_GROUP_CHECK_TYPE, OSSL_PKEY_EC_GROUP_CHECK_DEFAULT) ||
         is_zero(option, OSSL_PKEY_PARAM_EC_DECODED_FROM_EXPLICIT_PARAMS) ||
         is_zero(option, OSSL_PKEY_PARAM_USE_COFACTOR_ECDH);
}

// Stores the parameter in the key if it is a half that is selected, well formed, and the first of
// its kind. As in OpenSSL, selecting either half selects the public one.
bool take_half(EcRawKey& raw_key, int selection, const OSSL_PARAM& half) noexcept {
  if ((selection & OSSL_KEYMGMT_SELECT_KEYPAIR) != 0 && !raw_key.public_key) {
    raw_key.public_key = decode(raw_key.group, bytes_of(half, OSSL_PKEY_PARAM_PUB_KEY));
    if (raw_key.public_key) return true;
  }
  const auto given = bytes_of(half, OSSL_PKEY_PARAM_PRIV_KEY, OSSL_PARAM_UNSIGNED_INTEGER);
  if ((selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) == 0 || raw_key.private_key || given.empty()) {
    return false;
  }
  const auto number = add_private_half(raw_key);
  if (number.size() != given.size()) return false;
  std::ranges::copy(given, number.begin());
  swap_if_little_endian(number);
  return true;
}

// The key is fully raw if the list has one of `Curves` by name, halves, and nothing unusual.
int import_key(const EcKey& key, int selection, const OSSL_PARAM* parameters) {
  const OSSL_PARAM* const name = OSSL_PARAM_locate_const(parameters, OSSL_PKEY_PARAM_GROUP_NAME);
  EcRawKey raw_key{name == nullptr ? unsupported_group : EcKeyType::find_group(*name)};
  const auto takes = [&](const OSSL_PARAM& each) {
    return EcKeyType::find_group(each) == raw_key.group || is_exported_by_default(each) ||
           take_half(raw_key, selection, each);
  };
  const bool fast_path = (selection & OSSL_KEYMGMT_SELECT_DOMAIN_PARAMETERS) != 0 &&
                         raw_key.group != unsupported_group &&
                         std::ranges::all_of(each_of(parameters), takes);
  if (fast_path && key->try_fill(std::move(raw_key))) return 1;
  return key->change(keymgmt::import_key, selection, parameters);
}

// A raw public half is known to be on the curve, and with cofactor 1 it then has the right order.
// OpenSSL 3.0 would spend a scalar multiplication to check that.
int validate(const EcKey& key, int selection, int thoroughness) {
  key->begin_use();
  if (selection == OSSL_KEYMGMT_SELECT_PUBLIC_KEY && key->raw_key().public_key) return 1;
  return key->default_key().forward(keymgmt::validate, selection, thoroughness);
}

// Makes a key of the default provider's by importing the curve's name and the halves.
template <class Curve>
EcKeyType::DefaultKey import_in_openssl(Curve curve, Provider& provider,
                                        const EcRawKey& raw_key) noexcept {
  std::array<OSSL_PARAM, 4> list{text(OSSL_PKEY_PARAM_GROUP_NAME, Curve::name)};
  std::size_t count = 1;
  Uncompressed<Curve> point{};
  if (raw_key.public_key) {
    point = encode(curve, raw_key);
    list[count++] = octets(OSSL_PKEY_PARAM_PUB_KEY, point);
  }
  detail::Wiped<PrivateKeyOn<Curve>> number;
  if (raw_key.private_key) {
    number.value = half_as<PrivateKeyOn<Curve>>(*raw_key.private_key);
    swap_if_little_endian(number.value);
    list[count++] = private_parameter(number.value);
  }
  return EcKeyType::DefaultKey::make(provider, keymgmt::create)
      .after(keymgmt::import_key, OSSL_KEYMGMT_SELECT_ALL, list.data());
}

bool has_text(const EcKeyType::DefaultKey& key, const char* name, std::string_view text) noexcept {
  std::array<char, 32> answer{};
  return ask(key, OSSL_PARAM_construct_utf8_string(name, answer.data(), answer.size() - 1)) &&
         answer.data() == text;
}

// The group of the first curve for which matches(Curve{}) is true.
Group find_curve(auto matches) noexcept {
  for (Group group = 0; group < Curves::size; ++group) {
    if (Curves::with_group(group, matches)) return group;
  }
  return unsupported_group;
}

DispatchTable ec_key_table(const DispatchTable& defaults) {
  KeyManagement<EcKeyType> builder{defaults};
  builder.replace<&get_params>(keymgmt::get_params);
  builder.replace<&set_key_params>(keymgmt::set_params);
  builder.imports_with<&import_key>();
  builder.replace<&validate>(keymgmt::validate);
  return builder.table;
}

}  // namespace

Group EcKeyType::find_group(const OSSL_PARAM& name) noexcept {
  return find_curve([&]<class Curve>(Curve) {
    return is_text(name, OSSL_PKEY_PARAM_GROUP_NAME, Curve::name) ||
           is_text(name, OSSL_PKEY_PARAM_GROUP_NAME, Curve::nist_name);
  });
}

bool EcKeyType::supports_option(const OSSL_PARAM& option) noexcept {
  return is_text(option, OSSL_PKEY_PARAM_EC_ENCODING, OSSL_PKEY_EC_ENCODING_GROUP) ||
         is_text(option, OSSL_PKEY_PARAM_EC_POINT_CONVERSION_FORMAT,
                 OSSL_PKEY_EC_POINT_CONVERSION_FORMAT_UNCOMPRESSED);
}

const EcKeyType::DefaultKey& EcKeyType::bare_group(Provider& provider, Group row) {
  return provider.state<BareGroups>().at(row).get([&] {
    DefaultKey key = with_group(
        row, [&](auto curve) { return import_in_openssl(curve, provider, EcRawKey{row}); });
    support::require(key.get() != nullptr, "cannot build the group of a named curve");
    return key;
  });
}

EcRawKey EcKeyType::read(const DefaultKey& key) noexcept {
  RawKey raw_key{find_curve([&]<class Curve>(Curve) {
    return has_text(key, OSSL_PKEY_PARAM_GROUP_NAME, Curve::name) &&
           has_text(key, OSSL_PKEY_PARAM_EC_ENCODING, OSSL_PKEY_EC_ENCODING_GROUP);
  })};
  if (raw_key.group == unsupported_group) return raw_key;

  with_group(raw_key.group, [&]<class Curve>(Curve) {
    Uncompressed<Curve> point{};
    if (ask(key, OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, point.data(),
                                                   point.size()))) {
      raw_key.public_key = decode(raw_key.group, point);
    }
  });
  if (key.forward(keymgmt::has, OSSL_KEYMGMT_SELECT_PRIVATE_KEY) != 1) return raw_key;
  const auto number = add_private_half(raw_key);
  if (!number.empty() && ask(key, private_parameter(number))) {
    swap_if_little_endian(number);
  } else {
    raw_key.private_key.reset();
  }
  return raw_key;
}

// A public key is a copy of the bare group with its point set. A private half can be set only by an
// import, which builds the group afresh.
EcKeyType::DefaultKey EcKeyType::write(Provider& provider, const RawKey& raw_key) {
  return with_group(raw_key.group, [&](auto curve) {
    if (raw_key.private_key || !raw_key.public_key)
      return import_in_openssl(curve, provider, raw_key);
    const auto point = encode(curve, raw_key);
    const std::array list{octets(OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, point),
                          OSSL_PARAM_construct_end()};
    const DefaultKey& bare = bare_group(provider, raw_key.group);
    return DefaultKey{provider, bare.forward(keymgmt::dup, OSSL_KEYMGMT_SELECT_ALL)}.after(
        keymgmt::set_params, list.data());
  });
}

Secret<EcKeyType::SigningKey> EcKeyType::prepare(const RawKey& raw_key) {
  if (!raw_key.private_key) return {};
  return with_group(raw_key.group, [&]<class Curve>(Curve) {
    return try_to_keep<SigningKey>(
        SigningKeyOn<Curve>::prepare(half_as<PrivateKeyOn<Curve>>(*raw_key.private_key)));
  });
}

// The curves share one type of key, which the setting p256 offers or leaves to OpenSSL.
void offer_ec(Provider& provider) {
  provider.add_state<BareGroups>();
  provider.offer(ec_keys, &HeldKeyManagement<Key<EcKeyType>, &ec_key_table>::table,
                 {Family::p256, &conversion_of<Key<EcKeyType>>});
  provider.offer(ecdh, &Ecdh::table, {Family::p256});
  provider.offer(ec_kem, &Forwarded<ec_kem, Key<EcKeyType>>::kem_table, {Family::p256});
  offer_ecdsa(provider);
}

constinit const CurveFunctions ec_functions = CurveFunctions::of<Generation<EcKeyType>, Ecdh>();

}  // namespace gbp::provider
