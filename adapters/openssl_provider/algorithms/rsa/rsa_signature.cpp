// RSA signatures. gbp may pad a digest and offload the private operation. It forwards all else.

#include <openssl/core_names.h>
#include <openssl/objects.h>
#include <openssl/params.h>
#include <openssl/rand.h>
#include <openssl/rsa.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "algorithms/rsa/rsa_key.hpp"
#include "gbp/detail/os/process.hpp"
#include "gbp/ops/detail/rsa_padding.hpp"
#include "glue/parameters.hpp"
#include "held/requests.hpp"
#include "keys/hashing_signer.hpp"

namespace gbp::provider {
namespace {

constexpr int salt_as_digest_if_it_fits = -4;  // OpenSSL's headers have this only since 3.1.

// Returns the DigestInfo up to the digest. Returns nothing for an unusual hash, which is left to
// OpenSSL because its versions differ in which of those they take.
std::optional<ByteView> digest_info_prefix(const Hash& hash) {
  using detail::pkcs1::digest_info_prefixes;
  const int type = EVP_MD_CTX_get_type(hash.get());
  if (type == NID_md5_sha1) return ByteView{};  // TLS 1.0 and 1.1 use none.
  const char* const name = OBJ_nid2sn(type);
  const auto* const found =
      std::ranges::find(digest_info_prefixes, std::string_view{name == nullptr ? "" : name},
                        &detail::pkcs1::DigestInfoPrefix::hash);
  if (found == digest_info_prefixes.end()) return std::nullopt;
  return found->bytes();
}

// The bytes of salt for one of OpenSSL's settings, which is a size or names a rule.
std::size_t salt_size_for(int setting, std::size_t digest_size, std::size_t longest) noexcept {
  if (setting == RSA_PSS_SALTLEN_MAX || setting == RSA_PSS_SALTLEN_AUTO) return longest;
  if (setting == salt_as_digest_if_it_fits) return std::min(digest_size, longest);
  return setting == RSA_PSS_SALTLEN_DIGEST ? digest_size : static_cast<std::size_t>(setting);
}

// Returns random bytes that last until this thread next draws some. Every call of OpenSSL's
// generator makes a system call, and in 3.0 takes a lock that all threads share, so one call serves
// many salts.
ByteView draw_salt(OSSL_LIB_CTX* library, std::size_t size) {
  struct Supply {
    detail::ProcessTag process;
    std::size_t left = 0;
    std::array<std::uint8_t, 2 * detail::pkcs1::longest_block> bytes{};
  };
  static thread_local Supply supply;
  if (supply.left < size || !supply.process.is_current()) {
    supply.left = 0;
    if (RAND_bytes_ex(library, supply.bytes.data(), supply.bytes.size(), 0) != 1) {
      throw std::runtime_error{"cannot draw a salt"};
    }
    supply.process = detail::ProcessTag::current();
    supply.left = supply.bytes.size();
  }
  supply.left -= size;
  return std::span{supply.bytes}.subspan(supply.left, size);
}

// The options that the default provider's context has settled on, with its key's restrictions.
struct RsaOptions {
  int padding = 0;    // RSA_PKCS1_PADDING and so on
  int salt_size = 0;  // or RSA_PSS_SALTLEN_DIGEST and so on
  HashName hash{};
  HashName mask_hash{};
  const char* hash_query = nullptr;  // The properties that choose both hashes.
};

// Makes the block that a private operation signs. Its hashes are looked up once for any number of
// signatures.
class RsaEncoding {
 public:
  RsaEncoding(OSSL_LIB_CTX* library, const RsaOptions& options)
      : library_{library}, salt_size_{options.salt_size} {
    if (options.hash.empty()) {
      if (options.padding == RSA_NO_PADDING) form_ = Form::raw;
      if (options.padding == RSA_PKCS1_PADDING) form_ = Form::v1_5;
    } else if (options.padding == RSA_PKCS1_PADDING &&
               hash_.begin(library, options.hash, options.hash_query)) {
      if (const auto prefix = digest_info_prefix(hash_)) {
        prefix_ = *prefix;
        form_ = Form::v1_5;
      }
    } else if (options.padding == RSA_PKCS1_PSS_PADDING &&
               hash_.begin(library, options.hash, options.hash_query) &&
               mask_hash_.begin(library, options.mask_hash, options.hash_query)) {
      form_ = Form::pss;
    }
  }

