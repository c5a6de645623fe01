// TLS13-KDF. libssl makes a context for each of the 19 steps of a handshake, and uses it once. gbp
// does such a first use itself, without the default provider's look-ups and allocations, and
// forwards any other.

#include <openssl/core_names.h>
#include <openssl/kdf.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <new>
#include <optional>
#include <stdexcept>
#include <utility>

#include "context/provider.hpp"
#include "gbp/base/ct.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "glue/guard.hpp"
#include "glue/parameters.hpp"
#include "keys/default_object.hpp"

namespace gbp::provider {
namespace {

using Pieces = std::initializer_list<ByteView>;

// These deprecated functions are the only way to OpenSSL's assembly that neither allocates nor
// looks anything up.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
template <class State, auto Begin, auto Add, auto End, std::size_t Size, std::size_t Block>
struct DirectSha {
  using Digest = std::array<std::uint8_t, Size>;
  static constexpr std::size_t block_size = Block;

  static void hash(ByteView first, Pieces rest, Digest& digest) noexcept {
    State state{};
    Begin(&state);
    Add(&state, first.data(), first.size());
    for (const ByteView part : rest) Add(&state, part.data(), part.size());
    End(digest.data(), &state);
    detail::ct::wipe(state);
  }
};
using DirectSha256 = DirectSha<SHA256_CTX, SHA256_Init, SHA256_Update, SHA256_Final, 32, 64>;
using DirectSha384 = DirectSha<SHA512_CTX, SHA384_Init, SHA384_Update, SHA384_Final, 48, 128>;
#pragma GCC diagnostic pop

// Computes HMAC (RFC 2104), for a key of at most one block.
template <class Sha>
void hmac(ByteView key, Pieces message, typename Sha::Digest& tag) noexcept {
  std::array<std::uint8_t, Sha::block_size> pad{};
  std::ranges::copy(key, pad.begin());
  for (std::uint8_t& byte : pad) byte ^= 0x36U;
  Sha::hash(pad, message, tag);
  for (std::uint8_t& byte : pad) byte ^= 0x36U ^ 0x5cU;
  Sha::hash(pad, {tag}, tag);
  detail::ct::wipe(pad);
}

// Computes the first block of HKDF-Expand-Label.
template <class Sha>
void expand_label(ByteView secret, ByteView prefix, ByteView label, ByteView context,
                  std::size_t length, typename Sha::Digest& block) noexcept {
  const auto byte = [](std::size_t value) { return std::array{static_cast<std::uint8_t>(value)}; };
  hmac<Sha>(secret,
            {byte(0), byte(length), byte(prefix.size() + label.size()), prefix, label,
             byte(context.size()), context, byte(1)},
            block);
}

// The start of the key schedule, which is the same in every handshake without a pre-shared key
// (PSK). These values are public, and are computed once, when the provider is loaded.
template <class Sha>
struct ScheduleWithoutPsk {
  ScheduleWithoutPsk() noexcept {
    constexpr typename Sha::Digest zeros{};
    Sha::hash({}, {}, hash_of_nothing);
    hmac<Sha>(zeros, {zeros}, early_secret);
  }

