// Two parties agree on a secret with X25519: on the best back end that is present.

#include <gbp/any_backend.hpp>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <gbp/ops/x25519.hpp>
#include <iostream>

#ifdef WITH_CUDA
#include <gbp/cuda.hpp>
#endif

#ifdef WITH_MULTIBUFFER
#include <gbp/multibuffer.hpp>
using Cores = gbp::Multibuffer;
#else
using Cores = gbp::Host;
#endif

int main() try {
  Cores cores;
  gbp::Host host;
#ifdef WITH_CUDA
  gbp::Cuda gpu;
  gbp::AnyBackend backend{&gpu, &cores, &host};
#else
  gbp::AnyBackend backend{&cores, &host};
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
