// ElGamal encryption under a key that is given at run time. Both of its powers depend on the key
// but not on the message, so they are precomputed, and an encryption costs one multiplication.
//
// It only shows the pattern. A modulus of 32 bits protects nothing, and `%` is not constant time.

#include <cstdint>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <iostream>

namespace {

struct PublicKey {
  std::uint32_t prime;
  std::uint32_t generator;
  std::uint32_t power;  // the generator to the power of the private key
};

struct Ciphertext {
  std::uint32_t share;
  std::uint32_t masked;
};

GBP_HD std::uint32_t multiply(std::uint64_t a, std::uint64_t b, std::uint32_t prime) {
  return static_cast<std::uint32_t>(a * b % prime);
}

GBP_HD std::uint32_t exponentiate(std::uint32_t base, std::uint64_t exponent, std::uint32_t prime) {
  std::uint32_t result = 1;
  for (; exponent != 0; exponent /= 2, base = multiply(base, base, prime)) {
    if (exponent % 2 != 0) result = multiply(result, base, prime);
  }
  return result;
}

struct MaskKernel {
  using State = PublicKey;
  using In = gbp::Draw;
  struct Out {
    std::uint32_t share;
    std::uint32_t mask;
  };

  GBP_HD static gbp::Status run(const State& key, const In& draw, Out& out) {
    const std::uint64_t secret = 1 + gbp::Rng{draw}.below(key.prime - 2);
    out = {exponentiate(key.generator, secret, key.prime),
           exponentiate(key.power, secret, key.prime)};
    return gbp::Status::ok;
  }
};

struct Encrypt {
  static constexpr gbp::Dependency dependency = gbp::Dependency::partial;
  using Kernel = MaskKernel;
  using Request = std::uint32_t;
  using Response = Ciphertext;

  // NOLINTNEXTLINE(performance-unnecessary-value-param): it uses the part up
  static gbp::Status finish(const PublicKey& key, gbp::Once<Kernel::Out> part,
                            const Request& message, Response& ciphertext) noexcept {
    if (message == 0 || message >= key.prime) return gbp::Status::invalid_input;
    ciphertext = {part->share, multiply(message, part->mask, key.prime)};
    return gbp::Status::ok;
  }
};

}  // namespace

int main() try {
  const std::uint32_t prime = 4294967291;
  const std::uint32_t private_key = 123456789;
  const PublicKey key{prime, 2, exponentiate(2, private_key, prime)};

  gbp::Host backend;
  gbp::Dispatcher<Encrypt, gbp::Host> encrypt{backend, key};
  const Ciphertext sent = *encrypt.call(42U);

  const std::uint32_t inverse_mask = exponentiate(sent.share, prime - 1 - private_key, prime);
  std::cout << sent.share << ' ' << sent.masked << " decrypts to "
            << multiply(sent.masked, inverse_mask, prime) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
