#include "context/codecs.hpp"

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <algorithm>
#include <array>
#include <new>
#include <span>
#include <utility>

#include "context/provider.hpp"
#include "context/references.hpp"
#include "glue/guard.hpp"
#include "glue/parameters.hpp"

namespace gbp::provider {
namespace {
namespace of_codecs {

// Whether the program's properties choose this provider for a type of key.
bool is_chosen(const Provider& provider, const EncodedKeyType& type, const char* properties) {
  ERR_set_mark();
  const support::Handle<EVP_KEYMGMT, EVP_KEYMGMT_free> chosen{EVP_KEYMGMT_fetch(
      provider.program_library().value_or(nullptr), std::string{type.name}.c_str(), properties)};
  ERR_pop_to_mark();
  return chosen &&
         OSSL_PROVIDER_get0_provider_ctx(EVP_KEYMGMT_get0_provider(chosen.get())) == &provider;
}

Owned require_context(void* made, void (*free)(void*)) {
  if (made == nullptr) throw std::bad_alloc{};
  return {made, free};
}

// The context of a decoder.
class Decoder {
 public:
  static constexpr int operation = OSSL_OP_DECODER;
  static constexpr auto newctx = decoder::newctx;
  static constexpr auto does_selection = decoder::does_selection;
  static constexpr auto settable_ctx_params = decoder::settable_ctx_params;

  Decoder(Provider& provider, const Codec& codec) noexcept : provider_{provider}, codec_{codec} {}

  static void add_to(DispatchTable& table) noexcept {
    table.set(decoder::freectx, &delete_erased<Decoder>);
    set_guarded<&set_params>(table, decoder::set_ctx_params);
    set_guarded<&decode>(table, decoder::decode);
    set_guarded<&export_object>(table, decoder::export_object);
  }

 private:
  // The default provider's decoders take only a property query.
  static bool set_params(Decoder& self, const OSSL_PARAM* parameters) {
    const OSSL_PARAM* given = OSSL_PARAM_locate_const(parameters, OSSL_DECODER_PARAM_PROPERTIES);
    const char* query = nullptr;
    if (given == nullptr) return true;
    if (OSSL_PARAM_get_utf8_string_ptr(given, &query) != 1) return false;
    self.properties_ = query;
    return true;
  }

  // Returning success without calling back leaves the input to the next decoder. OpenSSL 3.0 tries
  // every decoder whichever provider the program prefers, so this one checks that for itself.
  static int decode(Decoder& self, OSSL_CORE_BIO* in, int selection, OSSL_CALLBACK* callback,
                    void* argument, OSSL_PASSPHRASE_CALLBACK* passphrase, void* asker) {
    const DispatchTable& defaults = self.codec_.defaults;
    if (!is_chosen(self.provider_, *self.codec_.type, self.properties_.c_str())) return 1;

    self.selection_ = selection;
    auto on_key = [&](const OSSL_PARAM* object) {
      return self.wrap_key(object, callback, argument);
    };
    const Owned context = require_context(
        defaults[decoder::newctx](self.provider_.default_context()), defaults[decoder::freectx]);
    const std::string query = without_gbp(self.properties_.c_str());
    if (const auto set = defaults[decoder::set_ctx_params]; set != nullptr && !query.empty()) {
      const std::array list{text(OSSL_DECODER_PARAM_PROPERTIES, query.c_str()),
                            OSSL_PARAM_construct_end()};
      if (set(context.get(), list.data()) != 1) return 0;
    }
    return defaults[decoder::decode](context.get(), in, selection, as_callback(on_key), &on_key,
                                     passphrase, asker);
  }

  int wrap_key(const OSSL_PARAM* object, OSSL_CALLBACK* callback, void* argument) const {
    const EncodedKeyType& type = *codec_.type;
    const OSSL_PARAM* name = OSSL_PARAM_locate_const(object, OSSL_OBJECT_PARAM_DATA_TYPE);
    const OSSL_PARAM* theirs = OSSL_PARAM_locate_const(object, OSSL_OBJECT_PARAM_REFERENCE);
    const OSSL_PARAM* kind = OSSL_PARAM_locate_const(object, OSSL_OBJECT_PARAM_TYPE);
    // The EC decoder also reads SM2 keys, which are another type.
    if (name == nullptr || theirs == nullptr || kind == nullptr ||
        name->data_type != OSSL_PARAM_UTF8_STRING ||
        !has_name(codec_.names, static_cast<const char*>(name->data))) {
      return 1;
    }
    void* const loaded = type.default_keys[keymgmt::load](theirs->data, theirs->data_size);
    Owned key{type.conversion->wrap(provider_, type, loaded), type.own_keys[keymgmt::destroy]};
    if (!key) return 1;
    const std::array own{
        *kind, *name,
        OSSL_PARAM_construct_octet_string(OSSL_OBJECT_PARAM_REFERENCE, &key, sizeof key),
        OSSL_PARAM_construct_end()};
    return callback(own.data(), argument);
  }

  static int export_object(Decoder& self, const void* reference, std::size_t size,
                           OSSL_CALLBACK* callback, void* argument) {
    if (size != sizeof(Owned)) return 0;
    return self.codec_.type->own_keys[keymgmt::export_key](
        static_cast<const Owned*>(reference)->get(),
        self.selection_ == 0 ? OSSL_KEYMGMT_SELECT_ALL : self.selection_, callback, argument);
  }

