#include "algorithms/rsa/rsa_encoding.hpp"

#include <openssl/objects.h>
#include <openssl/rand.h>
#include <openssl/rsa.h>

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "gbp/detail/os/process.hpp"
#include "gbp/ops/detail/rsa_padding.hpp"

namespace gbp::provider {
namespace {

constexpr int salt_as_digest_if_it_fits = -4;  // OpenSSL's headers have this only since 3.1.

// Returns the DigestInfo up to the digest. Returns nothing for an unusual hash, which is left to
// OpenSSL because its versions differ in which of those they take.
std::optional<std::span<const std::uint8_t>> digest_info_prefix(const Hash& hash) {
  using detail::pkcs1::digest_info_prefixes;
  const int type = EVP_MD_CTX_get_type(hash.get());
  if (type == NID_md5_sha1) return std::span<const std::uint8_t>{};  // TLS 1.0 and 1.1 use none.
  const char* const name = OBJ_nid2sn(type);
  const auto* const found =
      std::ranges::find(digest_info_prefixes, std::string_view{name == nullptr ? "" : name},
                        &detail::pkcs1::DigestInfoPrefix::hash);
  if (found == digest_info_prefixes.end()) return std::nullopt;
  return found->bytes();
}

// Returns random bytes that last until this thread next draws some. Every call of OpenSSL's
// generator makes a system call, and in 3.0 takes a lock that all threads share, so one call serves
// many salts.
std::span<const std::uint8_t> draw_salt(OSSL_LIB_CTX* library, std::size_t size) {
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

}  // namespace

RsaEncoding::RsaEncoding(OSSL_LIB_CTX* library, const RsaOptions& options)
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

bool RsaEncoding::encode(std::span<std::uint8_t> block, std::span<const std::uint8_t> input) {
  if (hash_.get() != nullptr && input.size() != hash_.size()) return false;
  if (form_ == Form::pss) return encode_pss(block, input);
  if (form_ == Form::v1_5) return detail::pkcs1::pad_v1_5(block, prefix_, input);
  if (form_ != Form::raw || input.size() != block.size()) return false;
  std::ranges::copy(input, block.begin());
  return true;
}

bool RsaEncoding::encode_pss(std::span<std::uint8_t> block, std::span<const std::uint8_t> digest) {
  const std::size_t longest = detail::pkcs1::longest_salt(block.size(), digest.size());
  auto size = static_cast<std::size_t>(salt_size_);
  if (salt_size_ == RSA_PSS_SALTLEN_MAX || salt_size_ == RSA_PSS_SALTLEN_AUTO) size = longest;
  if (salt_size_ == RSA_PSS_SALTLEN_DIGEST || salt_size_ == salt_as_digest_if_it_fits) {
    size = digest.size();
  }
  return size <= longest &&
         detail::pkcs1::pad_pss(block, digest, draw_salt(library_, size), hash_, mask_hash_);
}

}  // namespace gbp::provider
