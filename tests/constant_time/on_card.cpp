// Launches every secret kernel, and the planted leaks, with the secrets that its argument names:
// zeros, ones or random. test_card.py runs it under Nsight Compute.

#include <cstdint>

namespace {
std::uint32_t noted(std::uint32_t word);
}
#define GBP_DECLASSIFIED(word) ::noted(word)

#include <algorithm>
#include <cstddef>
#include <exception>
#include <iostream>
#include <random>
#include <string_view>

#include "aes_subjects.hpp"
#include "gbp/cuda.hpp"
#include "hash_subjects.hpp"
#include "leaks.hpp"
#include "mldsa_subjects.hpp"
#include "subjects.hpp"

namespace {
std::uint32_t noted(std::uint32_t word) { return gbp::test::made_public.emplace_back(word); }
}  // namespace

namespace gbp::test {
namespace {

// No real key has primes and exponents of zeros or ones. Such a one takes the same steps, and then
// fails its check.
template <int Bits>
void run_false_rsa_keys(Cuda& gpu, std::uint32_t items, const Secrets& secrets) {
  using namespace detail::pkcs1;
  const KnownCase<Bits> known;
  const auto fill_in = [&](PrivateInput<Bits>& in, Packer& packer) {
    auto key = secrets.make<PrivateKey<Bits>>();
    key.public_key = known.key.public_key;
    in = {known.power, secrets.make<Draw>(), packer.input(bytes_of(key))};
  };
  run_batches<PrivateKernel<Bits>>(gpu, items, fill_in, [](auto) {}, Status::wrong_result);
}

}  // namespace
}  // namespace gbp::test

int main(int argc, char** argv) try {
  using namespace gbp::test;
  gbp::Cuda gpu{{.in_place_bytes = 0}};
  if (gpu.start().status() == gbp::Status::no_device) {
    std::cout << gpu.last_error() << '\n';
    return 77;
  }

  const std::string_view pattern = argc == 2 ? argv[1] : "random";
  std::mt19937 random{std::random_device{}()};
  const auto fill = [&](std::span<std::byte> bytes) {
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random()); });
    if (pattern != "random")
      std::ranges::fill(bytes, pattern == "ones" ? ~std::byte{} : std::byte{});
  };
  const Secrets secrets{fill, [](std::span<std::byte>) {}};
  constexpr std::uint32_t items = 256;
  const auto ignore = [](std::span<const std::byte>) {};
  BuiltinSecretKernels::run(gpu, items, secrets, ignore);
  of_hashes::run_kernels(gpu, items / 4, secrets, ignore);
  of_aes::run_kernels(gpu, items / 4, secrets, ignore);
  run_false_rsa_keys<2048>(gpu, items, secrets);
  run_false_rsa_keys<3072>(gpu, items, secrets);
  run_false_rsa_keys<4096>(gpu, items, secrets);
  run_both_shapes<LeakByBranch>(gpu, items, secrets, ignore);
  run_both_shapes<LeakByAddress>(gpu, items, secrets, ignore);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
