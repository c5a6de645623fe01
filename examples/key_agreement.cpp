// Two parties agree on a secret with X25519: on the card if there is one, and else on the CPU.

#include <gbp/any_backend.hpp>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <gbp/ops/x25519.hpp>
#include <iostream>

#ifdef WITH_CUDA
#include <gbp/cuda.hpp>
#endif

int main() try {
  gbp::Host host;
#ifdef WITH_CUDA
  gbp::Cuda gpu;
  gbp::AnyBackend backend{&gpu, &host};
#else
  gbp::AnyBackend backend{&host};
#endif
  gbp::Dispatcher<gbp::x25519::Keygen, decltype(backend)> keygen{backend, {.stock = 16}};
  gbp::Dispatcher<gbp::x25519::Derive, decltype(backend)> derive{backend};

  // Each call gives a Result. Test it, or let * and -> throw gbp::Error.
  const auto alice = keygen.call();
  const auto bob = keygen.call();
  const auto hers = derive.call({alice->private_key, bob->public_key});
  const auto his = derive.call({bob->private_key, alice->public_key});

  std::cout << (*hers == *his ? "The secrets match.\n" : "The secrets differ.\n");
  return *hers == *his ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
