#include "algorithms/kdf/key_schedule.hpp"

#include <openssl/core_names.h>
#include <openssl/kdf.h>
#include <openssl/sha.h>

#include <algorithm>
#include <initializer_list>

#include "gbp/base/ct.hpp"
#include "glue/parameters.hpp"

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

std::size_t size_of_digest(const OSSL_PARAM& parameter) noexcept {
  const auto is = [&](std::string_view name) {
    return is_text(parameter, OSSL_KDF_PARAM_DIGEST, name);
  };
  if (is("SHA2-256") || is("SHA256")) return 32;
  return is("SHA2-384") || is("SHA384") ? 48 : 0;
}

}  // namespace

constinit const std::array<KeyScheduleStep::Named, 5> KeyScheduleStep::fields{{
    {OSSL_KDF_PARAM_KEY, &KeyScheduleStep::key_},
    {OSSL_KDF_PARAM_SALT, &KeyScheduleStep::salt_},
    {OSSL_KDF_PARAM_PREFIX, &KeyScheduleStep::prefix_},
    {OSSL_KDF_PARAM_LABEL, &KeyScheduleStep::label_},
    {OSSL_KDF_PARAM_DATA, &KeyScheduleStep::data_},
}};

// Versions of OpenSSL differ over a parameter that is empty or repeated, so those are refused.
bool KeyScheduleStep::take(const OSSL_PARAM& parameter) noexcept {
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

bool KeyScheduleStep::read(const OSSL_PARAM* parameters, std::size_t output_size) noexcept {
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

// In OpenSSL's interface the salt of an extraction is the previous stage's secret, which has to be
// expanded first. A missing key or salt counts as zeros.
template <class Sha>
void KeyScheduleStep::derive_with(std::span<std::uint8_t> output) const noexcept {
  using Digest = typename Sha::Digest;
  Digest block{};
  if (mode_ == EVP_KDF_HKDF_MODE_EXPAND_ONLY) {
    expand_label<Sha>(key_.view(), prefix_.view(), label_.view(), data_.view(), output.size(),
                      block);
  } else {
    Digest salt{};
    if (salt_.size != 0) {
      Digest of_nothing{};
      Sha::hash({}, {}, of_nothing);
      expand_label<Sha>(salt_.view(), prefix_.view(), label_.view(), of_nothing, salt.size(), salt);
    }
    constexpr Digest zeros{};
    hmac<Sha>(salt, {key_.size != 0 ? key_.view() : zeros}, block);
    detail::ct::wipe(salt);
  }
  std::copy_n(block.begin(), output.size(), output.begin());
  detail::ct::wipe(block);
}

void KeyScheduleStep::derive(std::span<std::uint8_t> output) const noexcept {
  if (digest_size_ == 32) {
    derive_with<DirectSha256>(output);
  } else {
    derive_with<DirectSha384>(output);
  }
}

std::array<OSSL_PARAM, 8> KeyScheduleStep::parameters() noexcept {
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

}  // namespace gbp::provider
