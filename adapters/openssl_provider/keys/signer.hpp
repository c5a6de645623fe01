// What all signature contexts share.
#pragma once

#include <openssl/core_names.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <string_view>

#include "glue/parameters.hpp"
#include "held/reference.hpp"
#include "keys/default_object.hpp"
#include "keys/table_builder.hpp"
#include "offload/offload.hpp"

namespace gbp::provider {

// Tells from a message, which may come in pieces, whether its signer may be holding a lock.
//
// A server that makes a certificate during a handshake, as HAProxy's generate-certificates does,
// signs it while it holds its cache's lock. Certificates, requests, revocation lists and OCSP
// responses are each signed as exactly one DER SEQUENCE. What a handshake itself signs is one only
// by chance, which costs no more than a signature on the CPU.
class SignedMessage {
 public:
  SignedMessage() = default;
  explicit SignedMessage(ByteView whole) noexcept { add(whole); }

  void add(ByteView piece) noexcept {
    if (size_ < start_.size()) {
      const std::span room = std::span{start_}.subspan(size_);
      std::copy_n(piece.begin(), std::min(piece.size(), room.size()), room.begin());
    }
    size_ += piece.size();
  }

  [[nodiscard]] Caller caller() const noexcept { return {.may_hold_lock = is_one_sequence()}; }

 private:
  // By X.690, 8.1.2 and 8.1.3, a tag comes first. The next byte is the length, or says how many
  // bytes the length has.
  [[nodiscard]] bool is_one_sequence() const noexcept {
    constexpr std::uint8_t sequence = 0x30;
    constexpr std::uint8_t long_form = 0x80;
    if (start_[0] != sequence) return false;
    if (start_[1] < long_form) return size_ == 2U + start_[1];
    const std::size_t header = 2U + (start_[1] - long_form);
    if (header > start_.size() || header > size_) return false;
    std::uint64_t length = 0;
    for (std::size_t i = 2; i < header; ++i) length = length << 8 | start_[i];
    return size_ - header == length;
  }

  std::array<std::uint8_t, 2 + sizeof(std::uint64_t)> start_{};
  std::size_t size_ = 0;
};

// Whether the list has no other option that affects a signature. OpenSSL 4's libssl passes
// `tls-version` in every handshake, but that matters only to SM2.
inline bool has_only_options(const OSSL_PARAM* list,
                             std::initializer_list<std::string_view> names) {
  return std::ranges::all_of(each_of(list), [&](const OSSL_PARAM& option) {
    return is_among(option, names) || is_named(option, "tls-version");
  });
}

// The base of every signature context.
template <const Algorithm& Id, class Key>
struct Signer : DefaultObject<Id, signature::freectx, signature::dupctx> {
  typename Key::Shared key{};
  bool fast_path = true;  // No option that gbp lacks has ever been set.

  // Keeps the key that an `init` entry is given, and returns the key to pass to the default
  // provider. To both, null means the previous key.
  void* use(void* handle) {
    if (handle == nullptr) return nullptr;
    key = Key::from(handle);
    return key->default_key().get();
  }

  [[nodiscard]] bool has_held_key() const noexcept { return key && key->is_held(); }

  // Has gbpd sign, and answers as a `sign` entry does.
  int sign_held(held::Request request, Caller caller, unsigned char* out, std::size_t* size,
                std::size_t room) const {
    if (!fast_path) throw std::runtime_error{"a key that gbpd holds does not take these options"};
    int longest = 0;
    ask(key->default_key(), OSSL_PARAM_construct_int(OSSL_PKEY_PARAM_MAX_SIZE, &longest));
    if (std::cmp_less(room, longest)) return refuse(PROV_R_OUTPUT_BUFFER_TOO_SMALL) ? 1 : 0;
    const held::Answer answer =
        this->provider().offload().sign_held(request, static_cast<std::size_t>(longest), caller);
    if (!answer || answer.signature.size() > room) {
      ERR_raise_data(ERR_LIB_PROV, ERR_R_OPERATION_FAIL, "gbp: %s", answer.why());
      return 0;
    }
    std::ranges::copy(answer.signature, out);
    *size = answer.signature.size();
    return 1;
  }

  template <class Context>
  static TableBuilder<Context> common_table(const DispatchTable& defaults) noexcept {
    TableBuilder<Context> builder{defaults};
    builder.own_contexts(signature::newctx, signature::dupctx, signature::freectx);
    builder.keep(signature::query_key_types);
    builder.via_context(signature::get_ctx_params);
    builder.via_both(signature::gettable_ctx_params, signature::settable_ctx_params);
    return builder;
  }
};

}  // namespace gbp::provider
