// TLS 1.3 connections in memory, with AES-128-GCM, and an event loop for their servers.
#pragma once

#include <openssl/ssl.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "support/library.hpp"

namespace gbp::support {

using TlsContext = Handle<SSL_CTX, SSL_CTX_free>;
using Session = Handle<SSL_SESSION, SSL_SESSION_free>;

// How a server waits for gbp.
enum class Waking : std::uint8_t { never_pauses, callback, descriptor };

// A server with a self-signed certificate for the key, which `reference` makes. It issues no
// tickets.
TlsContext server_context(const Library& library, const Library& reference, const Key& key,
                          const char* groups);
// A client that trusts any certificate, but checks the handshake's signature.
TlsContext client_context(const Library& library, const char* groups);

// A client and a server, joined by a pair of memory buffers. Each side's objects are made by its
// first step, so that their cost counts towards that side. Failures are std::runtime_error.
class Connection {
 public:
  enum class Progress : std::uint8_t { needs_peer, paused, done };

  Connection(SSL_CTX* client_context, SSL_CTX* server_context, Waking waking) noexcept
      : client_context_{client_context}, server_context_{server_context}, waking_{waking} {}

  // Set these before the first step.
  SSL_SESSION* resumes = nullptr;
  std::size_t buffer_size = 8192;

  // The client goes first.
  Progress step_client();
  Progress step_server();

  [[nodiscard]] Waking waking() const noexcept { return waking_; }
  // A paused server is woken through one of these two, according to waking().
  [[nodiscard]] bool take_wake_up() noexcept { return woken_.load() && woken_.exchange(false); }
  [[nodiscard]] int descriptor() const;

  // Whether that many bytes get from the server to the client. They must fit the buffer.
  [[nodiscard]] bool transfer(std::size_t size);

  [[nodiscard]] SSL* client() const noexcept { return client_.get(); }
  void close_server() noexcept { server_.reset(); }

 private:
  SSL_CTX* client_context_;
  SSL_CTX* server_context_;
  Waking waking_;
  std::atomic<bool> woken_{false};
  Handle<BIO, BIO_free> servers_end_;
  Handle<SSL, SSL_free> client_;
  Handle<SSL, SSL_free> server_;
};

// Steps every server until it needs its peer or is done, with up to `at_once` of them paused.
void serve(std::span<Connection* const> connections, std::size_t at_once = 64);

// Runs the handshakes to their end, with the two sides taking turns.
void shake_hands(std::span<Connection* const> connections, std::size_t at_once = 64);

}  // namespace gbp::support
