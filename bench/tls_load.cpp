// Keeps a TLS server on the loopback address busy with handshakes, for servers.py.
//
// Each connection makes a TLS 1.3 handshake, checks its signature, and sends one request, whose
// answer shows that the server has finished too. The next one starts at once. The count, and the
// times from connecting to the answer, are printed as JSON. Any failure ends the run.
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <atomic>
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
using namespace std::string_view_literals;
using Clock = std::chrono::steady_clock;
using Latencies = std::vector<Clock::duration>;

constexpr std::chrono::seconds patience{20};

// What a client says to a kind of server, and how the answer begins.
struct Protocol {
  std::string_view before_tls;  // the server agrees to this with one byte
  std::string_view request;
  std::string_view answer;
  std::string_view farewell;
};

constexpr Protocol http{
    .request = "GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",
    .answer = "HTTP/1.1 200"};
// SSLRequest, StartupMessage for the user postgres, AuthenticationOk and Terminate.
constexpr Protocol postgres{"\0\0\0\x08\x04\xd2\x16\x2f"sv,
                            "\0\0\0\x17\0\x03\0\0user\0postgres\0\0"sv, "R\0\0\0\x08\0\0\0\0"sv,
                            "X\0\0\0\x04"sv};

struct Plan {
  std::uint16_t port = 0;
  unsigned threads = 1;
  unsigned connections = 1;
  double seconds = 1;
  std::int64_t most_handshakes = INT64_MAX;
  std::string group = "X25519";
  bool resumes = false;
  bool is_postgres = false;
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
class Client {
 public:
  explicit Client(const Plan& plan) : plan_{&plan}, protocol_{plan.is_postgres ? postgres : http} {}

  void start(SSL_CTX* context, const Poller& poller) {
    began_ = Clock::now();
    tls_.reset(SSL_new(context));
    require(tls_ != nullptr, "cannot make a client");
    BIO* const end = connect_to(plan_->port).release();
    SSL_set_bio(tls_.get(), end, end);
    SSL_set_connect_state(tls_.get());
    if (session_) SSL_set_session(tls_.get(), session_.get());
    poller.watch(SSL_get_fd(tls_.get()), this);
    if (protocol_.before_tls.empty()) {
      ask();
      return;
    }
    stage_ = Stage::awaits_agreement;
    require(BIO_write(end, protocol_.before_tls.data(),
                      static_cast<int>(protocol_.before_tls.size())) > 0,
            "cannot ask for TLS");
  }

  // Goes as far as it can without waiting, and says whether the answer has come.
  bool advance() {
    std::array<char, 1024> answer{};
    if (stage_ == Stage::awaits_agreement) {
      require(BIO_read(SSL_get_rbio(tls_.get()), answer.data(), 1) == 1 && answer[0] == 'S',
              "the server refused TLS");
    }
    if (stage_ != Stage::awaits_answer) {
      ask();
      return false;
    }
    std::size_t size = 0;
    if (!succeeded(SSL_read_ex(tls_.get(), answer.data(), answer.size(), &size))) return false;
    require(std::string_view{answer.data(), size}.starts_with(protocol_.answer),
            "the server refused the request");
    return true;
  }

  Clock::duration finish() {
    const auto taken = Clock::now() - began_;
    require(!session_ || SSL_session_reused(tls_.get()) == 1, "the server did not resume");
    if (!protocol_.farewell.empty()) write(protocol_.farewell);
    if (plan_->resumes) {
      session_.reset(SSL_get1_session(tls_.get()));
      SSL_set_shutdown(tls_.get(), SSL_SENT_SHUTDOWN);  // or freeing it would spoil the session
    }
    tls_.reset();
    return taken;
  }

 private:
  enum class Stage : std::uint8_t { awaits_agreement, in_handshake, awaits_answer };

  // Writing makes the handshake first.
  void ask() { stage_ = write(protocol_.request) ? Stage::awaits_answer : Stage::in_handshake; }

  bool write(std::string_view text) {
    std::size_t size = 0;
    return succeeded(SSL_write_ex(tls_.get(), text.data(), text.size(), &size));
  }

  [[nodiscard]] bool succeeded(int result) const {
    const int error = SSL_get_error(tls_.get(), result);
    require(error == SSL_ERROR_NONE || error == SSL_ERROR_WANT_READ, "a connection failed");
    return error == SSL_ERROR_NONE;
  }

  const Plan* plan_;
  Protocol protocol_;
  Handle<SSL, SSL_free> tls_;
  gbp::support::Session session_;
  Clock::time_point began_;
  Stage stage_ = Stage::in_handshake;
};

// `left` counts the connections that all threads together may still start.
Latencies connect_until(Clock::time_point end, const Plan& plan, std::atomic<std::int64_t>& left) {
  const gbp::support::Library library;  // threads that share one contend for its locks
  const auto context = gbp::support::client_context(library, plan.group.c_str());
  const Poller poller;
  std::vector<Client> clients;
  clients.reserve(plan.connections);
  while (clients.size() < plan.connections) clients.emplace_back(plan).start(context.get(), poller);

  Latencies latencies;
  for (std::size_t open = clients.size(); open != 0;) {
    require(Clock::now() < end + patience, "the server does not answer");
    poller.dispatch<Client>(100, [&](Client& client) {
      if (!client.advance()) return;
      latencies.push_back(client.finish());
      if (Clock::now() < end && left-- > 0) {
        client.start(context.get(), poller);
      } else {
        --open;
      }
    });
  }
  return latencies;
}

void run(const Plan& plan) {
  const auto began = Clock::now();
  const auto end = began + std::chrono::duration_cast<Clock::duration>(
                               std::chrono::duration<double>{plan.seconds});
  std::atomic<std::int64_t> left =
      plan.most_handshakes - std::int64_t{plan.threads} * plan.connections;
  std::vector<std::future<Latencies>> threads(plan.threads);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] { return connect_until(end, plan, left); });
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

}  // namespace

int main(int argc, char** argv) try {
  Plan plan;
  CLI::App app{"Keeps a TLS server on the loopback address busy with handshakes"};
  app.add_option("port", plan.port)->required();
  app.add_option("--threads", plan.threads)->check(CLI::Range(1, 1024));
  app.add_option("--connections", plan.connections, "at once, for each thread")
      ->check(CLI::Range(1, 10000));
  app.add_option("--seconds", plan.seconds)->check(CLI::Range(0.0, 600.0));
  app.add_option("--handshakes", plan.most_handshakes, "stop sooner, after so many")
      ->check(CLI::PositiveNumber);
  app.add_option("--group", plan.group);
  app.add_flag("--resume", plan.resumes, "resume the previous connection's session");
  app.add_flag("--postgres", plan.is_postgres, "log in to PostgreSQL, and not GET /health");
  CLI11_PARSE(app, argc, argv);
  require(std::signal(SIGPIPE, SIG_IGN) != SIG_ERR, "cannot ignore SIGPIPE");
  run(plan);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "gbp_tls_load: " << error.what() << '\n';
  return 1;
}
