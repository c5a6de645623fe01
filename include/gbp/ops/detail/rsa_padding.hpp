// The encodings of RSA signatures (RFC 8017, section 9), over any hash. A block is as long as a
// modulus whose top bit is set. Nothing here is secret: the signature shows it all.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace gbp::detail::pkcs1 {

using Octets = std::span<const std::uint8_t>;

inline constexpr std::size_t longest_block = 512;
inline constexpr std::size_t longest_digest = 64;

// hash(message, digest) fills in size() bytes, from 1 to `longest_digest`.
template <class H>
concept Hasher = requires(H& hash, Octets message, std::span<std::uint8_t> digest) {
  { hash.size() } -> std::same_as<std::size_t>;
  hash(message, digest);
};

// The DER of a DigestInfo, up to the digest itself.
struct DigestInfoPrefix {
  std::string_view hash;  // OpenSSL's short name
  const char* der;

  // der[3] is the length of the AlgorithmIdentifier's contents, around which lie three headers.
  [[nodiscard]] Octets bytes() const noexcept {
    return {reinterpret_cast<const std::uint8_t*>(der), 6 + static_cast<std::size_t>(der[3])};
  }
};

// From RFC 8017, section 9.2, note 1, in the order of sha::Hash; and then the same for SHA-3.
inline constexpr auto digest_info_prefixes = std::to_array<DigestInfoPrefix>({
    {"SHA1", "\x30\x21\x30\x09\x06\x05\x2b\x0e\x03\x02\x1a\x05\x00\x04\x14"},
    {"SHA224", "\x30\x2d\x30\x0d\x06\x09\x60\x86\x48\x01\x65\x03\x04\x02\x04\x05\x00\x04\x1c"},
    {"SHA256", "\x30\x31\x30\x0d\x06\x09\x60\x86\x48\x01\x65\x03\x04\x02\x01\x05\x00\x04\x20"},
    {"SHA384", "\x30\x41\x30\x0d\x06\x09\x60\x86\x48\x01\x65\x03\x04\x02\x02\x05\x00\x04\x30"},
    {"SHA512", "\x30\x51\x30\x0d\x06\x09\x60\x86\x48\x01\x65\x03\x04\x02\x03\x05\x00\x04\x40"},
    {"SHA512-224", "\x30\x2d\x30\x0d\x06\x09\x60\x86\x48\x01\x65\x03\x04\x02\x05\x05\x00\x04\x1c"},
    {"SHA512-256", "\x30\x31\x30\x0d\x06\x09\x60\x86\x48\x01\x65\x03\x04\x02\x06\x05\x00\x04\x20"},
    {"SHA3-224", "\x30\x2d\x30\x0d\x06\x09\x60\x86\x48\x01\x65\x03\x04\x02\x07\x05\x00\x04\x1c"},
    {"SHA3-256", "\x30\x31\x30\x0d\x06\x09\x60\x86\x48\x01\x65\x03\x04\x02\x08\x05\x00\x04\x20"},
    {"SHA3-384", "\x30\x41\x30\x0d\x06\x09\x60\x86\x48\x01\x65\x03\x04\x02\x09\x05\x00\x04\x30"},
    {"SHA3-512", "\x30\x51\x30\x0d\x06\x09\x60\x86\x48\x01\x65\x03\x04\x02\x0a\x05\x00\x04\x40"},
});

// EMSA-PKCS1-v1_5, where `prefix` is the DigestInfo up to the digest. False if they do not fit.
inline bool pad_v1_5(std::span<std::uint8_t> block, Octets prefix, Octets digest) noexcept {
  const std::size_t size = prefix.size() + digest.size();
  if (size + 11 > block.size()) return false;
  std::ranges::fill(block, 0xff);
  block[0] = 0;
  block[1] = 1;
  block[block.size() - size - 1] = 0;
  std::ranges::copy(digest, std::ranges::copy(prefix, block.last(size).begin()).out);
  return true;
}

// XORs MGF1 of the seed into the data, and clears the top bit.
void apply_mask(std::span<std::uint8_t> data, Octets seed, Hasher auto& hash) {
  std::array<std::uint8_t, longest_digest + 4> input{};
  std::array<std::uint8_t, longest_digest> mask{};
  std::ranges::copy(seed, input.begin());
  for (std::size_t done = 0; done < data.size(); ++input[seed.size() + 3]) {
    hash(std::span{input}.first(seed.size() + 4), std::span{mask}.first(hash.size()));
    for (std::size_t i = 0; i < hash.size() && done < data.size(); ++i) data[done++] ^= mask[i];
  }
  data[0] &= 0x7f;
}

void hash_with_salt(Octets digest, Octets salt, Hasher auto& hash, std::span<std::uint8_t> result) {
  std::array<std::uint8_t, 8 + longest_block> input{};
  std::ranges::copy(salt, std::ranges::copy(digest, input.begin() + 8).out);
  hash(std::span{input}.first(8 + digest.size() + salt.size()), result);
}

constexpr std::size_t longest_salt(std::size_t block_size, std::size_t digest_size) {
  return block_size - digest_size - 2;
}

// EMSA-PSS-ENCODE, of a digest that `hash` made. False if the salt does not fit.
bool pad_pss(std::span<std::uint8_t> block, Octets digest, Octets salt, Hasher auto&& hash,
             Hasher auto&& mask_hash) {
  if (salt.size() > longest_salt(block.size(), digest.size())) return false;
  const auto data = block.first(block.size() - digest.size() - 1);
  const auto salted = block.subspan(data.size(), digest.size());
  hash_with_salt(digest, salt, hash, salted);
  std::ranges::fill(data, 0);
  data[data.size() - salt.size() - 1] = 1;
  std::ranges::copy(salt, data.last(salt.size()).begin());
  apply_mask(data, salted, mask_hash);
  block.back() = 0xbc;
  return true;
}

// EMSA-PSS-VERIFY, which unmasks the block in place. Without `salt_size`, it accepts any salt.
bool is_pss_of(std::span<std::uint8_t> block, Octets digest, std::optional<std::size_t> salt_size,
               Hasher auto&& hash, Hasher auto&& mask_hash) {
  if (block.front() > 0x7f || block.back() != 0xbc) return false;
  const auto data = block.first(block.size() - digest.size() - 1);
  const auto salted = block.subspan(data.size(), digest.size());
  apply_mask(data, salted, mask_hash);
  const auto marker = std::ranges::find_if(data, [](std::uint8_t byte) { return byte != 0; });
  if (marker == data.end() || *marker != 1) return false;
  const Octets salt{marker + 1, data.end()};
  if (salt_size && *salt_size != salt.size()) return false;

  std::array<std::uint8_t, longest_digest> buffer{};
  const auto expected = std::span{buffer}.first(digest.size());
  hash_with_salt(digest, salt, hash, expected);
  return std::ranges::equal(expected, salted);
}

}  // namespace gbp::detail::pkcs1
