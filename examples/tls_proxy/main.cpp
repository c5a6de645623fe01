// Terminates TLS in front of a plain HTTP server. It knows only OpenSSL, and its handshakes run in
// asynchronous jobs, which lets a provider batch them:
//   gbp run -- tls_proxy cert.pem key.pem 8443 8080
// tls_stream.hpp and connection.hpp hold all that concerns those jobs.

#include <arpa/inet.h>
#include <sys/signalfd.h>

#include <charconv>
#include <csignal>
#include <iostream>

#include "server.hpp"

namespace proxy {
namespace {

constexpr auto usage = R"(usage: tls_proxy CERTIFICATE KEY LISTEN UPSTREAM [TIMEOUT]
  CERTIFICATE, KEY  PEM files
  LISTEN, UPSTREAM  [IPV4:]PORT, on 127.0.0.1 by default; port 0 listens on any free one
  TIMEOUT           seconds that a handshake, or a silence after it, may last; 60 by default
)";

std::uint16_t parse_number(const std::string& what, const std::string& text, int least) {
  std::uint16_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error == std::errc{} && stop == end && number >= least) return number;
  throw std::runtime_error{what + " '" + text + "' is not a number from " + std::to_string(least) +
                           " to 65535"};
}

sockaddr_in parse_address(const std::string& text, int least_port) {
  const auto colon = text.rfind(':');
  const bool has_host = colon != std::string::npos;
  const std::string host = has_host ? text.substr(0, colon) : "127.0.0.1";
  const std::string port = has_host ? text.substr(colon + 1) : text;
  sockaddr_in address{AF_INET, htons(parse_number("port", port, least_port)), {}, {}};
  if (::inet_pton(AF_INET, host.c_str(), &address.sin_addr) == 1) return address;
  throw std::runtime_error{"'" + host + "' is not an IPv4 address"};
}

auto make_context(const std::string& certificate, const std::string& key) {
  const auto require = [](bool done, const std::string& what) {
    if (!done) throw std::runtime_error{"cannot " + what + ": " + openssl_error()};
  };
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context{SSL_CTX_new(TLS_server_method()),
                                                            SSL_CTX_free};
  require(context != nullptr, "set up OpenSSL");
  require(SSL_CTX_use_certificate_chain_file(context.get(), certificate.c_str()) == 1,
          "use the certificate " + certificate);
  require(SSL_CTX_use_PrivateKey_file(context.get(), key.c_str(), SSL_FILETYPE_PEM) == 1 &&
              SSL_CTX_check_private_key(context.get()) == 1,
          "use the key " + key);
  // An HTTP request shows where it ends, so one that is cut short cannot pass for a whole one.
  SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
  return context;
}

// Comes before OpenSSL, so that the threads of a provider inherit the mask.
Descriptor take_signals() {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGINT);
  ::sigaddset(&signals, SIGTERM);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Descriptor{check(::signalfd(-1, &signals, SFD_CLOEXEC), "signalfd")};
}

}  // namespace
}  // namespace proxy

int main(int argc, char** argv) try {
  using namespace proxy;
  if (argc != 5 && argc != 6) {
    std::cerr << usage;
    return 2;
  }
  const sockaddr_in address = parse_address(argv[3], 0);
  const sockaddr_in upstream = parse_address(argv[4], 1);
  const std::chrono::seconds timeout{argc == 6 ? parse_number("timeout", argv[5], 1) : 60};

  const Descriptor stop = take_signals();
  const auto context = make_context(argv[1], argv[2]);
  const Descriptor listener = listen_on(address);
  std::cout << "listening on " << to_string(address_of(listener)) << '\n' << std::flush;
  const Settings settings{context.get(), upstream, timeout};
  Server{settings, listener}.run(stop);
} catch (const std::exception& error) {
  std::cerr << "tls_proxy: " << error.what() << '\n';
  return 1;
}
