#include "metrics_server.hpp"

#include <fcntl.h>

#include <utility>  // Asio 1.18 needs this, but does not include it

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <charconv>
#include <chrono>
#include <deque>
#include <optional>
#include <stdexcept>

#include "gbp/detail/os/thread.hpp"

namespace gbp {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;

constexpr std::size_t most_connections = 64;

std::optional<tcp::endpoint> endpoint_in(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos) return std::nullopt;
  std::string host = text.substr(0, colon);
  const bool has_brackets = host.starts_with('[') && host.ends_with(']');
  if (has_brackets) host = host.substr(1, host.size() - 2);
  ErrorCode error;
  const auto address = asio::ip::make_address(host, error);
  std::uint16_t port = 0;
  const char* const end = text.data() + text.size();
  const auto read = std::from_chars(&text[colon + 1], end, port);
  if (error || address.is_v6() != has_brackets || read.ptr != end || port == 0) return std::nullopt;
  return tcp::endpoint{address, port};
}

// One request and its answer.
struct Exchange {
  explicit Exchange(tcp::socket accepted) : socket{std::move(accepted)} {}

  tcp::socket socket;
  boost::beast::flat_buffer buffer;
  http::request<http::empty_body> request;
  http::response<http::string_body> response;
};

}  // namespace

class MetricsServer::Listener {
 public:
  Listener(const tcp::endpoint& endpoint, std::function<std::string()> metrics,
           std::function<std::string()> problem)
      : metrics_{std::move(metrics)}, problem_{std::move(problem)}, acceptor_{context_, endpoint} {
    ::fcntl(acceptor_.native_handle(), F_SETFD, FD_CLOEXEC);  // gbpd may run itself again
    accept();
    thread_ = {"gbp-metrics", [this] { context_.run(); }};
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() {
    context_.stop();
    thread_.join();
  }

 private:
  void accept() {
    acceptor_.async_accept([this](ErrorCode error, tcp::socket socket) {
      if (!error) begin(std::make_shared<Exchange>(std::move(socket)));
      // An error means a lack of descriptors or memory, which takes time to pass.
      pause_.expires_after(std::chrono::milliseconds{error ? 100 : 0});
      pause_.async_wait([this](ErrorCode /*cancelled*/) { accept(); });
    });
  }

  // The oldest connection gives way to a new one, so idle ones cannot keep a scraper out.
  void begin(const std::shared_ptr<Exchange>& exchange) {
    ::fcntl(exchange->socket.native_handle(), F_SETFD, FD_CLOEXEC);
    std::erase_if(open_, [](const std::weak_ptr<Exchange>& one) { return one.expired(); });
    open_.push_back(exchange);
    if (open_.size() > most_connections) {
      open_.front().lock()->socket = tcp::socket{context_};
      open_.pop_front();
    }
    http::async_read(exchange->socket, exchange->buffer, exchange->request,
                     [this, exchange](ErrorCode error, std::size_t /*bytes*/) {
                       if (error) return;
                       answer(exchange->request, exchange->response);
                       http::async_write(exchange->socket, exchange->response,
                                         [exchange](ErrorCode /*error*/, std::size_t /*bytes*/) {});
                     });
  }

  void answer(const http::request<http::empty_body>& request,
              http::response<http::string_body>& response) const {
    const auto path = request.target().substr(0, request.target().find('?'));
    response.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
    if (request.method() != http::verb::get && request.method() != http::verb::head) {
      response.result(http::status::method_not_allowed);
      response.set(http::field::allow, "GET, HEAD");
    } else if (path == "/metrics") {
      response.body() = metrics_();
    } else if (path == "/healthz") {
      const std::string problem = problem_();
      if (!problem.empty()) response.result(http::status::service_unavailable);
      response.body() = (problem.empty() ? "ok" : problem) + "\n";
    } else {
      response.result(http::status::not_found);
      response.body() = "There are only /metrics and /healthz.\n";
    }
    response.keep_alive(false);
    response.prepare_payload();
    if (request.method() == http::verb::head) response.body().clear();
  }

  const std::function<std::string()> metrics_;
  const std::function<std::string()> problem_;
  asio::io_context context_{1};
  tcp::acceptor acceptor_;
  asio::steady_timer pause_{context_};
  std::deque<std::weak_ptr<Exchange>> open_;  // oldest first
  detail::Thread thread_;
};

std::string problem_with_address(const std::string& text) {
  return endpoint_in(text) ? "" : '"' + text + "\" is not like 127.0.0.1:9100 or [::1]:9100";
}

MetricsServer::MetricsServer(const std::string& address, std::function<std::string()> metrics,
                             std::function<std::string()> problem) {
  const auto endpoint = endpoint_in(address);
  if (!endpoint) throw std::runtime_error{problem_with_address(address)};
  try {
    listener_ = std::make_unique<Listener>(*endpoint, std::move(metrics), std::move(problem));
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error{"cannot listen on " + address + ": " + error.code().message()};
  }
}

MetricsServer::~MetricsServer() = default;

}  // namespace gbp
