#include "context/references.hpp"

#include <openssl/core_names.h>
#include <openssl/core_object.h>
#include <openssl/params.h>

#include <array>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "context/provider.hpp"
#include "gbp/detail/os/log.hpp"
#include "glue/guard.hpp"
#include "glue/parameters.hpp"
#include "held/record.hpp"
#include "held/requests.hpp"

namespace gbp::provider {
namespace {
namespace of_references {

// Reads the stream, if it is a reference. Any other private key is tried here too, so only its
// first bytes are read, and those are wiped.
std::optional<held::Reference> read_reference(const Core& core, OSSL_CORE_BIO* in) {
  detail::Wiped<std::array<std::uint8_t, 64>> start;
  const std::size_t size = core.read(in, start.value);
  if (!held::Reference::begins({start.value.data(), size})) return std::nullopt;
  std::vector<std::uint8_t> der(held::longest_reference + 1);
  std::ranges::copy(start.value, der.begin());
  der.resize(size + core.read(in, std::span{der}.subspan(size)));
  return held::Reference::from_der(der);
}

const EncodedKeyType& type_of(const Provider& provider, const EVP_PKEY* key) {
  if (!held::scheme_of(key)) throw std::runtime_error{"this key reference is not for signing"};
  for (const EncodedKeyType& type : provider.encoded_key_types()) {
    if (EVP_PKEY_is_a(key, std::string{type.name}.c_str()) == 1) return type;
  }
  throw std::runtime_error{"this key reference is for an algorithm that gbp's settings switch off"};
}

// Makes one of gbp's keys from the reference's public key.
Owned make_key(Provider& provider, const EncodedKeyType& type, const EVP_PKEY* public_key) {
  constexpr int parts = OSSL_KEYMGMT_SELECT_PUBLIC_KEY | OSSL_KEYMGMT_SELECT_ALL_PARAMETERS;
  Owned theirs{type.default_keys[keymgmt::create](provider.default_context()),
               type.default_keys[keymgmt::destroy]};
  auto fill = [&](const OSSL_PARAM* list) {
    return type.default_keys[keymgmt::import_key](theirs.get(), parts, list);
  };
  support::require(theirs && EVP_PKEY_export(public_key, parts, as_callback(fill), &fill) == 1,
                   "cannot load the public key in this key reference");
  return {type.conversion->wrap(provider, type, theirs.release()), type.own_keys[keymgmt::destroy]};
}

// Returning success without calling back leaves the input to the next decoder.
int decode(Provider& provider, OSSL_CORE_BIO* in, int /*selection*/, OSSL_CALLBACK* callback,
           void* argument, OSSL_PASSPHRASE_CALLBACK* /*passphrase*/, void* /*asker*/) try {
  auto reference = read_reference(provider.core(), in);
  if (!reference) return 1;
  const support::Key public_key =
      reference->decode_public_key(provider.default_provider().detached().library);
  const EncodedKeyType& type = type_of(provider, public_key.get());
  Owned key = make_key(provider, type, public_key.get());
  type.conversion->hold(key.get(), std::make_shared<held::Reference>(std::move(*reference)));
  provider.offload().expect_held_keys();

  int kind = OSSL_OBJECT_PKEY;
  const std::string name{type.name};
  const std::array object{
      OSSL_PARAM_construct_int(OSSL_OBJECT_PARAM_TYPE, &kind),
      text(OSSL_OBJECT_PARAM_DATA_TYPE, name.c_str()),
      OSSL_PARAM_construct_octet_string(OSSL_OBJECT_PARAM_REFERENCE, &key, sizeof key),
      OSSL_PARAM_construct_end()};
  return callback(object.data(), argument);
} catch (const std::runtime_error& error) {
  detail::log_line(error.what());  // OpenSSL replaces a decoder's error with one of its own.
  throw;
}

// OpenSSL calls this if the program's properties put the key's type with another provider.
int refuse_export(Provider& /*provider*/, const void* /*key*/, std::size_t /*size*/,
                  OSSL_CALLBACK* /*callback*/, void* /*argument*/) {
  throw std::runtime_error{"a key reference needs default_properties to prefer gbp"};
}

}  // namespace of_references
}  // namespace

// The decoder has no state, so its context is the provider's.
OSSL_ALGORITHM reference_decoder() {
  static constexpr auto entries = [] {
    DispatchTable table;
    table.set(decoder::newctx, [](void* provider) { return provider; });
    table.set(decoder::freectx, [](void* /*provider*/) {});
    table.set(decoder::does_selection, [](void* /*provider*/, int selection) {
      return selection == 0 || (selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) != 0 ? 1 : 0;
    });
    set_guarded<&of_references::decode>(table, decoder::decode);
    set_guarded<&of_references::refuse_export>(table, decoder::export_object);
    return std::make_unique<std::vector<OSSL_DISPATCH>>(table.entries());
  };
  static constinit std::atomic<std::vector<OSSL_DISPATCH>*> place{nullptr};
  return {held::reference_oid, "provider=gbp,gbp.preferred=yes,input=der,structure=PrivateKeyInfo",
          detail::publish_once(place, entries).data(), "gbp key reference"};
}

OSSL_ALGORITHM reference_key_management() {
  static constexpr auto entries = [] {
    DispatchTable table;
    table.set(keymgmt::load, [](const void* /*key*/, std::size_t /*size*/) -> void* { return {}; });
    table.set(keymgmt::destroy, [](void* /*key*/) {});
    table.set(keymgmt::has, [](const void* /*key*/, int /*selection*/) { return 0; });
    return std::make_unique<std::vector<OSSL_DISPATCH>>(table.entries());
  };
  static constinit std::atomic<std::vector<OSSL_DISPATCH>*> place{nullptr};
  return {held::reference_oid, basic_properties, detail::publish_once(place, entries).data(),
          "gbp key reference"};
}

void write_reference(const Provider& provider, const held::Reference& reference,
                     std::string_view properties, OSSL_CORE_BIO* out) {
  const auto has = [&](std::string_view clause) {
    return any_part(properties, ',', [&](std::string_view one) { return has_name(one, clause); });
  };
  const Core& core = provider.core();
  bool is_written = false;
  if (has("output=text")) {
    is_written = core.write(
        out, BytesView{"Private key held by gbpd: " + held::to_hex(reference.name()) + "\n"});
  } else if (has("structure=PrivateKeyInfo")) {
    is_written = has("output=pem") ? core.write(out, BytesView{reference.to_pem()})
                                   : core.write(out, reference.to_der());
  } else {
    throw std::runtime_error{"a key that gbpd holds can be written only as unencrypted PKCS #8"};
  }
  support::require(is_written, "cannot write the key reference");
}

}  // namespace gbp::provider