  // Returns false if gbp leaves these options to OpenSSL, or the input does not suit them. It is
  // not inlined, so that its buffers do not add to the request's on a job's small stack.
  [[gnu::noinline]] bool encode(MutableBytes block, ByteView input) {
    if (hash_.get() != nullptr && input.size() != hash_.size()) return false;
    if (form_ == Form::pss) return encode_pss(block, input);
    if (form_ == Form::v1_5) return detail::pkcs1::pad_v1_5(block, prefix_, input);
    if (form_ != Form::raw || input.size() != block.size()) return false;
    std::ranges::copy(input, block.begin());
    return true;
  }

 private:
  bool encode_pss(MutableBytes block, ByteView digest) {
    const std::size_t longest = detail::pkcs1::longest_salt(block.size(), digest.size());
    const std::size_t size = salt_size_for(salt_size_, digest.size(), longest);
    return size <= longest &&
           detail::pkcs1::pad_pss(block, digest, draw_salt(library_, size), hash_, mask_hash_);
  }

  OSSL_LIB_CTX* library_;
  enum class Form : std::uint8_t { unknown, raw, v1_5, pss } form_ = Form::unknown;
  int salt_size_;
  Hash hash_;  // If there is none, the input may have any size.
  Hash mask_hash_;
  ByteView prefix_;  // The DigestInfo, up to the digest.
};

// gbpd pads the digest itself, so that no request can make it decrypt.
held::Request held_request(const RsaKey& key, const RsaOptions& options, ByteView digest) {
  const auto hash_named = [&](const HashName& name) {
    const support::Handle<EVP_MD, EVP_MD_free> algorithm{
        name.empty() ? nullptr
                     : EVP_MD_fetch(key.provider().default_library(), name.text.data(), nullptr)};
    if (const auto hash = algorithm ? held::hash_of(algorithm.get()) : std::nullopt) return *hash;
    throw std::runtime_error{
        "an RSA key that gbpd holds signs only digests of SHA-1, SHA-2 or SHA-3"};
  };
  const bool is_pss = options.padding == RSA_PKCS1_PSS_PADDING;
  if (!is_pss && options.padding != RSA_PKCS1_PADDING) {
    throw std::runtime_error{"an RSA key that gbpd holds signs only with PKCS #1 v1.5 or PSS"};
  }
  held::Request request =
      key.reference->request(is_pss ? held::Scheme::rsa_pss : held::Scheme::rsa_pkcs1, digest);
  request.header.hash = hash_named(options.hash);
  if (!is_pss) return request;

  request.header.mask_hash = hash_named(options.mask_hash);
  const std::size_t longest = held::longest_salt(key.bits(), digest.size()).value_or(0);
  request.header.salt_size =
      static_cast<std::uint32_t>(salt_size_for(options.salt_size, digest.size(), longest));
  return request;
}

// The context of an RSA signature. gbp hashes a message only if it may sign it, and the default
// provider hashes any other.
struct RsaSigner : HashingSigner<rsa_signature, RsaKey> {
  std::optional<RsaEncoding> encoding{};  // It is made again after each change of options.

  template <auto Entry>
  static int init(RsaSigner& self, void* key, const OSSL_PARAM* parameters) {
    return self.after_init(self.forward(Entry, self.use(key), parameters), parameters);
  }

  template <auto Entry>
  static int digest_init(RsaSigner& self, const char* hash, void* key,
                         const OSSL_PARAM* parameters) {
    return self.after_init(self.forward(Entry, hash, self.use(key), parameters), parameters);
  }

  static bool digest_sign_init(RsaSigner& self, const char* hash, void* key,
                               const OSSL_PARAM* parameters) {
    return digest_init<signature::digest_sign_init>(self, hash, key, parameters) == 1 &&
           (!(self.has_held_key() || self.key->with_size([]<int> {})) ||
            self.begin_hash(parameters));
  }

