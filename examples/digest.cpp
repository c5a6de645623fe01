// Prints a message's SHA-256, and its HMAC under a key.

#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <gbp/ops/hmac.hpp>
#include <gbp/ops/sha.hpp>
#include <iomanip>
#include <iostream>

int main() try {
  constexpr auto sha256 = gbp::sha::Hash::sha256;
  gbp::Host backend;  // or gbp::Cuda, here and below
  gbp::Dispatcher<gbp::sha::Compute<sha256>, gbp::Host> hash{backend};
  gbp::Dispatcher<gbp::hmac::Compute<sha256>, gbp::Host> hmac{backend};

  const auto digest = hash.call({"abc"});
  const auto tag = hmac.call({"key", "abc"});

  std::cout << std::hex << std::setfill('0');
  for (const auto& result : {gbp::BytesView{digest->bytes()}, gbp::BytesView{tag->bytes()}}) {
    for (const unsigned byte : result) std::cout << std::setw(2) << byte;
    std::cout << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
