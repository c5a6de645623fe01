#include "decode.hpp"

#include <fcntl.h>
#include <openssl/store.h>
#include <openssl/ui.h>
#include <openssl/x509.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <system_error>
#include <utility>

#include "errors.hpp"
#include "gbp/detail/os/descriptor.hpp"

namespace gbp::openssl::detail {
namespace {

using Cause = KeyError::Cause;
using support::Handle;

// Gives OpenSSL the password, and notes that it asked.
struct PasswordSource {
  Password password;
  bool was_asked = false;

  static int give(char* to, int room, int /*is_writing*/, void* self) noexcept {
    auto& source = *static_cast<PasswordSource*>(self);
    source.was_asked = true;
    if (!source.password || source.password->size() > static_cast<std::size_t>(room)) return -1;
    std::ranges::copy(*source.password, to);
    return static_cast<int>(source.password->size());
  }
};

// Null unless the object has the wanted part of a key.
support::Key key_in(const OSSL_STORE_INFO* object, Part wanted) {
  const int type = OSSL_STORE_INFO_get_type(object);
  if (type == OSSL_STORE_INFO_PKEY) return support::Key{OSSL_STORE_INFO_get1_PKEY(object)};
  if (wanted == Part::private_key) return nullptr;
  if (type == OSSL_STORE_INFO_PUBKEY) return support::Key{OSSL_STORE_INFO_get1_PUBKEY(object)};
  if (type != OSSL_STORE_INFO_CERT) return nullptr;
  return support::Key{X509_get_pubkey(OSSL_STORE_INFO_get0_CERT(object))};
}

// Says what is wrong with bytes in which OpenSSL has found nothing.
const char* guess_problem(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (text.empty()) return "is empty";
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return "is saved as UTF-16, which OpenSSL cannot read; save it as UTF-8";
  }
  if (has("BEGIN OPENSSH PRIVATE KEY") || text.starts_with("ssh-")) {
    return "is in OpenSSH's own format, which OpenSSL cannot read";
  }
  if (has("-----BEGIN") && has("\\n")) return "has \\n in place of its line breaks";
  if (has("-----BEGIN") && !has("-----END")) return "is cut short: it has no END line";
  if (!has("KEY-----") && has("REQUEST-----")) return "is a certificate request, and not a key";
  if (!has("KEY-----") && has("PARAMETERS-----")) return "holds only parameters, and no key";
  if (has("-----BEGIN")) {
    return "holds no key that this OpenSSL can read: it is damaged, indented, on one line, or of "
           "another type";
  }
  return "holds no key in PEM, DER or another form that OpenSSL reads";
}

// Whether the PEM text that has been read holds, before its last object, another of the wanted
// kind. That one is then damaged or locked, and the last, such as an issuer's key, is no substitute
// for it.
bool has_skipped_one(std::string_view read, Part wanted) {
  const std::size_t last = read.rfind("-----BEGIN ", read.rfind("-----END "));
  if (last == std::string_view::npos) return false;
  const auto has = [before = read.substr(0, last)](std::string_view label) {
    return before.find(label) != std::string_view::npos;
  };
  return wanted == Part::private_key ? has("PRIVATE KEY-----")
                                     : has("PUBLIC KEY-----") || has("CERTIFICATE-----");
}

// The store does not know an RSA public key in PKCS #1's DER, though `openssl pkey` does.
support::Key bare_rsa_public_key(BytesView bytes) {
  const unsigned char* start = bytes.data();
  return support::Key{
      d2i_PublicKey(EVP_PKEY_RSA, nullptr, &start, static_cast<long>(bytes.size()))};
}

// Null unless the bytes are a key reference.
support::Key public_key_of_reference(BytesView bytes, const std::string& source) {
  const auto reference = decode_reference(bytes, source);
  try {
    return reference ? reference->decode_public_key() : nullptr;
  } catch (const std::runtime_error& error) {
    throw KeyError{Cause::no_key, source + ": " + error.what()};
  }
}

// Throws the likeliest reason why the text has given no key.
[[noreturn]] void refuse(const std::string& source, std::string_view text,
                         const PasswordSource& passwords, bool has_public_part) {
  if (passwords.was_asked && !passwords.password)
    throw KeyError{Cause::needs_password, source + " is encrypted, and needs a password"};
  if (has_public_part && text.find("PRIVATE KEY-----") == std::string_view::npos) {
    throw KeyError{Cause::not_private,
                   source + " holds a certificate or a public key, but no private key"};
  }
  if (passwords.was_asked) {
    throw KeyError{
        Cause::wrong_password,
        source + " cannot be decrypted: the password is wrong, or this OpenSSL lacks its cipher"};
  }
  throw KeyError{Cause::no_key, source + " " + guess_problem(text)};
}

}  // namespace

