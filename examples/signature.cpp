// Signs a message with Ed25519 and verifies it. The host back end stands in for gbp::Cuda.

#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <gbp/ops/ed25519.hpp>
#include <iostream>
#include <string>

int main() try {
  gbp::Host backend;
  gbp::Dispatcher<gbp::ed25519::Sign, gbp::Host> sign{backend};
  gbp::Dispatcher<gbp::ed25519::Verify, gbp::Host> verify{backend};
  gbp::Dispatcher<gbp::ed25519::Keygen, gbp::Host> keygen{backend, {.stock = 0}};

  // Prepare a key once, and use it for any number of requests.
  const auto key = *gbp::ed25519::SigningKey::prepare(keygen.call()->private_key);
  std::string message = "hello";
  const auto signature = sign.call({key, message});

  const gbp::Status genuine = verify.call({key.public_key(), *signature, message}).status();
  message.front() = 'j';
  const gbp::Status altered = verify.call({key.public_key(), *signature, message}).status();

  std::cout << "Genuine: " << describe(genuine) << "\nAltered: " << describe(altered) << '\n';
  return genuine == gbp::Status::ok && altered == gbp::Status::bad_signature ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
