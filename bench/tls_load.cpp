// Keeps a TLS server on the loopback address busy with full handshakes, for servers.py.
//
//   gbp_tls_load PORT THREADS CONNECTIONS_PER_THREAD MILLISECONDS GROUP
//
// Each connection makes a TLS 1.3 handshake with that group, checks its signature, and asks for
// /health, whose answer shows that the server has finished too. The next one starts at once. The
// count, and the times from connecting to the answer, are printed as JSON. Any failure ends the
// run.
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <future>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "support/poller.hpp"
#include "support/tls.hpp"

namespace {

using gbp::support::Handle;
using gbp::support::Poller;
using gbp::support::require;
using Clock = std::chrono::steady_clock;
using Latencies = std::vector<Clock::duration>;

constexpr std::chrono::seconds patience{20};

struct Plan {
  std::uint16_t port;
  std::uint16_t threads;
  std::uint16_t connections;
  std::chrono::milliseconds length;
  const char* group;
};

// On loopback, neither connecting nor these small writes have to wait, so only reads do.
Handle<BIO, BIO_free> connect_to(std::uint16_t port) {
  const int number = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (number < 0) throw std::runtime_error{"cannot make a socket"};
  Handle<BIO, BIO_free> end{BIO_new_socket(number, BIO_CLOSE)};
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const linger reset{1, 0};  // or ports in TIME_WAIT would run out
  const int on = 1;
  require(end && ::setsockopt(number, SOL_SOCKET, SO_LINGER, &reset, sizeof reset) == 0 &&
              ::setsockopt(number, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
              ::connect(number, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
              ::fcntl(number, F_SETFL, O_NONBLOCK) == 0,
          "cannot connect");
  return end;
}

// One connection at a time.
class Visitor {
 public:
  void start(SSL_CTX* context, std::uint16_t port, const Poller& poller) {
    began_ = Clock::now();
    asked_ = false;
    tls_.reset(SSL_new(context));
    require(tls_ != nullptr, "cannot make a client");
    BIO* const end = connect_to(port).release();
    SSL_set_bio(tls_.get(), end, end);
    SSL_set_connect_state(tls_.get());
    poller.watch(SSL_get_fd(tls_.get()), this);
    ask();
  }

  // Goes as far as it can without waiting, and says whether the answer has come.
  bool advance() {
    if (!asked_) {
      ask();
      return false;
    }
    std::array<char, 512> answer{};
    std::size_t size = 0;
    if (!succeeded(SSL_read_ex(tls_.get(), answer.data(), answer.size(), &size))) return false;
    require(std::string_view{answer.data(), size}.starts_with("HTTP/1.1 200"),
            "the server refused the request");
    return true;
  }

  Clock::duration finish() {
    const auto taken = Clock::now() - began_;
    tls_.reset();
    return taken;
  }

 private:
  // Writing makes the handshake first.
  void ask() {
    constexpr std::string_view request =
        "GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
    std::size_t size = 0;
    asked_ = succeeded(SSL_write_ex(tls_.get(), request.data(), request.size(), &size));
  }

  [[nodiscard]] bool succeeded(int result) const {
    const int error = SSL_get_error(tls_.get(), result);
    require(error == SSL_ERROR_NONE || error == SSL_ERROR_WANT_READ, "a connection failed");
    return error == SSL_ERROR_NONE;
  }

  Handle<SSL, SSL_free> tls_;
  Clock::time_point began_;
  bool asked_ = false;
};

Latencies visit_until(Clock::time_point end, const Plan& plan) {
  const gbp::support::Library library;  // threads that share one contend for its locks
  const auto context = gbp::support::client_context(library, plan.group);
  const Poller poller;
  std::vector<Visitor> visitors(plan.connections);
  for (Visitor& visitor : visitors) visitor.start(context.get(), plan.port, poller);

  Latencies latencies;
  for (std::size_t open = visitors.size(); open != 0;) {
    require(Clock::now() < end + patience, "the server does not answer");
    poller.dispatch<Visitor>(100, [&](Visitor& visitor) {
      if (!visitor.advance()) return;
      latencies.push_back(visitor.finish());
      if (Clock::now() < end) {
        visitor.start(context.get(), plan.port, poller);
      } else {
        --open;
      }
    });
  }
  return latencies;
}

void run(const Plan& plan) {
  const auto began = Clock::now();
  std::vector<std::future<Latencies>> threads(plan.threads);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, visit_until, began + plan.length, plan);
  }
  Latencies all;
  for (auto& thread : threads) {
    const Latencies own = thread.get();
    all.insert(all.end(), own.begin(), own.end());
  }
  const std::chrono::duration<double> taken = Clock::now() - began;

  std::ranges::sort(all);
  const auto percentile = [&](std::size_t rank) {
    return std::chrono::duration<double, std::milli>{all[all.size() * rank / 100]}.count();
  };
  std::cout << R"({"handshakes": )" << all.size() << R"(, "seconds": )" << taken.count()
            << R"(, "p50_ms": )" << percentile(50) << R"(, "p99_ms": )" << percentile(99) << "}\n";
}

std::uint16_t positive(std::string_view text) {
  std::uint16_t value = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), value);
  require(error == std::errc{} && rest == text.end() && value != 0,
          "not a number from 1 to 65535: " + std::string{text});
  return value;
}

}  // namespace

int main(int argc, char** argv) try {
  require(argc == 6, "expected PORT THREADS CONNECTIONS_PER_THREAD MILLISECONDS GROUP");
  require(std::signal(SIGPIPE, SIG_IGN) != SIG_ERR, "cannot ignore SIGPIPE");
  run({positive(argv[1]), positive(argv[2]), positive(argv[3]),
       std::chrono::milliseconds{positive(argv[4])}, argv[5]});
  return 0;
} catch (const std::exception& error) {
  std::cerr << "gbp_tls_load: " << error.what() << '\n';
  return 1;
}
