// RSA signatures. gbp may pad a digest and offload the private operation. It forwards all else.

#include <openssl/core_names.h>
#include <openssl/params.h>
#include <openssl/rsa.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <utility>

#include "algorithms/rsa/rsa_encoding.hpp"
#include "algorithms/rsa/rsa_key.hpp"
#include "gbp/ops/rsa.hpp"
#include "glue/parameters.hpp"
#include "keys/hashing_signer.hpp"

namespace gbp::provider {
namespace {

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
           (!self.key->with_size([]<int> {}) || self.begin_hash(parameters));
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
  Outcome<rsa::Private<Bits>> run(ByteView input, std::size_t room, Caller caller) {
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
    Outcome<Private> outcome = offload.send<Private>(route, std::move(request));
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
