// Handshakes in memory, whose server runs in asynchronous jobs.
#pragma once

#include <openssl/ssl.h>
#include <openssl/x509.h>

#include <array>
#include <atomic>
#include <string>
#include <vector>

#include "evp.hpp"
#include "support/rsa.hpp"

namespace gbp::test {

using Context = support::Handle<SSL_CTX, SSL_CTX_free>;
using Connection = support::Handle<SSL, SSL_free>;

struct Terms {
  const char* groups = nullptr;
  int version = TLS1_3_VERSION;
  bool by_callback = false;
  bool ed25519 = false;  // the certificates' kind, or else P-256
  bool mutual = false;
  const char* server_groups = nullptr;
  const char* rsa = nullptr;  // the certificates' type of RSA key, if they have one
  const char* schemes = nullptr;
  const char* ciphers = nullptr;
  const char* mldsa = nullptr;  // or their type of ML-DSA key
};

inline support::Key certificate_key(const Library& unmodified, const Terms& terms) {
  if (terms.rsa != nullptr)
    return import_key(unmodified, support::seeded_rsa_numbers(2048), terms.rsa);
  if (terms.mldsa != nullptr) return evp::generate(unmodified, terms.mldsa);
  return terms.ed25519 ? evp::generate(unmodified, "ED25519") : evp::generate_p256(unmodified);
}

// The key comes from OpenSSL, as one from a file does. Any certificate is trusted.
inline Context context_for(const Library& library, const Library& unmodified, const Terms& terms) {
  Context context{SSL_CTX_new_ex(library.get(), nullptr, TLS_method())};
  const support::Key key = certificate_key(unmodified, terms);
  const support::Handle<X509, X509_free> certificate{X509_new_ex(unmodified.get(), nullptr)};
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
  X509_set_pubkey(certificate.get(), key.get());
  REQUIRE(X509_sign(certificate.get(), key.get(), nullptr) > 0);
  REQUIRE(SSL_CTX_use_cert_and_key(context.get(), certificate.get(), key.get(), nullptr, 1) == 1);
  SSL_CTX_set_cert_verify_callback(
      context.get(), [](X509_STORE_CTX*, void*) { return 1; }, nullptr);
  if (terms.mutual)
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  SSL_CTX_set_max_proto_version(context.get(), terms.version);
  if (terms.version < TLS1_2_VERSION) SSL_CTX_set_min_proto_version(context.get(), terms.version);
  if (terms.schemes != nullptr) {
    REQUIRE(SSL_CTX_set1_sigalgs_list(context.get(), terms.schemes) == 1);
  }
  if (terms.ciphers != nullptr) REQUIRE(SSL_CTX_set_cipher_list(context.get(), terms.ciphers) == 1);
  return context;
}

// Waits on a paused connection's descriptor.
inline bool is_woken(SSL* paused) {
  int descriptor = -1;
  std::size_t count = 0;
  SSL_get_all_async_fds(paused, &descriptor, &count);
  return readable(descriptor, 60000);
}

struct Handshake {
  std::string group;
  std::vector<int> offered_groups;
  std::vector<int> offered_schemes;
  int pauses = 0;
};

inline void note_offers(SSL* server, Handshake& seen) {
  seen.offered_groups.resize(static_cast<std::size_t>(SSL_get1_groups(server, nullptr)));
  SSL_get1_groups(server, seen.offered_groups.data());
  unsigned char low = 0;
  unsigned char high = 0;
  for (int i = 0; SSL_get_sigalgs(server, i, nullptr, nullptr, nullptr, &low, &high) > 0; ++i) {
    seen.offered_schemes.push_back(256 * high + low);
  }
}

inline Handshake shake_hands(const Library& client_library, const Library& server_library,
                             const Library& unmodified, const Terms& terms) {
  std::atomic<bool> woken{false};
  const Connection client{SSL_new(context_for(client_library, unmodified, terms).get())};
  const Connection server{SSL_new(context_for(server_library, unmodified, terms).get())};
  SSL_set_mode(server.get(), SSL_MODE_ASYNC);
  if (terms.groups != nullptr) REQUIRE(SSL_set1_groups_list(client.get(), terms.groups) == 1);
  if (terms.server_groups != nullptr) {
    REQUIRE(SSL_set1_groups_list(server.get(), terms.server_groups) == 1);
  }
  if (terms.by_callback) {
    SSL_set_async_callback_arg(server.get(), &woken);
    SSL_set_async_callback(server.get(), [](SSL*, void* flag) {
      *static_cast<std::atomic<bool>*>(flag) = true;
      return 1;
    });
  }
  BIO* near = nullptr;
  BIO* far = nullptr;
  BIO_new_bio_pair(&near, 0, &far, 0);
  SSL_set_bio(client.get(), near, near);
  SSL_set_bio(server.get(), far, far);

  Handshake seen;
  const auto wait_for_wake_up = [&] {
    if (terms.by_callback) return eventually([&] { return woken.exchange(false); });
    return is_woken(server.get());
  };
  bool done = false;
  for (int flight = 0; flight < 10 && !done; ++flight) {
    const int connected = SSL_connect(client.get());
    int accepted = 0;
    while (SSL_get_error(server.get(), accepted = SSL_accept(server.get())) ==
           SSL_ERROR_WANT_ASYNC) {
      REQUIRE(wait_for_wake_up());
      ++seen.pauses;
    }
    done = connected == 1 && accepted == 1;
  }
  REQUIRE(done);

  std::array<char, 6> received{};
  CHECK(SSL_write(server.get(), "hello", 5) == 5);
  CHECK(SSL_read(client.get(), received.data(), 5) == 5);
  CHECK(std::string{received.data()} == "hello");
  seen.group =
      SSL_group_to_name(server.get(), static_cast<int>(SSL_get_negotiated_group(server.get())));
  note_offers(server.get(), seen);
  return seen;
}

}  // namespace gbp::test
