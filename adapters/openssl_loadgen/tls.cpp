#include "support/tls.hpp"

#include <openssl/x509.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>
#include <vector>

#include "support/poller.hpp"

namespace gbp::support {
namespace {

using Progress = Connection::Progress;

// A context for TLS 1.3 alone, whatever the system's configuration says of versions, suites and
// groups.
TlsContext tls13_context(const Library& library, const char* groups) {
  TlsContext context{SSL_CTX_new_ex(library.get(), nullptr, TLS_method())};
  require(context && SSL_CTX_set_min_proto_version(context.get(), TLS1_3_VERSION) == 1 &&
              SSL_CTX_set_max_proto_version(context.get(), TLS1_3_VERSION) == 1 &&
              SSL_CTX_set_ciphersuites(context.get(), "TLS_AES_128_GCM_SHA256") == 1 &&
              SSL_CTX_set1_groups_list(context.get(), groups) == 1,
          "cannot set up TLS");
  SSL_CTX_clear_options(context.get(), SSL_OP_NO_TLSv1_3);
  return context;
}

Progress step(SSL* side, const char* failure) {
  const int error = SSL_get_error(side, SSL_do_handshake(side));
  if (error == SSL_ERROR_NONE) return Progress::done;
  if (error == SSL_ERROR_WANT_ASYNC) return Progress::paused;
  if (error != SSL_ERROR_WANT_READ) require(false, failure);
  return Progress::needs_peer;
}

// The paused servers of one thread.
class Paused {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return by_callback_.size() + by_descriptor_; }

  void start(Connection& connection) {
    if (connection.step_server() != Progress::paused) return;
    if (connection.waking() == Waking::callback) {
      by_callback_.push_back(&connection);
      return;
    }
    if (!poller_) poller_.emplace();
    poller_->watch(connection.descriptor(), &connection);
    ++by_descriptor_;
  }

  void resume_woken(bool wait) {
    const auto ended = std::erase_if(by_callback_, [](Connection* connection) {
      return connection->take_wake_up() && connection->step_server() != Progress::paused;
    });
    if (wait && ended == 0 && by_descriptor_ == 0) {
      std::this_thread::sleep_for(std::chrono::microseconds{50});
    }
    if (!poller_ || by_descriptor_ == 0) return;
    poller_->dispatch<Connection>(wait ? 1 : 0, [&](Connection& connection) {
      if (connection.step_server() != Progress::paused) --by_descriptor_;
    });
  }

 private:
  std::vector<Connection*> by_callback_;
  std::size_t by_descriptor_ = 0;
  std::optional<Poller> poller_;  // a process with no spare descriptor never needs it
};

}  // namespace

TlsContext server_context(const Library& library, const Library& reference, const Key& key,
                          const char* groups) {
  TlsContext context = tls13_context(library, groups);
  const Handle<X509, X509_free> certificate{X509_new_ex(reference.get(), nullptr)};
  require(
      certificate && X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0) != nullptr &&
          X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 86400) != nullptr &&
          X509_set_pubkey(certificate.get(), key.get()) == 1 &&
          X509_sign(certificate.get(), key.get(), nullptr) > 0 &&
          SSL_CTX_use_cert_and_key(context.get(), certificate.get(), key.get(), nullptr, 1) == 1,
      "cannot make a certificate");
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  return context;
}

TlsContext client_context(const Library& library, const char* groups) {
  TlsContext context = tls13_context(library, groups);
  SSL_CTX_set_cert_verify_callback(
      context.get(), [](X509_STORE_CTX*, void*) { return 1; }, nullptr);
  return context;
}

Progress Connection::step_client() {
  if (!client_) {
    client_.reset(SSL_new(client_context_));
    BIO* near = nullptr;
    BIO* far = nullptr;
    require(client_ && BIO_new_bio_pair(&near, buffer_size, &far, buffer_size) == 1,
            "cannot make a client");
    servers_end_.reset(far);
    SSL_set_bio(client(), near, near);
    SSL_set_connect_state(client());
    if (resumes != nullptr) SSL_set_session(client(), resumes);
  }
  return step(client(), "the client's handshake failed");
}

Progress Connection::step_server() {
  if (servers_end_) {
    server_.reset(SSL_new(server_context_));
    if (!server_) require(false, "cannot make a server");
    BIO* const end = servers_end_.release();
    SSL_set_bio(server_.get(), end, end);
    SSL_set_accept_state(server_.get());
    if (waking_ != Waking::never_pauses) SSL_set_mode(server_.get(), SSL_MODE_ASYNC);
    if (waking_ == Waking::callback) {
      SSL_set_async_callback_arg(server_.get(), &woken_);
      SSL_set_async_callback(server_.get(), [](SSL*, void* flag) {
        *static_cast<std::atomic<bool>*>(flag) = true;
        return 1;
      });
    }
  }
  return step(server_.get(), "the server's handshake failed");
}

int Connection::descriptor() const {
  std::size_t count = 0;
  int number = -1;
  SSL_get_all_async_fds(server_.get(), nullptr, &count);
  if (count == 1) SSL_get_all_async_fds(server_.get(), &number, &count);
  return number;
}

bool Connection::transfer(std::size_t size) {
  const std::vector<char> sent(size, 'x');
  std::vector<char> received(size);
  std::size_t count = 0;
  if (SSL_write_ex(server_.get(), sent.data(), size, &count) != 1) return false;
  for (std::size_t done = 0; done < size; done += count) {
    if (SSL_read_ex(client(), &received[done], size - done, &count) != 1) return false;
  }
  return received == sent;
}

void serve(std::span<Connection* const> connections, std::size_t at_once) {
  constexpr std::size_t accepted_together = 4;  // before it polls the paused ones again
  Paused paused;
  while (!connections.empty() || paused.size() != 0) {
    const std::size_t count =
        std::min({connections.size(), at_once - paused.size(), accepted_together});
    for (Connection* connection : connections.first(count)) paused.start(*connection);
    connections = connections.subspan(count);
    if (paused.size() != 0) paused.resume_woken(count == 0);
  }
}

void shake_hands(std::span<Connection* const> connections, std::size_t at_once) {
  for (Connection* connection : connections) connection->step_client();
  serve(connections, at_once);
  for (Connection* connection : connections) {
    require(connection->step_client() == Progress::done, "a handshake took a second round trip");
  }
  serve(connections, at_once);
}

}  // namespace gbp::support
