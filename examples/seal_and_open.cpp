// Encrypts and decrypts a message with AES-128-GCM.

#include <array>
#include <cstdint>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <gbp/ops/aes.hpp>
#include <iostream>

int main() try {
  gbp::Host backend;  // or gbp::Cuda, here and below
  gbp::Dispatcher<gbp::aes::GcmSeal, gbp::Host> seal{backend};
  gbp::Dispatcher<gbp::aes::GcmOpen, gbp::Host> open{backend};

  // Each part is a string, or an array, a vector or a span of bytes.
  const std::array<std::uint8_t, 16> key{};  // yours must be random
  const std::array<std::uint8_t, 12> iv{};   // and this must differ for each message
  const auto sealed = seal.call({key, iv, "hello", "associated data"});
  const auto opened = open.call({key, iv, *sealed, "associated data"});  // the text, or bad_tag

  std::cout << sealed->bytes().size() << " bytes, which open: " << describe(opened.status())
            << '\n';
  return opened ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
