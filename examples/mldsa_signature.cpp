// Makes an ML-DSA-44 key, signs a message with it, and verifies the signature.

#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <gbp/ops/mldsa.hpp>
#include <iostream>

int main() try {
  gbp::Host backend;  // or gbp::Cuda, here and below
  gbp::Dispatcher<gbp::mldsa::Keygen<44>, gbp::Host> keygen{backend, {.stock = 0}};
  gbp::Dispatcher<gbp::mldsa::Sign<44>, gbp::Host> sign{backend};
  gbp::Dispatcher<gbp::mldsa::Verify<44>, gbp::Host> verify{backend};

  const auto key = gbp::mldsa::SigningKey<44>::prepare(keygen.call()->private_key);
  const auto signature = sign.call({*key, {"hello", "context"}});
  const auto verdict = verify.call({key->public_key(), *signature, {"hello", "context"}});

  std::cout << "Genuine: " << describe(verdict.status()) << '\n';
  return verdict ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
