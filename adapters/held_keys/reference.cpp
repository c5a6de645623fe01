#include "held/reference.hpp"

#include <openssl/asn1.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string_view>
#include <tuple>
#include <utility>

#include "gbp/ops/sha.hpp"

namespace gbp::held {
namespace {

using support::Handle;
using support::require;

constexpr long reference_version = 1;

// `reference_oid` in DER, with its tag and length.
constexpr auto oid_in_der =
    std::to_array<std::uint8_t>({0x06, 0x14, 0x69, 0x82, 0xc9, 0xed, 0xeb, 0xc9, 0xbc, 0xbb, 0xc2,
                                 0xb4, 0xf7, 0xaf, 0xb0, 0xe1, 0xeb, 0xe8, 0xc5, 0x99, 0xec, 0x56});

void free_sequence(ASN1_SEQUENCE_ANY* sequence) { sk_ASN1_TYPE_pop_free(sequence, ASN1_TYPE_free); }
using Sequence = Handle<ASN1_SEQUENCE_ANY, free_sequence>;
using KeyInfo = Handle<PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free>;
using Oid = Handle<ASN1_OBJECT, ASN1_OBJECT_free>;

// Calls one of OpenSSL's i2d functions.
std::vector<std::uint8_t> der_of(auto i2d, const auto* object) {
  std::vector<std::uint8_t> der(static_cast<std::size_t>(std::max(i2d(object, nullptr), 0)));
  std::uint8_t* end = der.data();
  require(!der.empty() && i2d(object, &end) > 0, "cannot encode a key");
  return der;
}

// The contents of a member, or none if it has another type. A SEQUENCE keeps its tag and length.
BytesView member_of(const Sequence& sequence, int index, int type) noexcept {
  const ASN1_TYPE* const member = sk_ASN1_TYPE_value(sequence.get(), index);
  if (member == nullptr || ASN1_TYPE_get(member) != type) return {};
  const ASN1_STRING* const bytes = member->value.asn1_string;
  return {ASN1_STRING_get0_data(bytes), static_cast<std::size_t>(ASN1_STRING_length(bytes))};
}

void append_member(const Sequence& sequence, int type, BytesView contents) {
  const Handle<ASN1_STRING, ASN1_STRING_free> bytes{ASN1_STRING_type_new(type)};
  Handle<ASN1_TYPE, ASN1_TYPE_free> member{ASN1_TYPE_new()};
  require(
      bytes && member &&
          ASN1_STRING_set(bytes.get(), contents.data(), static_cast<int>(contents.size())) == 1 &&
          ASN1_TYPE_set1(member.get(), type, bytes.get()) == 1 &&
          sk_ASN1_TYPE_push(sequence.get(), member.get()) > 0,
      "cannot encode a key reference");
  std::ignore = member.release();  // the sequence owns it now
}

// The `privateKey` member of a PrivateKeyInfo, as a sequence. Null if it is not one.
Sequence contents_of(BytesView der) {
  const std::uint8_t* start = der.data();
  const KeyInfo info{d2i_PKCS8_PRIV_KEY_INFO(nullptr, &start, static_cast<long>(der.size()))};
  int size = 0;
  if (!info || PKCS8_pkey_get0(nullptr, &start, &size, nullptr, info.get()) != 1) return nullptr;
  return Sequence{d2i_ASN1_SEQUENCE_ANY(nullptr, &start, size)};
}

}  // namespace

Reference::Reference(std::vector<std::uint8_t> public_key, const Token& token)
    : public_key_{std::move(public_key)}, token_{token} {
  const auto digest = sha::Digest::of(sha::Hash::sha256, public_key_);
  std::ranges::copy(digest.bytes(), name_.begin());
}

Reference Reference::described_by(const Record& record) {
  auto public_key = from_hex(record.at("public-key"));
  if (!public_key) throw std::runtime_error{"the public-key is not hexadecimal"};
  return {std::move(*public_key), record.identifier_at("token")};
}

bool Reference::begins(BytesView der) noexcept {
  const auto start = der.first(std::min<std::size_t>(der.size(), 64));
  return !std::ranges::search(start, oid_in_der).empty();
}

std::optional<Reference> Reference::from_der(BytesView der) {
  if (!begins(der)) return std::nullopt;
  ERR_set_mark();
  const Sequence contents = der.size() <= longest_reference ? contents_of(der) : nullptr;
  ERR_pop_to_mark();
  const BytesView version = member_of(contents, 0, V_ASN1_INTEGER);
  if (!version.empty() && (version.size() > 1 || version[0] > reference_version)) {
    throw std::runtime_error{"this key reference was written by a later release of gbp"};
  }
  const BytesView public_key = member_of(contents, 1, V_ASN1_SEQUENCE);
  const BytesView given_token = member_of(contents, 2, V_ASN1_OCTET_STRING);
  Token token{};
  if (version.empty() || version[0] != reference_version || public_key.empty() ||
      given_token.size() != token.size() || sk_ASN1_TYPE_num(contents.get()) != 3) {
    throw std::runtime_error{"this key reference is damaged; `gbp key reference` writes it again"};
  }
  std::ranges::copy(given_token, token.begin());
  return Reference{{public_key.begin(), public_key.end()}, token};
}

std::optional<Reference> Reference::from_file(BytesView contents) {
  const std::string_view text{reinterpret_cast<const char*>(contents.data()), contents.size()};
  const std::size_t label = text.find("PRIVATE KEY-----");
  if (label == std::string_view::npos) return from_der(contents);
  const std::size_t start = text.rfind("-----BEGIN ", label);
  if (start == std::string_view::npos) return std::nullopt;

  // The block may be a real private key, so OpenSSL is told to wipe what it decodes.
  const Handle<BIO, BIO_free> input{
      BIO_new_mem_buf(&text[start], static_cast<int>(text.size() - start))};
  char* name = nullptr;
  char* headers = nullptr;
  std::uint8_t* der = nullptr;
  long size = 0;
  ERR_set_mark();
  const bool is_read = input && PEM_read_bio_ex(input.get(), &name, &headers, &der, &size,
                                                PEM_FLAG_SECURE | PEM_FLAG_EAY_COMPATIBLE) == 1;
  ERR_pop_to_mark();
  if (!is_read) return std::nullopt;
  OPENSSL_secure_free(name);
  OPENSSL_secure_free(headers);
  const auto length = static_cast<std::size_t>(size);
  const auto wipe = [&](std::uint8_t* bytes) { OPENSSL_secure_clear_free(bytes, length); };
  const std::unique_ptr<std::uint8_t, decltype(wipe)> owned{der, wipe};
  return from_der({der, length});
}

std::vector<std::uint8_t> Reference::to_der() const {
  const Sequence contents{sk_ASN1_TYPE_new_null()};
  append_member(contents, V_ASN1_INTEGER, std::array{std::uint8_t{reference_version}});
  append_member(contents, V_ASN1_SEQUENCE, public_key_);
  append_member(contents, V_ASN1_OCTET_STRING, token_);

  const KeyInfo info{PKCS8_PRIV_KEY_INFO_new()};
  Oid oid{OBJ_txt2obj(reference_oid, 1)};
  std::uint8_t* encoded = nullptr;
  const int size = info && oid ? i2d_ASN1_SEQUENCE_ANY(contents.get(), &encoded) : 0;
  require(size > 0 && PKCS8_pkey_set0(info.get(), oid.release(), 0, V_ASN1_UNDEF, nullptr, encoded,
                                      size) == 1,
          "cannot encode a key reference");
  return der_of(&i2d_PKCS8_PRIV_KEY_INFO, info.get());
}

std::string Reference::to_pem() const {
  const std::vector<std::uint8_t> der = to_der();
  const Handle<BIO, BIO_free> output{BIO_new(BIO_s_mem())};
  require(output && PEM_write_bio(output.get(), PEM_STRING_PKCS8INF, "", der.data(),
                                  static_cast<long>(der.size())) > 0,
          "cannot encode a key reference");
  char* pem = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(output.get(), &pem));
  return "This is a reference to a key that only gbpd holds. A program can use it only\n"
         "with gbp's OpenSSL provider. The key's name is\n" +
         to_hex(name_) + "\n" + std::string{pem, size};
}

support::Key Reference::decode_public_key(OSSL_LIB_CTX* library) const {
  const std::uint8_t* start = public_key_.data();
  support::Key key{
      d2i_PUBKEY_ex(nullptr, &start, static_cast<long>(public_key_.size()), library, nullptr)};
  if (!key) {
    throw std::runtime_error{
        "this OpenSSL cannot read the public key in this key reference; "
        "ML-DSA needs OpenSSL 3.5"};
  }
  return key;
}

std::vector<std::uint8_t> encode_public_key(const EVP_PKEY* key) {
  return der_of(&i2d_PUBKEY, key);
}

}  // namespace gbp::held
