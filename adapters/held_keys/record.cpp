#include "held/record.hpp"

#include <openssl/pem.h>

#include <algorithm>
#include <stdexcept>

#include "gbp/detail/os/printable.hpp"

namespace gbp::held {
namespace {

bool has_control_character(std::string_view text) noexcept {
  return std::ranges::any_of(text, &detail::is_control_character);
}

// Takes the first line off the text, and returns it without the spaces at its end.
std::string_view take_line(std::string_view& text) noexcept {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line.substr(0, line.find_last_not_of(" \t\r") + 1);
}

}  // namespace

Record Record::parse(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  Record record;
  for (std::size_t number = 1; !text.empty() && !text.starts_with("-----BEGIN "); ++number) {
    const std::string_view line = take_line(text);
    if (line.empty()) continue;
    const std::size_t colon = line.find_first_not_of("abcdefghijklmnopqrstuvwxyz-");
    if (colon == 0 || colon == std::string_view::npos || line[colon] != ':' ||
        has_control_character(line)) {
      throw std::runtime_error{"line " + std::to_string(number) + " is not \"name: value\""};
    }
    const std::size_t value = std::min(line.find_first_not_of(' ', colon + 1), line.size());
    record.fields_.emplace_back(line.substr(0, colon), line.substr(value));
  }
  record.private_key = text;
  return record;
}

SecretText Record::text() const {
  SecretText text;
  for (const auto& [name, value] : fields_) text.append(name).append(": ").append(value) += '\n';
  return text += private_key;
}

Record& Record::add(std::string_view name, std::string_view value) {
  if (has_control_character(value)) {
    throw std::runtime_error{"the " + std::string{name} + " may not have a control character"};
  }
  fields_.emplace_back(name, value);
  return *this;
}

void Record::append(const Record& other) {
  fields_.insert(fields_.end(), other.fields_.begin(), other.fields_.end());
}

const std::string& Record::at(std::string_view name) const {
  for (const auto& [own_name, value] : fields_) {
    if (own_name == name) return value;
  }
  throw std::runtime_error{"there is no line \"" + std::string{name} + ":\""};
}

bool Record::has(std::string_view name) const noexcept {
  return std::ranges::any_of(fields_, [&](const auto& field) { return field.first == name; });
}

std::vector<std::string> Record::all(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [own_name, value] : fields_) {
    if (own_name == name) values.push_back(value);
  }
  return values;
}

std::array<std::uint8_t, 32> Record::identifier_at(std::string_view name) const {
  std::array<std::uint8_t, 32> identifier{};
  const auto bytes = from_hex(at(name));
  if (!bytes || bytes->size() != identifier.size()) {
    throw std::runtime_error{"the " + std::string{name} + " is not 64 hexadecimal digits"};
  }
  std::ranges::copy(*bytes, identifier.begin());
  return identifier;
}

std::vector<Record> Record::split_at(std::string_view name) const {
  std::vector<Record> parts;
  for (const auto& field : fields_) {
    if (field.first == name) parts.emplace_back();
    if (!parts.empty()) parts.back().fields_.push_back(field);
  }
  return parts;
}

std::string to_hex(BytesView bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const std::uint8_t byte : bytes) text.append({digits[byte >> 4], digits[byte & 15]});
  return text;
}

std::optional<std::vector<std::uint8_t>> from_hex(std::string_view digits) {
  if (digits.size() % 2 != 0) return std::nullopt;
  std::vector<std::uint8_t> bytes;
  for (; !digits.empty(); digits.remove_prefix(2)) {
    const int high = OPENSSL_hexchar2int(static_cast<unsigned char>(digits[0]));
    const int low = OPENSSL_hexchar2int(static_cast<unsigned char>(digits[1]));
    if (high < 0 || low < 0) return std::nullopt;
    bytes.push_back(static_cast<std::uint8_t>(high << 4 | low));
  }
  return bytes;
}

SecretText encode_private_key(const EVP_PKEY* key) {
  const support::Handle<BIO, BIO_free> output{BIO_new(BIO_s_secmem())};
  support::require(output && PEM_write_bio_PKCS8PrivateKey(output.get(), key, nullptr, nullptr, 0,
                                                           nullptr, nullptr) == 1,
                   "cannot encode the private key");
  char* pem = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(output.get(), &pem));
  return {pem, size};
}

support::Key decode_private_key(std::string_view pem) {
  const support::Handle<BIO, BIO_free> input{
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()))};
  const auto no_password = [](char*, int, int, void*) { return -1; };  // or OpenSSL would prompt
  const support::Handle<PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free> info{
      input ? PEM_read_bio_PKCS8_PRIV_KEY_INFO(input.get(), nullptr, no_password, nullptr)
            : nullptr};
  support::Key key{info ? EVP_PKCS82PKEY(info.get()) : nullptr};
  ERR_clear_error();
  if (!key) {
    throw std::runtime_error{"the private key is damaged, or of a type that gbpd's " +
                             std::string{OpenSSL_version(OPENSSL_VERSION)} + " lacks"};
  }
  return key;
}

}  // namespace gbp::held