  static int set_params(RsaSigner& self, const OSSL_PARAM* parameters) {
    self.note(parameters);
    const int accepted = self.forward(signature::set_ctx_params, parameters);
    self.follow_hash();
    return accepted;
  }

  // Calls one of EVP's functions on gbp's hash, or else forwards the entry that does the same.
  template <auto Function, auto Entry, class... Args>
  static int on_hash(RsaSigner& self, Args... args) {
    return self.hash.get() == nullptr ? self.forward(Entry, args...)
                                      : Function(self.hash.get(), args...);
  }

  static int sign_update(RsaSigner& self, const unsigned char* bytes, std::size_t size) {
    return self.hash.get() == nullptr ? self.forward(signature::digest_sign_update, bytes, size)
                                      : self.update_hash(bytes, size);
  }

  static int sign(RsaSigner& self, unsigned char* out, std::size_t* size, std::size_t room,
                  const unsigned char* bytes, std::size_t length) {
    return sign_for({}, self, out, size, room, bytes, length);
  }

  // If the back end refuses an input that is not below the modulus, the default provider runs too,
  // so that the error is its own.
  static int sign_for(Caller caller, RsaSigner& self, unsigned char* out, std::size_t* size,
                      std::size_t room, const unsigned char* bytes, std::size_t length) {
    if (out != nullptr && self.has_held_key()) {
      return self.sign_held(held_request(*self.key, self.options(), {bytes, length}), caller, out,
                            size, room);
    }
    std::optional<Status> status;
    if (out != nullptr && self.key) {
      self.key->with_size([&]<int Bits> {
        const auto result = self.run<Bits>({bytes, length}, room, caller);
        if (result) status = result->status();
        if (!result || !*result) return;
        std::ranges::copy(**result, out);
        *size = (*result)->size();
      });
    }
    if (status && !is_refusal(*status)) return status == Status::ok ? 1 : 0;
    if (self.hash.get() != nullptr && !self.make_default_take_digests()) return 0;
    return self.forward(signature::sign, out, size, room, bytes, length);
  }

  static int sign_final(RsaSigner& self, unsigned char* out, std::size_t* size, std::size_t room) {
    if (out == nullptr || self.hash.get() == nullptr) {
      return self.forward(signature::digest_sign_final, out, size, room);
    }
    DigestBytes bytes{};
    const auto digest = self.finish_hash(bytes);
    if (!digest) return 0;
    return sign_for(self.message.caller(), self, out, size, room, digest->data(), digest->size());
  }

  // A public operation costs less than the trip to a back end, so gbp only counts it. A call with a
  // null buffer asks for a size, and is not counted.
  template <auto Entry, class Byte, class... Args>
  static int verify(RsaSigner& self, Byte* buffer, Args... args) {
    if (buffer != nullptr && self.key) {
      self.key->with_size(
          [&]<int Bits> { self.provider().offload().decline<rsa::Public<Bits>>(); });
    }
    return self.forward(Entry, buffer, args...);
  }

 private:
  void note(const OSSL_PARAM* parameters) {
    encoding.reset();
    note_hash_query(parameters);
    fast_path =
        fast_path &&
        has_only_options(parameters,
                         {OSSL_SIGNATURE_PARAM_PAD_MODE, OSSL_SIGNATURE_PARAM_PSS_SALTLEN,
                          OSSL_SIGNATURE_PARAM_DIGEST, OSSL_SIGNATURE_PARAM_PROPERTIES,
                          OSSL_SIGNATURE_PARAM_MGF1_DIGEST, OSSL_SIGNATURE_PARAM_MGF1_PROPERTIES});
  }

  // After a refused `init` the message in progress goes on. The default provider has seen none of
  // it, so gbp keeps its hash.
  int after_init(int accepted, const OSSL_PARAM* parameters) {
    note(parameters);
    if (accepted == 1) hash.drop();
    follow_hash();
    return accepted;
  }