  Provider& provider_;
  const Codec& codec_;
  std::string properties_;
  int selection_ = 0;
};

// The context of an encoder. It has no `import_object`, so OpenSSL gives it only gbp's own keys.
class Encoder {
 public:
  static constexpr int operation = OSSL_OP_ENCODER;
  static constexpr auto newctx = encoder::newctx;
  static constexpr auto does_selection = encoder::does_selection;
  static constexpr auto settable_ctx_params = encoder::settable_ctx_params;

  Encoder(Provider& provider, const Codec& codec) noexcept : provider_{provider}, codec_{codec} {}

  static void add_to(DispatchTable& table) noexcept {
    table.set(encoder::freectx, &delete_erased<Encoder>);
    set_guarded<&set_params>(table, encoder::set_ctx_params);
    set_guarded<&encode>(table, encoder::encode);
  }

 private:
  void* context() {
    if (!default_context_) {
      default_context_ =
          require_context(codec_.defaults[encoder::newctx](provider_.default_context()),
                          codec_.defaults[encoder::freectx]);
    }
    return default_context_.get();
  }

  static int set_params(Encoder& self, const OSSL_PARAM* parameters) {
    if (const OSSL_PARAM* cipher = OSSL_PARAM_locate_const(parameters, OSSL_ENCODER_PARAM_CIPHER)) {
      self.encrypts_ = cipher->data != nullptr;
    }
    const auto set = self.codec_.defaults[encoder::set_ctx_params];
    return set == nullptr ? 1 : set(self.context(), parameters);
  }

  static int encode(Encoder& self, OSSL_CORE_BIO* out, const void* key, const OSSL_PARAM* abstract,
                    int selection, OSSL_PASSPHRASE_CALLBACK* passphrase, void* asker) {
    const KeyConversion& conversion = *self.codec_.type->conversion;
    const held::Reference* const reference =
        key == nullptr ? nullptr : conversion.reference_of(key);
    if (reference != nullptr && (selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) != 0) {
      write_reference(self.provider_, *reference, self.encrypts_ ? "" : self.codec_.properties,
                      out);
      // As text, the public half follows.
      if (self.codec_.properties.find("output=text") == std::string::npos) return 1;
      selection &= ~OSSL_KEYMGMT_SELECT_PRIVATE_KEY;
    }
    const void* const unwrapped = key == nullptr ? nullptr : conversion.unwrap(key);
    return self.codec_.defaults[encoder::encode](self.context(), out, unwrapped, abstract,
                                                 selection, passphrase, asker);
  }

  Provider& provider_;
  const Codec& codec_;
  Owned default_context_{nullptr, nullptr};
  bool encrypts_ = false;
};

// OpenSSL gives these entries only the provider's context, which does not say which codec is meant.
// So each codec gets functions of its own, which know its index.
template <class Context, std::size_t Index>
struct Numbered {
  static const Codec& codec(Provider& provider) {
    return provider.codecs(Context::operation)[Index];
  }

  static Context* create(Provider& provider) { return new Context{provider, codec(provider)}; }

  static int does_selection(Provider& provider, int selection) {
    const auto ask = codec(provider).defaults[Context::does_selection];
    return ask == nullptr ? 1 : ask(provider.listing_context(), selection);
  }

  static const OSSL_PARAM* settable(Provider& provider) {
    const auto ask = codec(provider).defaults[Context::settable_ctx_params];
    return ask == nullptr ? nullptr : ask(provider.listing_context());
  }

  static DispatchTable table() noexcept {
    DispatchTable table;
    set_guarded<&create>(table, Context::newctx);
    set_guarded<&does_selection>(table, Context::does_selection);
    set_guarded<&settable>(table, Context::settable_ctx_params);
    Context::add_to(table);
    return table;
  }
};

// OpenSSL 4.0 has 28 decoders and 94 encoders for these types.
template <class Context, std::size_t Most>
constexpr auto tables = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return std::array{&Numbered<Context, Index>::table...};
}(std::make_index_sequence<Most>{});

}  // namespace of_codecs
}  // namespace

Codecs::Codecs(const Provider& provider, int operation) {
  using namespace of_codecs;
  using Tables = std::span<DispatchTable (*const)() noexcept>;
  const Tables own =
      operation == OSSL_OP_DECODER ? Tables{tables<Decoder, 40>} : Tables{tables<Encoder, 120>};
  all_.reserve(own.size());  // The list for OpenSSL points into these, so none may move.
  for (const OSSL_ALGORITHM& theirs : provider.default_provider().algorithms(operation)) {
    const auto& types = provider.encoded_key_types();
    const auto type = std::ranges::find_if(types, [&](const EncodedKeyType& one) {
      return has_name(theirs.algorithm_names, one.name);
    });
    if (type == types.end() || all_.size() == own.size()) continue;
    all_.push_back({&*type, theirs.algorithm_names, DispatchTable{theirs.implementation},
                    codec_properties(theirs.property_definition), own[all_.size()]().entries()});
    offered_.push_back({theirs.algorithm_names, all_.back().properties.c_str(),
                        all_.back().own.data(), theirs.algorithm_description});
  }
  if (operation == OSSL_OP_DECODER) offered_.push_back(reference_decoder());
  offered_.push_back({});
}

void* load_decoded_key(const void* reference, std::size_t size) noexcept {
  if (size != sizeof(Owned)) return nullptr;
  return static_cast<Owned*>(const_cast<void*>(reference))->release();  // OpenSSL's own do so too.
}

}  // namespace gbp::provider
