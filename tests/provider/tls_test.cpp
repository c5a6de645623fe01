// Handshakes in memory, between a stock client and a server that prefers gbp.

#include <openssl/ssl.h>
#include <openssl/x509.h>

#include <array>
#include <atomic>
#include <string>

#include "fixture.hpp"

namespace gbp::test {
namespace {

using Context = support::Handle<SSL_CTX, SSL_CTX_free>;
using Connection = support::Handle<SSL, SSL_free>;

Context server_context(const Library& library) {
  Context context{SSL_CTX_new_ex(library.get(), nullptr, TLS_server_method())};
  const support::Key key{EVP_PKEY_Q_keygen(library.get(), nullptr, "EC", "P-256")};
  const support::Handle<X509, X509_free> certificate{X509_new_ex(library.get(), nullptr)};
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
  X509_set_pubkey(certificate.get(), key.get());
  REQUIRE(X509_sign(certificate.get(), key.get(), EVP_sha256()) > 0);
  REQUIRE(SSL_CTX_use_cert_and_key(context.get(), certificate.get(), key.get(), nullptr, 1) == 1);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ASYNC);
  return context;
}

struct Handshake {
  std::string group;
  int pauses = 0;
};

Handshake shake_hands(const Library& client_library, const Library& server_library,
                      const char* groups, int version, bool by_callback) {
  const Context client_context{SSL_CTX_new_ex(client_library.get(), nullptr, TLS_client_method())};
  std::atomic<bool> woken{false};
  const Connection client{SSL_new(client_context.get())};
  const Connection server{SSL_new(server_context(server_library).get())};
  SSL_set_max_proto_version(client.get(), version);
  if (groups != nullptr) REQUIRE(SSL_set1_groups_list(client.get(), groups) == 1);
  if (by_callback) {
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
    if (by_callback) return eventually([&] { return woken.exchange(false); });
    int descriptor = -1;
    std::size_t count = 0;
    SSL_get_all_async_fds(server.get(), &descriptor, &count);
    return readable(descriptor, 60000);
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
  return seen;
}

TEST_CASE_FIXTURE(WithProvider, "TLS 1.2 and 1.3 servers pause, by descriptor and by callback") {
  for (const int version : {TLS1_2_VERSION, TLS1_3_VERSION}) {
    for (const bool by_callback : {false, true}) {
      const Library library =
          load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}, {"GBP_PRECOMPUTE", "no"}});
      const Handshake seen = shake_hands(stock, library, "X25519:P-256", version, by_callback);
      CHECK(seen.group == "x25519");
      CHECK(seen.pauses == 2);
      CHECK(keygens(library) == Counts{.backend = 1});
      CHECK(derives(library) == Counts{.backend = 1});
    }
  }
}

TEST_CASE_FIXTURE(WithProvider, "gbp changes no choice of group, on either side") {
  const Library library = load({{"GBP_OFFLOAD", "always"}});
  for (const char* groups :
       {static_cast<const char*>(nullptr), "P-256", "P-384:X25519", "X25519"}) {
    const std::string expected = shake_hands(stock, stock, groups, TLS1_3_VERSION, false).group;
    CHECK(shake_hands(stock, library, groups, TLS1_3_VERSION, false).group == expected);
    CHECK(shake_hands(library, stock, groups, TLS1_3_VERSION, false).group == expected);
  }
  CHECK(derives(library).backend >= 2);
}

}  // namespace
}  // namespace gbp::test
