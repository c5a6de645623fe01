// Key management for ML-KEM and its hybrids. OpenSSL 3.0 has none to forward a call to, so gbp
// answers every call itself, with the parameters and the errors of OpenSSL 3.5's.

#include <openssl/core_names.h>
#include <openssl/params.h>
#include <openssl/proverr.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "algorithms/curve25519/small_order.hpp"
#include "algorithms/kem/kem_key.hpp"
#include "context/provider.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "glue/guard.hpp"
#include "glue/parameters.hpp"

namespace gbp::provider {
namespace of_kem_keys {
namespace {

using Handle = KemKeyHandle;

constexpr int public_half = OSSL_KEYMGMT_SELECT_PUBLIC_KEY;
constexpr int private_half = OSSL_KEYMGMT_SELECT_PRIVATE_KEY;
constexpr int either_half = OSSL_KEYMGMT_SELECT_KEYPAIR;

bool has(const Handle& self, int selection) {
  if ((selection & either_half) == 0) return true;
  return self.key && ((selection & private_half) == 0 || self.key->is_private());
}

bool match(const Handle& self, const void* erased, int selection) {
  const auto& other = *static_cast<const Handle*>(erased);
  if ((selection & either_half) == 0) return true;
  if (!self.key || !other.key) return self.key == other.key;
  return std::ranges::equal(self.key->public_key(), other.key->public_key());
}

bool validate(const Handle& self, int selection, int /*thoroughness*/) {
  return has(self, selection) &&
         ((selection & either_half) != either_half || self.key->is_consistent());
}

// Requires a blank key.
bool fill(Handle& self, const KemEncodings& given) {
  self.key = self.scheme.is_hybrid() ? import_hybrid(self.provider, self.scheme, given)
                                     : import_mlkem(self.provider, self.scheme.set, given);
  return self.key != nullptr;
}

Handle* copy(const Handle& self, int selection) {
  Handle made{self.provider, self.scheme};
  if (self.key && (selection & either_half) != 0) {
    if ((selection & private_half) != 0 || !self.key->is_private()) {
      made.key = self.key;
    } else if (!fill(made, {.public_key = self.key->public_key()})) {
      return nullptr;
    }
  }
  return new Handle{std::move(made)};
}

bool import_key(Handle& self, int selection, const OSSL_PARAM* parameters) {
  if ((selection & either_half) == 0 || self.key) return false;
  const auto read = [&](const char* name, std::size_t size, int bad_size, ByteView& bytes) {
    const OSSL_PARAM* parameter = OSSL_PARAM_locate_const(parameters, name);
    if (parameter != nullptr && !view_octets(*parameter, bytes)) return false;
    return bytes.empty() || bytes.size() == size || refuse(bad_size);
  };
  const KemScheme& scheme = self.scheme;
  KemEncodings given;
  if ((selection & private_half) != 0) {
    if (!scheme.is_hybrid() &&
        !read(seed_parameter, sizeof(MlKemSeed), PROV_R_INVALID_SEED_LENGTH, given.seed)) {
      return false;
    }
    if (!read(OSSL_PKEY_PARAM_PRIV_KEY, scheme.private_size, PROV_R_INVALID_KEY_LENGTH,
              given.private_key)) {
      return false;
    }
  }
  // Read the public key even if only the private half is selected. OpenSSL's own hybrids import a
  // share in that way.
  if (!read(OSSL_PKEY_PARAM_PUB_KEY, scheme.public_size, PROV_R_INVALID_KEY_LENGTH,
            given.public_key)) {
    return false;
  }
  if (given.seed.empty() && given.private_key.empty() && given.public_key.empty()) {
    return refuse(PROV_R_MISSING_KEY);
  }
  return fill(self, given);
}

int export_key(const Handle& self, int selection, OSSL_CALLBACK* callback, void* argument) {
  if ((selection & either_half) == 0) return 0;
  if (!self.key) return static_cast<int>(refuse(PROV_R_MISSING_KEY));
  // Fail as OpenSSL's own hybrids do, which cannot export an EC part without its group.
  if (self.scheme.is_hybrid() && self.scheme.curve->functions == &ec_functions &&
      (selection & OSSL_KEYMGMT_SELECT_DOMAIN_PARAMETERS) == 0 &&
      default_kem(self.provider, self.scheme) != nullptr) {
    return 0;
  }

  std::array<OSSL_PARAM, 4> list{};
  std::size_t count = 0;
  detail::Wiped<mlkem::ExpandedKey<1024>> room;
  static_assert(std::ranges::max(kem_schemes, {}, &KemScheme::private_size).private_size ==
                sizeof(room));
  if ((selection & private_half) != 0 && self.key->is_private()) {
    const auto expanded = MutableBytes{room.value}.first(self.scheme.private_size);
    if (expanded.empty()) return static_cast<int>(refuse(PROV_R_NOT_SUPPORTED));
    self.key->write_private(expanded);
    if (!self.key->seed().empty()) list[count++] = octets(seed_parameter, self.key->seed());
    list[count++] = octets(OSSL_PKEY_PARAM_PRIV_KEY, expanded);
  }
  if ((selection & public_half) != 0) {
    list[count++] = octets(OSSL_PKEY_PARAM_PUB_KEY, self.key->public_key());
  }
  return callback(list.data(), argument);
}

// Answers with `size` bytes, and returns false if the question cannot take them. A question without
// a buffer asks only for the size.
bool answer_with(OSSL_PARAM& question, std::size_t size, auto write) {
  if (question.data_type != OSSL_PARAM_OCTET_STRING) return false;
  question.return_size = size;
  if (question.data == nullptr) return true;
  if (question.data_size < size) return refuse(PROV_R_OUTPUT_BUFFER_TOO_SMALL);
  write(MutableBytes{static_cast<std::uint8_t*>(question.data), size});
  return true;
}

// Forwards a question that gbp does not know to a blank key of the default provider's. Later
// versions of OpenSSL add such questions, with one answer for all keys of a scheme.
bool ask_blank_key(const Handle& self, OSSL_PARAM& question) {
  const KemTables* const defaults = default_kem(self.provider, self.scheme);
  if (defaults == nullptr) return true;
  // OpenSSL 3.6 asks this of each new key, so it must be cheap.
  if (is_named(question, "security-category") && OpenSSL_version_num() >= 0x30600000UL) {
    return OSSL_PARAM_set_int(&question, self.scheme.set / 128 - 3) == 1;
  }
  const Owned blank{defaults->keymgmt[keymgmt::create](self.provider.default_context()),
                    defaults->keymgmt[keymgmt::destroy]};
  std::array list{question, OSSL_PARAM_construct_end()};
  const bool answered =
      blank && defaults->keymgmt[keymgmt::get_params](blank.get(), list.data()) == 1;
  question = list[0];
  return answered;
}

// Returns false only on an error. Leaving a question unanswered is not one.
bool answer(const Handle& self, OSSL_PARAM& question) {
  const KemScheme& scheme = self.scheme;
  const auto number = [&](auto value) {
    return OSSL_PARAM_set_int(&question, static_cast<int>(value)) == 1;
  };
  if (is_named(question, OSSL_PKEY_PARAM_BITS)) return number(scheme.set);
  if (is_named(question, OSSL_PKEY_PARAM_SECURITY_BITS)) return number(scheme.security_bits());
  if (is_named(question, OSSL_PKEY_PARAM_MAX_SIZE)) return number(scheme.ciphertext_size);
  if (!is_among(question, {OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, OSSL_PKEY_PARAM_PUB_KEY,
                           OSSL_PKEY_PARAM_PRIV_KEY, seed_parameter})) {
    return ask_blank_key(self, question);
  }
  if (!self.key) return true;

  const KemKey& key = *self.key;
  const auto bytes = [&](ByteView value) {
    return answer_with(question, value.size(),
                       [&](MutableBytes out) { std::ranges::copy(value, out.begin()); });
  };
  if (is_named(question, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY) ||
      (is_named(question, OSSL_PKEY_PARAM_PUB_KEY) && !scheme.is_hybrid())) {
    return bytes(key.public_key());
  }
  if (is_named(question, seed_parameter) && !key.seed().empty()) return bytes(key.seed());
  if (is_named(question, OSSL_PKEY_PARAM_PRIV_KEY) && key.is_private()) {
    if (scheme.private_size == 0) return false;  // OpenSSL's own hybrid fails too.
    return answer_with(question, scheme.private_size,
                       [&](MutableBytes out) { key.write_private(out); });
  }
  return true;
}

bool get_params(const Handle& self, OSSL_PARAM* questions) {
  return std::ranges::all_of(each_of(questions),
                             [&](OSSL_PARAM& question) { return answer(self, question); });
}

// libssl hands over a client's share here, and answers a refusal with illegal_parameter. Earlier
// releases of 3.0 answer a failed encapsulation with internal_error instead. So where gbp adds the
// group, it refuses a point of small order here, which the default provider finds only by
// multiplying.
bool set_params(Handle& self, const OSSL_PARAM* parameters) {
  const OSSL_PARAM* encoded =
      OSSL_PARAM_locate_const(parameters, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY);
  if (encoded == nullptr) return true;
  ByteView share;
  if (!view_octets(*encoded, share) || share.size() != self.scheme.public_size) {
    return refuse(PROV_R_INVALID_KEY);
  }
  if (self.key) return refuse(PROV_R_OPERATION_NOT_SUPPORTED_FOR_THIS_KEYTYPE);
  if (self.scheme.curve == &with_x25519 && default_kem(self.provider, self.scheme) == nullptr &&
      has_small_order_vartime(record_of<x25519::PublicKey>(share.last(with_x25519.share_size)))) {
    return refuse(PROV_R_INVALID_KEY);
  }
  return fill(self, {.public_key = share});
}

struct Generator {
  Provider& provider;
  const KemScheme& scheme;
  bool makes_key;  // If false, it makes a blank key, as for a peer's share.
  std::optional<detail::Wiped<MlKemSeed>> seed{};
};

// libssl also sets a group's name, which means nothing here and is ignored.
bool set_options(Generator& self, const OSSL_PARAM* parameters) {
  return self.scheme.is_hybrid() || take_secret(parameters, seed_parameter, self.seed);
}

Handle* generate(Generator& self, OSSL_CALLBACK* /*progress*/, void* /*argument*/) {
  Handle made{self.provider, self.scheme};
  if (self.makes_key) {
    const MlKemSeed* seed = self.seed ? &self.seed->value : nullptr;
    made.key = self.scheme.is_hybrid() ? generate_hybrid(self.provider, self.scheme)
                                       : generate_mlkem(self.provider, self.scheme.set, seed);
    self.seed.reset();  // A given seed is used only once.
    if (!made.key) return nullptr;
  }
  return new Handle{std::move(made)};
}

Generator* begin(Provider& provider, const KemScheme& scheme, int selection,
                 const OSSL_PARAM* parameters) {
  Generator made{provider, scheme, (selection & either_half) != 0};
  return set_options(made, parameters) ? new Generator{std::move(made)} : nullptr;
}

constexpr OSSL_PARAM bits = OSSL_PARAM_int(OSSL_PKEY_PARAM_BITS, nullptr);
constexpr OSSL_PARAM security_bits = OSSL_PARAM_int(OSSL_PKEY_PARAM_SECURITY_BITS, nullptr);
constexpr OSSL_PARAM max_size = OSSL_PARAM_int(OSSL_PKEY_PARAM_MAX_SIZE, nullptr);
constexpr OSSL_PARAM seed = octets_named(seed_parameter);
constexpr OSSL_PARAM private_key = octets_named(OSSL_PKEY_PARAM_PRIV_KEY);
constexpr OSSL_PARAM public_key = octets_named(OSSL_PKEY_PARAM_PUB_KEY);
constexpr OSSL_PARAM share = octets_named(OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY);

template <const OSSL_PARAM&... Parameter>
const OSSL_PARAM* for_either_half(int selection) noexcept {
  return (selection & either_half) == 0 ? nullptr : list_of<Parameter...>.data();
}

// The lists of parameters for an OpenSSL that lacks the scheme.
DispatchTable own_lists(const KemScheme& scheme) noexcept {
  DispatchTable table;
  table.set(keymgmt::settable_params, returning<share>);
  if (scheme.is_hybrid()) {
    table.set(keymgmt::gettable_params,
              returning<bits, security_bits, max_size, share, private_key>);
    table.set(keymgmt::gen_settable_params, returning<>);
    table.set(keymgmt::import_types, &for_either_half<public_key, private_key>);
  } else {
    table.set(keymgmt::gettable_params,
              returning<bits, security_bits, max_size, seed, private_key, public_key, share>);
    table.set(keymgmt::gen_settable_params, returning<seed>);
    table.set(keymgmt::import_types, &for_either_half<seed, private_key, public_key>);
  }
  table.set(keymgmt::export_types, table[keymgmt::import_types]);
  return table;
}

// The entries whose arguments do not say which scheme is meant, so each scheme needs its own.
template <std::size_t Index>
struct ForScheme {
  static Handle* blank(Provider& provider) { return new Handle{provider, kem_schemes[Index]}; }

