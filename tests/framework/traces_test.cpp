// What a signer's arithmetic leaves on the stack of the thread that called it.

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <thread>
#include <vector>

#include "gbp/detail/cpu/cpu_kernel.hpp"
#include "gbp/detail/os/descriptor.hpp"
#include "gbp/ops/ed25519.hpp"
#include "gbp/ops/p256.hpp"
#include "gbp/ops/rsa.hpp"
#include "support/rsa.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

// Runs `body` on a new thread, and returns what is then on its stack. AddressSanitizer may keep
// locals elsewhere, so the other builds see more.
std::vector<std::uint64_t> stack_after(auto body) {
  std::vector<std::uint64_t> stack(16384);
  const detail::Descriptor memory{::open("/proc/self/mem", O_RDONLY)};
  std::jthread{[&] {
    detail::wipe_stack<140000>();  // of the thread that had this stack before
    detail::call_in_own_frame(body);
    const std::size_t size = std::span{stack}.size_bytes();
    const auto top = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) / 8 * 8;
    CHECK(::pread(memory.get(), stack.data(), size, static_cast<off_t>(top - size)) == size);
  }}.join();
  return stack;
}

// How many 64-bit words of `secret` are among that.
template <class Secret>
std::size_t traces_after(const Secret& secret, auto body) {
  const auto stack = stack_after(body);
  const auto words = __builtin_bit_cast(std::array<std::uint64_t, sizeof(Secret) / 8>, secret);
  return static_cast<std::size_t>(std::ranges::count_if(
      words, [&](std::uint64_t word) { return std::ranges::count(stack, word) != 0; }));
}

struct Traces {
  std::mt19937 random{5};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose

  template <class T>
  T make() {
    T made{};
    randomise(random, made);
    return made;
  }
};

TEST_CASE_FIXTURE(Traces, "neither an ECDSA key nor a nonce stays on the signer's stack") {
  const auto key = make<p256::PrivateKey>();
  auto nonce = make<p256::SignPrecomputedUnsafeIfCloned::Kernel::Out>();
  const std::array secrets{nonce.inverse, detail::nist::read_number(key)};
  p256::Signature signature{};
  CHECK(traces_after(secrets, [&] {
          p256::SignPrecomputedUnsafeIfCloned::finish(
              Once{nonce}, {*p256::SigningKey::prepare(key), {}}, signature);
        }) == 0);
  CHECK(signature != p256::Signature{});
}

TEST_CASE_FIXTURE(Traces, "nothing of an Ed25519 key stays on the stack that prepared it") {
  const auto seed = make<ed25519::PrivateKey>();
  const auto hash = detail::sha512<1>({detail::to_limbs(seed)});
  const auto expanded = detail::eddsa::expand_key(detail::LoopGroup<1>{},
                                                  detail::built_table<detail::eddsa::BaseTable>(),
                                                  detail::to_limbs(seed));
  const std::array secrets{detail::to_limbs(seed), hash.low, hash.high, expanded.scalar.limbs};
  ed25519::PublicKey public_key{};
  CHECK(traces_after(secrets,
                     [&] { public_key = ed25519::SigningKey::prepare(seed)->public_key(); }) == 0);
  CHECK(detail::to_limbs(public_key) == expanded.public_key);
}

TEST_CASE("nothing of an RSA key stays on the stack that prepared it, or that ran its kernel") {
  using namespace detail::pkcs1;
  const auto numbers = support::seeded_rsa_numbers(4096);
  rsa::Private<4096>::Request request{{}, {{0, 1, 2, 3}}};
  const auto prepare = [&] {
    request.key = *rsa::SigningKey<4096>::prepare(numbers.private_numbers());
  };
  prepare();
  const auto halves = detail::KeyAccess::prepared(request.key)->halves;
  CHECK(traces_after(halves, prepare) == 0);

  // The kernel's numbers are in other forms, so nothing at all may be left of its frames.
  using K = PrivateKernel<4096>;
  const Extent capacity{1, 4096};
  const auto batch = detail::CpuBatch::of<K>(capacity);
  detail::BatchPacker packer{batch.staging(), capacity};
  REQUIRE(rsa::Private<4096>::pack(request, *static_cast<K::In*>(batch.staging().in), packer) ==
          Status::ok);
  for (const Shape shape : {Shape::throughput, Shape::latency}) {
    const auto stack = stack_after([&] { batch.run(0, 1, shape, {}); });
    CHECK(std::ranges::count_if(stack, [](std::uint64_t word) { return word != 0; }) < 128);
    CHECK(batch.staging().status[0] == Status::ok);
  }
}

TEST_CASE_FIXTURE(Traces, "a secret that is left on the stack is found") {
  const auto secret = make<detail::Words64<4>>();
  CHECK(traces_after(secret, [&] {
          std::array<detail::Words64<4>, 64> copies{};
          copies.fill(secret);
          asm volatile("" : : "r"(copies.data()) : "memory");
        }) == 4);
}

}  // namespace
}  // namespace gbp::test
