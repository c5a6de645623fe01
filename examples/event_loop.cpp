// A single-threaded server's view: submit without waiting, and collect results when one descriptor,
// polled beside the sockets, becomes readable.

#include <poll.h>

#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <gbp/ops/x25519.hpp>
#include <iostream>

int main() try {
  constexpr int clients = 100;
  int ended = 0;  // no lock: every callback runs on this thread
  int served = 0;

  gbp::Host backend;
  gbp::Dispatcher<gbp::x25519::Keygen, gbp::Host> keygen{backend, {.stock = 64}};
  gbp::Dispatcher<gbp::x25519::Derive, gbp::Host> derive{backend};
  gbp::CompletionQueue completions;

  const gbp::x25519::PublicKey client_share = keygen.call()->public_key;
  const auto on_secret = [&](const gbp::Result<gbp::x25519::SharedSecret>& secret) {
    ++ended;
    if (secret) ++served;
  };
  const auto on_key = [&](const gbp::Result<gbp::x25519::KeyPair>& key) {
    // A refused request never calls back.
    if (!key || !derive.submit({key->private_key, client_share}, completions, on_secret)) ++ended;
  };
  for (int i = 0; i < clients; ++i) {
    if (!keygen.submit({}, completions, on_key)) ++ended;
  }

  while (ended < clients) {
    pollfd wanted{completions.fd(), POLLIN, 0};
    ::poll(&wanted, 1, -1);
    completions.drain();
  }
  std::cout << served << " of " << clients << " clients served.\n";
  return served == clients ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