  static Generator* generator(Provider& provider, int selection, const OSSL_PARAM* parameters) {
    return begin(provider, kem_schemes[Index], selection, parameters);
  }

  template <auto Entry>
  static const OSSL_PARAM* list(void* context, auto... no_generator) noexcept {
    const Provider& provider = Provider::from(context);
    const KemTables* const defaults = default_kem(provider, kem_schemes[Index]);
    const DispatchTable lists =
        defaults != nullptr ? defaults->keymgmt : own_lists(kem_schemes[Index]);
    return lists[Entry](no_generator..., provider.listing_context());
  }

  static void add_to(DispatchTable& table) noexcept {
    set_guarded<&blank>(table, keymgmt::create);
    set_guarded<&generator>(table, keymgmt::gen_init);
    table.set(keymgmt::gettable_params,
              [](void* context) { return list<keymgmt::gettable_params>(context); });
    table.set(keymgmt::settable_params,
              [](void* context) { return list<keymgmt::settable_params>(context); });
    table.set(keymgmt::gen_settable_params, [](void* /*generator*/, void* context) {
      return list<keymgmt::gen_settable_params>(context, nullptr);
    });
  }
};

// gbp's key does not wrap the default provider's, so it is made from what that exports.
void* copy_from_default(Provider& provider, const EncodedKeyType& type, void* owned) {
  const Owned theirs{owned, type.default_keys[keymgmt::destroy]};
  Owned own{type.own_keys[keymgmt::create](&provider), type.own_keys[keymgmt::destroy]};
  auto take = [&](const OSSL_PARAM* parameters) {
    return type.own_keys[keymgmt::import_key](own.get(), either_half, parameters);
  };
  const bool copied = theirs && own &&
                      type.default_keys[keymgmt::export_key](theirs.get(), either_half,
                                                             as_callback(take), &take) == 1;
  return copied ? own.release() : nullptr;
}

void* default_key_of(const void* handle) {
  const SharedKemKey& key = static_cast<const Handle*>(handle)->key;
  return key ? key->default_key() : nullptr;
}

DispatchTable table_for(std::size_t index) {
  const KemScheme& scheme = kem_schemes.at(index);
  DispatchTable table = own_lists(scheme);
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    std::array{&ForScheme<Index>::add_to...}.at(index)(table);
  }(std::make_index_sequence<kem_schemes.size()>{});

  table.set(keymgmt::destroy, &delete_erased<Handle>);
  set_guarded<&copy>(table, keymgmt::dup);
  set_guarded<&has>(table, keymgmt::has);
  set_guarded<&match>(table, keymgmt::match);
  if (!scheme.is_hybrid()) set_guarded<&validate>(table, keymgmt::validate);
  set_guarded<&import_key>(table, keymgmt::import_key);
  set_guarded<&export_key>(table, keymgmt::export_key);
  set_guarded<&get_params>(table, keymgmt::get_params);
  set_guarded<&set_params>(table, keymgmt::set_params);

  set_guarded<&set_options>(table, keymgmt::gen_set_params);
  set_guarded<&generate>(table, keymgmt::gen);
  table.set(keymgmt::gen_cleanup, &delete_erased<Generator>);
  return table;
}

}  // namespace
}  // namespace of_kem_keys

constinit const KeyConversion mlkem_conversion{&of_kem_keys::copy_from_default,
                                               &of_kem_keys::default_key_of};

DispatchTable kem_keymgmt_table(std::size_t index) { return of_kem_keys::table_for(index); }

}  // namespace gbp::provider