  typename Sha::Digest hash_of_nothing{}, early_secret{};
};
template <class Sha>
const ScheduleWithoutPsk<Sha> without_psk;

// Computes a stage's secret from its input key and the previous stage's secret. If either is
// missing, HKDF-Extract takes zeros in its place.
template <class Sha>
void extract(ByteView previous, ByteView prefix, ByteView label, ByteView key,
             typename Sha::Digest& secret) noexcept {
  const ScheduleWithoutPsk<Sha>& known = without_psk<Sha>;
  if (previous.empty() && key.empty()) {
    secret = known.early_secret;
    return;
  }
  typename Sha::Digest salt{};
  if (!previous.empty()) {
    expand_label<Sha>(previous, prefix, label, known.hash_of_nothing, salt.size(), salt);
  }
  constexpr typename Sha::Digest zeros{};
  hmac<Sha>(salt, {key.empty() ? zeros : key}, secret);
  detail::ct::wipe(salt);
}

std::size_t size_of_digest(const OSSL_PARAM& parameter) noexcept {
  const auto is = [&](std::string_view name) {
    return is_text(parameter, OSSL_KDF_PARAM_DIGEST, name);
  };
  if (is("SHA2-256") || is("SHA256")) return 32;
  return is("SHA2-384") || is("SHA384") ? 48 : 0;
}

// One step of TLS 1.3's key schedule (RFC 8446, section 7.1) in the shape that libssl asks for:
// with SHA-256 or SHA-384, short inputs, and one block of output. It allocates nothing.
class KeyScheduleStep {
 public:
  // Copies the parameters. Returns false if they, or the size of the output, have another shape.
  [[nodiscard]] bool read(const OSSL_PARAM* parameters, std::size_t output_size) noexcept {
    *this = {};
    if (!std::ranges::all_of(each_of(parameters), [&](const auto& one) { return take(one); }) ||
        digest_size_ == 0 || prefix_.size == 0 || label_.size == 0) {
      return false;
    }
    if (mode_ == EVP_KDF_HKDF_MODE_EXPAND_ONLY) {
      return key_.size == digest_size_ && output_size != 0 && output_size <= digest_size_;
    }
    return mode_ == EVP_KDF_HKDF_MODE_EXTRACT_ONLY && output_size == digest_size_ &&
           (salt_.size == 0 || salt_.size == digest_size_);
  }

  // These require that read() returned true.
  void derive(MutableBytes output) const noexcept {
    if (digest_size_ == 32) {
      derive_with<DirectSha256>(output);
    } else {
      derive_with<DirectSha384>(output);
    }
  }

  [[nodiscard]] std::array<OSSL_PARAM, 8> parameters() noexcept {
    std::array<OSSL_PARAM, 8> list{
        OSSL_PARAM_construct_int(OSSL_KDF_PARAM_MODE, &mode_),
        text(OSSL_KDF_PARAM_DIGEST, digest_size_ == 32 ? "SHA2-256" : "SHA2-384")};
    std::size_t count = 2;
    for (const auto& [name, member] : fields) {
      Field& field = this->*member;
      if (field.size == 0) continue;
      list.at(count++) = OSSL_PARAM_construct_octet_string(name, field.bytes.data(), field.size);
    }
    return list;
  }

 private:
  struct Field {
    std::array<std::uint8_t, 96> bytes;  // The longest input is SecP384r1MLKEM1024's 80 bytes.
    std::size_t size;

    [[nodiscard]] ByteView view() const noexcept { return {bytes.data(), size}; }
  };
  struct Named {
    const char* name;
    Field KeyScheduleStep::* field;
  };

  // Versions of OpenSSL differ over a parameter that is empty or repeated, so those are refused.
  [[nodiscard]] bool take(const OSSL_PARAM& parameter) noexcept {
    if (is_named(parameter, OSSL_KDF_PARAM_MODE)) {
      return mode_ == 0 && parameter.data_type == OSSL_PARAM_INTEGER &&
             parameter.data_size == sizeof(int) && OSSL_PARAM_get_int(&parameter, &mode_) == 1 &&
             mode_ != 0;
    }
    if (is_named(parameter, OSSL_KDF_PARAM_DIGEST)) {
      return digest_size_ == 0 && (digest_size_ = size_of_digest(parameter)) != 0;
    }
    for (const auto& [name, member] : fields) {
      const ByteView given = bytes_of(parameter, name);
      if (given.empty()) continue;
      Field& field = this->*member;
      if (field.size != 0 || given.size() > field.bytes.size()) return false;
      std::ranges::copy(given, field.bytes.begin());
      field.size = given.size();
      return true;
    }
    return false;
  }

  // OpenSSL's interface calls the previous stage's secret the salt.
  template <class Sha>
  void derive_with(MutableBytes output) const noexcept {
    typename Sha::Digest block{};
    if (mode_ == EVP_KDF_HKDF_MODE_EXPAND_ONLY) {
      expand_label<Sha>(key_.view(), prefix_.view(), label_.view(), data_.view(), output.size(),
                        block);
    } else {
      extract<Sha>(salt_.view(), prefix_.view(), label_.view(), key_.view(), block);
    }
    std::copy_n(block.begin(), output.size(), output.begin());
    detail::ct::wipe(block);
  }

  int mode_;
  std::size_t digest_size_;
  Field key_, salt_, prefix_, label_, data_;

