#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/epoll.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "socket.hpp"

namespace proxy {

// The first cause in OpenSSL's error queue, or else errno's.
inline std::string openssl_error() {
  const auto error = ERR_peek_error();
  if (error == 0) return std::generic_category().message(errno);
  if (ERR_SYSTEM_ERROR(error)) return std::generic_category().message(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return reason ? reason : "unknown error";
}

// The connection to a client, as a stream for Pipe. A thread's connections share one error queue,
// which SSL_get_error reads, so each call begins by clearing it.
class TlsStream {
 public:
  TlsStream(SSL_CTX* context, Descriptor client)
      : socket{std::move(client)}, ssl_{SSL_new(context), SSL_free} {
    if (!ssl_ || SSL_set_fd(ssl_.get(), socket.get()) != 1) throw Broken{openssl_error()};
    SSL_set_mode(ssl_.get(), SSL_MODE_ASYNC);
  }
  TlsStream(const TlsStream&) = delete;
  TlsStream& operator=(const TlsStream&) = delete;

  // SSL_free would leak a paused job, and the keys that it holds. The event loop waits for jobs
  // without spinning, so only an exception that ends the loop leaves one to finish here.
  ~TlsStream() {
    while (paused()) SSL_accept(ssl_.get());
  }

  // Also returns false when its job pauses. Call it again, on this thread, once one of the job's
  // descriptors is readable. Calling it sooner does no harm.
  bool handshake() {
    ERR_clear_error();
    const int result = SSL_accept(ssl_.get());
    if (paused()) return false;  // SSL_get_error would hide that if the job had queued an error
    if (result != 1) {
      await_or_throw(result);
      return false;
    }
    // Records need no public-key operation, so a job for each would be wasted.
    SSL_clear_mode(ssl_.get(), SSL_MODE_ASYNC);
    return true;
  }

  bool paused() const { return SSL_waiting_for_async(ssl_.get()) == 1; }

  // The provider owns these, and drains them.
  std::vector<int> job_descriptors() const {
    std::size_t count = 0;
    SSL_get_all_async_fds(ssl_.get(), nullptr, &count);
    std::vector<int> descriptors(count);
    SSL_get_all_async_fds(ssl_.get(), descriptors.data(), &count);
    return descriptors;
  }

  std::optional<std::size_t> read(std::span<char> buffer) {
    ERR_clear_error();
    std::size_t count = 0;
    if (SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &count) == 1) return count;
    if (SSL_get_error(ssl_.get(), 0) == SSL_ERROR_ZERO_RETURN) return 0;
    await_or_throw(0);
    return std::nullopt;
  }

  std::optional<std::size_t> write(std::span<const char> bytes) {
    ERR_clear_error();
    std::size_t count = 0;
    if (SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &count) == 1) return count;
    await_or_throw(0);
    return std::nullopt;
  }

  bool end_writing() {
    ERR_clear_error();
    const int result = SSL_shutdown(ssl_.get());
    if (result < 0) await_or_throw(result);
    return result >= 0;
  }

  Descriptor socket;
  std::uint32_t awaited = 0;

 private:
  void await_or_throw(int result) {
    switch (SSL_get_error(ssl_.get(), result)) {
      case SSL_ERROR_WANT_READ: awaited |= EPOLLIN; break;
      case SSL_ERROR_WANT_WRITE: awaited |= EPOLLOUT; break;
      case SSL_ERROR_ZERO_RETURN: throw Broken{"client: hung up"};
      default: throw Broken{"client: " + openssl_error()};
    }
  }

  std::unique_ptr<SSL, decltype(&SSL_free)> ssl_;
};

}  // namespace proxy