  [[nodiscard]] RsaOptions options() const {
    RsaOptions chosen{.hash_query = query_or_null(hash_query)};
    std::array list{OSSL_PARAM_construct_int(OSSL_SIGNATURE_PARAM_PAD_MODE, &chosen.padding),
                    OSSL_PARAM_construct_int(OSSL_SIGNATURE_PARAM_PSS_SALTLEN, &chosen.salt_size),
                    chosen.hash.parameter(OSSL_SIGNATURE_PARAM_DIGEST),
                    chosen.mask_hash.parameter(OSSL_SIGNATURE_PARAM_MGF1_DIGEST),
                    OSSL_PARAM_construct_end()};
    if (forward(signature::get_ctx_params, list.data()) != 1) {
      throw std::runtime_error{"cannot read the options of a signature"};
    }
    return chosen;
  }

  // Initialises the default provider's context again, so that it takes a digest and not a message.
  // That keeps its hashes, but the padding and the size of the salt must be set again.
  [[nodiscard]] bool make_default_take_digests() const {
    RsaOptions kept = options();
    std::array list{
        OSSL_PARAM_construct_int(OSSL_SIGNATURE_PARAM_PAD_MODE, &kept.padding),
        kept.padding == RSA_PKCS1_PSS_PADDING
            ? OSSL_PARAM_construct_int(OSSL_SIGNATURE_PARAM_PSS_SALTLEN, &kept.salt_size)
            : OSSL_PARAM_construct_end(),
        OSSL_PARAM_construct_end()};
    return forward(signature::sign_init, nullptr, list.data()) == 1;
  }

  // Neither the key nor the encoding is prepared until a request goes to the back end.
  template <int Bits>
  OffloadResult<rsa::Private<Bits>> run(ByteView input, std::size_t room, Caller caller) {
    using Private = rsa::Private<Bits>;
    Offload& offload = provider().offload();
    if (!fast_path || room < sizeof(rsa::Block<Bits>)) return offload.decline<Private>();
    const Route route = offload.route<Private>(caller);
    if (!route) return offload.fall_back<Private>(route);
    const rsa::SigningKey<Bits>* prepared = key->signing_key<Bits>();
    if (prepared == nullptr) return offload.decline<Private>();

    if (!encoding) encoding.emplace(provider().default_library(), options());
    typename Private::Request request{*prepared};
    if (!encoding->encode(request.block, input)) return offload.decline<Private>();
    OffloadResult<Private> outcome = offload.send<Private>(route, std::move(request));
    if (!outcome || outcome->status() == Status::wrong_result) key->test_primes();
    return outcome;
  }
};

}  // namespace

DispatchTable rsa_signature_table(const DispatchTable& defaults) {
  namespace entry = signature;
  using Self = RsaSigner;
  using In = const unsigned char;
  using Size = std::size_t;
  auto builder = Self::common_table<Self>(defaults);
  builder.replace<&Self::set_params>(entry::set_ctx_params);

  builder.replace<&Self::init<entry::sign_init>>(entry::sign_init);
  builder.replace<&Self::sign>(entry::sign);
  builder.replace<&Self::digest_sign_init>(entry::digest_sign_init);
  builder.replace<&Self::sign_update>(entry::digest_sign_update);
  builder.replace<&Self::sign_final>(entry::digest_sign_final);
  builder.replace<&Self::on_hash<EVP_MD_CTX_get_params, entry::get_ctx_md_params, OSSL_PARAM*>>(
      entry::get_ctx_md_params);
  builder
      .replace<&Self::on_hash<EVP_MD_CTX_set_params, entry::set_ctx_md_params, const OSSL_PARAM*>>(
          entry::set_ctx_md_params);
  builder.via_context(entry::gettable_ctx_md_params, entry::settable_ctx_md_params);

  builder.replace<&Self::init<entry::verify_init>>(entry::verify_init);
  builder.replace<&Self::verify<entry::verify, In, Size, In*, Size>>(entry::verify);
  builder.replace<&Self::init<entry::verify_recover_init>>(entry::verify_recover_init);
  builder.replace<&Self::verify<entry::verify_recover, unsigned char, Size*, Size, In*, Size>>(
      entry::verify_recover);
  builder.replace<&Self::digest_init<entry::digest_verify_init>>(entry::digest_verify_init);
  builder.via_context(entry::digest_verify_update);
  builder.replace<&Self::verify<entry::digest_verify_final, In, Size>>(entry::digest_verify_final);
  return builder.table;
}

}  // namespace gbp::provider