SecretFile::SecretFile(const std::filesystem::path& file) {
  const gbp::detail::Descriptor opened{::open(file.c_str(), O_RDONLY | O_CLOEXEC)};
  for (ssize_t count = opened ? 1 : -1; count != 0 && size_ <= longest_key_file;) {
    if (count < 0 && (!opened || errno != EINTR)) {
      const std::string reason = std::generic_category().message(errno);
      wipe();
      throw KeyError{Cause::unreadable, "cannot read " + file.string() + ": " + reason};
    }
    count = ::read(opened.get(), pages_.data() + size_, longest_key_file + 1 - size_);
    size_ += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
}

std::optional<held::Reference> decode_reference(BytesView bytes, const std::string& source) try {
  return bytes.size() <= longest_key_file ? held::Reference::from_file(bytes) : std::nullopt;
} catch (const std::runtime_error& error) {
  throw KeyError{Cause::no_key, source + ": " + error.what()};
}

// This reads as `openssl pkey` does: through a store, which gives a file's objects one by one.
support::Key decode(BytesView bytes, Password password, Part wanted, const std::string& source) {
  const auto fail = [&](Cause cause, const char* problem) {
    return KeyError{cause, source + " " + problem};
  };
  if (bytes.size() > longest_key_file) throw fail(Cause::too_large, "is over the limit of 1 MiB");
  const std::string_view text{reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  if (text.empty()) throw fail(Cause::no_key, guess_problem(text));

  const PrivateErrors errors;
  if (support::Key key = public_key_of_reference(bytes, source)) return key;
  PasswordSource passwords{password};
  const Handle<BIO, BIO_free> input{BIO_new_mem_buf(text.data(), static_cast<int>(text.size()))};
  const Handle<UI_METHOD, UI_destroy_method> asking{
      UI_UTIL_wrap_read_pem_callback(&PasswordSource::give, 0)};
  if (!input || !asking) throw std::bad_alloc{};
  const Handle<OSSL_STORE_CTX, OSSL_STORE_close> store{OSSL_STORE_attach(
      input.get(), "file", nullptr, nullptr, asking.get(), &passwords, nullptr, nullptr, nullptr)};
  if (!store)
    throw fail(Cause::unreadable,
               "cannot be read, as OpenSSL's configuration has no store for files");

  bool has_public_part = false;
  for (auto left = text.size(); OSSL_STORE_eof(store.get()) == 0 || left == 0;) {
    const Handle<OSSL_STORE_INFO, OSSL_STORE_INFO_free> object{OSSL_STORE_load(store.get())};
    const std::size_t before = std::exchange(left, BIO_ctrl_pending(input.get()));
    if (!object && left == before) break;  // the store would try the same bytes for ever
    if (!object) continue;
    if (support::Key key = key_in(object.get(), wanted)) {
      if (!has_skipped_one(text.substr(0, text.size() - left), wanted)) return key;
      if (passwords.was_asked && wanted == Part::private_key) break;
      throw fail(Cause::no_key, "has a damaged key or certificate before one that can be read");
    }
    has_public_part = has_public_part || key_in(object.get(), Part::public_key);
  }

  support::Key bare = wanted == Part::public_key ? bare_rsa_public_key(bytes) : nullptr;
  if (bare) return bare;
  refuse(source, text, passwords, has_public_part);
}

}  // namespace gbp::openssl::detail
