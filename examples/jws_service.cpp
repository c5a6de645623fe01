// Signs and verifies JSON Web Signatures (RFC 7515) with ES256, ES384, EdDSA and RS256, on Asio.
//
//   jws_service PORT KEY_FILE...
//
// It listens on the loopback address, and answers each line with a line. It lets any local user
// sign, so a real service would first find out who is asking.
//
//   sign ES256 PAYLOAD   gives   HEADER.PAYLOAD.SIGNATURE
//   verify TOKEN         gives   valid

#define ASIO_HAS_CO_AWAIT  // Asio 1.22 does not notice that Clang has coroutines

#include <openssl/evp.h>

#include <algorithm>
#include <asio.hpp>
#include <asio/experimental/as_tuple.hpp>
#include <chrono>
#include <gbp/asio.hpp>
#include <gbp/openssl.hpp>
#include <iostream>
#include <map>
#include <string>
#include <utility>

namespace {

using asio::use_awaitable;
using asio::ip::tcp;

std::string to_base64url(gbp::BytesView bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), bytes.data(),
                  static_cast<int>(bytes.size()));
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

// Empty unless the text is exactly what to_base64url() gives for some bytes.
std::string from_base64url(const std::string& text) {
  std::string padded = text + std::string(-text.size() % 4, '=');
  std::ranges::replace(padded, '-', '+');
  std::ranges::replace(padded, '_', '/');
  std::string bytes(padded.size(), '\0');
  EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()), gbp::BytesView{padded}.data(),
                  static_cast<int>(padded.size()));
  bytes.resize(text.size() * 3 / 4);
  return to_base64url(bytes) == text ? bytes : "";
}

std::pair<std::string, std::string> split_at(const std::string& text, std::size_t place) {
  return {text.substr(0, place), place == std::string::npos ? "" : text.substr(place + 1)};
}

class Service {
 public:
  [[nodiscard]] std::string_view backend() const { return backend_.description(); }

  void add_key(const std::string& file) {
    const auto key = gbp::openssl::PrivateKey::from_file(file);
    const std::map<std::string_view, std::string> algorithms{
        {"P-256", "ES256"},    {"P-384", "ES384"},    {"ED25519", "EdDSA"},
        {"RSA-2048", "RS256"}, {"RSA-3072", "RS256"}, {"RSA-4096", "RS256"}};
    const auto found = algorithms.find(key.type());
    if (found == algorithms.end())
      throw std::runtime_error{file + ": no algorithm here uses " + std::string{key.type()}};
    if (!keys_.try_emplace(header_for(found->second), key, key.public_key()).second) {
      throw std::runtime_error{file + ": there is a key for " + found->second + " already"};
    }
  }

  asio::awaitable<void> listen(tcp::acceptor acceptor) {
    for (;;) {
      auto [error, client] =
          co_await acceptor.async_accept(asio::experimental::as_tuple(use_awaitable));
      if (!error) asio::co_spawn(acceptor.get_executor(), serve(std::move(client)), asio::detached);
      if (error) {  // such as a lack of descriptors, which trying again at once would not mend
        asio::steady_timer pause{acceptor.get_executor(), std::chrono::milliseconds{100}};
        co_await pause.async_wait(use_awaitable);
      }
    }
  }

 private:
  static constexpr std::size_t longest_line = 65536;
  // Each key's usual hash is the one that its algorithm names.
  static constexpr gbp::openssl::Parameters jws{.encoding = gbp::openssl::Encoding::raw};

  static std::string header_for(const std::string& algorithm) {
    return to_base64url(R"({"alg":")" + algorithm + R"("})");
  }

  // Ends with an exception when the client hangs up, or sends too long a line.
  asio::awaitable<void> serve(tcp::socket client) {
    for (std::string received;;) {
      const std::size_t size = co_await asio::async_read_until(
          client, asio::dynamic_buffer(received, longest_line), '\n', use_awaitable);
      std::string line = received.substr(0, size - 1);
      received.erase(0, size);
      if (line.ends_with('\r')) line.pop_back();
      auto [command, rest] = split_at(line, line.find(' '));
      std::string answer = "error: the commands are sign and verify";
      if (command == "sign") answer = co_await sign(rest);
      if (command == "verify") answer = co_await verify(rest);
      answer += '\n';
      co_await asio::async_write(client, asio::buffer(answer), use_awaitable);
    }
  }

  asio::awaitable<std::string> sign(std::string arguments) {
    const auto [algorithm, payload] = split_at(arguments, arguments.find(' '));
    const auto found = keys_.find(header_for(algorithm));
    if (found == keys_.end()) co_return "error: there is no key for that algorithm";
    if (payload.size() > longest_line / 2) co_return "error: the payload is over 32 KiB";
    const std::string input = found->first + '.' + to_base64url(payload);

    const auto& key = found->second.first;
    const auto signature = co_await gbp::async_call(signer_, {key, input, jws}, use_awaitable);
    if (!signature) co_return "error: " + std::string{describe(signature.status())};
    co_return input + '.' + to_base64url(*signature);
  }

  // Only a header that this service writes is accepted, so a token cannot choose its own algorithm.
  asio::awaitable<std::string> verify(std::string token) {
    const auto found = keys_.find(token.substr(0, token.find('.')));
    if (found == keys_.end() || std::ranges::count(token, '.') != 2)
      co_return "error: that is no token of this service";
    const auto [input, signature] = split_at(token, token.rfind('.'));

    const gbp::openssl::Claim claim{found->second.second, from_base64url(signature), input, jws};
    const auto verified = co_await gbp::async_call(verifier_, claim, use_awaitable);
    co_return verified ? "valid" : "error: " + std::string{describe(verified.status())};
  }

  gbp::openssl::AutoBackend backend_;
  gbp::openssl::Signer signer_{backend_};
  gbp::openssl::Verifier verifier_{backend_};
  std::map<std::string, std::pair<gbp::openssl::PrivateKey, gbp::openssl::PublicKey>>
      keys_;  // by header
};

}  // namespace

int main(int argc, char** argv) try {
  const std::string port = argc > 2 ? argv[1] : "";
  if (port.empty() || port.size() > 5 ||
      port.find_first_not_of("0123456789") != std::string::npos || std::stoi(port) > 65535) {
    throw std::invalid_argument{
        "usage: jws_service PORT KEY_FILE..., where port 0 takes a free one"};
  }
  Service service;
  for (int i = 2; i < argc; ++i) service.add_key(argv[i]);

  asio::io_context io;
  tcp::acceptor acceptor{
      io, {asio::ip::address_v4::loopback(), static_cast<std::uint16_t>(std::stoi(port))}};
  std::cout << "Listening on " << acceptor.local_endpoint() << " with " << service.backend() << '\n'
            << std::flush;
  asio::co_spawn(io, service.listen(std::move(acceptor)), asio::detached);
  io.run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