  static constexpr std::array<Named, 5> fields{{
      {OSSL_KDF_PARAM_KEY, &KeyScheduleStep::key_},
      {OSSL_KDF_PARAM_SALT, &KeyScheduleStep::salt_},
      {OSSL_KDF_PARAM_PREFIX, &KeyScheduleStep::prefix_},
      {OSSL_KDF_PARAM_LABEL, &KeyScheduleStep::label_},
      {OSSL_KDF_PARAM_DATA, &KeyScheduleStep::data_},
  }};
};

constinit const Algorithm tls13_kdf{OSSL_OP_KDF, "TLS13-KDF"};

class Tls13Kdf {
 public:
  static Tls13Kdf* create(Provider& provider) { return new Tls13Kdf{provider}; }

  static Tls13Kdf* copy(Tls13Kdf& self) {
    return new Tls13Kdf{self.provider_, self.default_object()};
  }

  static void reset(void* context) noexcept {
    auto& self = *static_cast<Tls13Kdf*>(context);
    self.default_object_.reset();
    self.has_step_ = false;
    detail::ct::wipe(self.step_.value);
  }

  static int derive(Tls13Kdf& self, unsigned char* out, std::size_t size,
                    const OSSL_PARAM* parameters) {
    const bool fresh = !self.default_object_ && !self.has_step_;
    if (!fresh || out == nullptr || !self.step_.value.read(parameters, size)) {
      return self.default_object().forward(kdf::derive, out, size, parameters);
    }
    self.has_step_ = true;
    self.step_.value.derive({out, size});
    return 1;
  }

  static int set_params(Tls13Kdf& self, const OSSL_PARAM* parameters) {
    return self.default_object().forward(kdf::set_ctx_params, parameters);
  }

  static int get_params(Tls13Kdf& self, OSSL_PARAM* parameters) {
    return self.default_object().forward(kdf::get_ctx_params, parameters);
  }

  template <auto Entry>
  static const OSSL_PARAM* list_params(void* /*context*/, void* provider_context) noexcept {
    const Provider& provider = Provider::from(provider_context);
    return tls13_kdf.default_table()[Entry](nullptr, provider.listing_context());
  }

 private:
  using Context = DefaultObject<tls13_kdf, kdf::freectx, kdf::dupctx>;

  explicit Tls13Kdf(Provider& provider) noexcept : provider_{provider} {}
  Tls13Kdf(Provider& provider, const Context& context)
      : provider_{provider}, default_object_{context} {}

  // Returns the default provider's context, in the state it would have if it had done all so far.
  const Context& default_object() {
    if (default_object_) return *default_object_;
    Context made = Context::make(provider_, kdf::newctx);
    if (made.get() == nullptr) throw std::bad_alloc{};
    if (has_step_ && made.forward(kdf::set_ctx_params, step_.value.parameters().data()) != 1) {
      throw std::runtime_error{"the default provider refuses a key derivation's parameters"};
    }
    return default_object_.emplace(std::move(made));
  }

  Provider& provider_;
  std::optional<Context> default_object_;
  bool has_step_ = false;
  detail::Wiped<KeyScheduleStep> step_;
};

DispatchTable tls13_kdf_table(const DispatchTable& defaults) {
  DispatchTable table;
  set_guarded<&Tls13Kdf::create>(table, kdf::newctx);
  if (defaults[kdf::dupctx] != nullptr) set_guarded<&Tls13Kdf::copy>(table, kdf::dupctx);
  table.set(kdf::freectx, &delete_erased<Tls13Kdf>);
  table.set(kdf::reset, &Tls13Kdf::reset);
  set_guarded<&Tls13Kdf::derive>(table, kdf::derive);
  set_guarded<&Tls13Kdf::set_params>(table, kdf::set_ctx_params);
  set_guarded<&Tls13Kdf::get_params>(table, kdf::get_ctx_params);
  table.set(kdf::settable_ctx_params, &Tls13Kdf::list_params<kdf::settable_ctx_params>);
  table.set(kdf::gettable_ctx_params, &Tls13Kdf::list_params<kdf::gettable_ctx_params>);
  return table;
}

}  // namespace

void offer_tls13_kdf(Provider& provider) {
  provider.offer(tls13_kdf, &tls13_kdf_table, {Family::kdf});
}

}  // namespace gbp::provider
