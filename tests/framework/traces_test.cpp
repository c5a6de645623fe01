// What a signer's arithmetic leaves on the stack of the thread that called it.

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <thread>
#include <vector>

#include "gbp/detail/descriptor.hpp"
#include "gbp/ops/ed25519.hpp"
#include "gbp/ops/p256.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

// Runs `body` on a new thread, and counts the 64-bit words of `secret` that are then on its stack.
template <class Secret>
std::size_t traces_after(const Secret& secret, auto body) {
  std::vector<std::uint64_t> stack(4096);
  const detail::Descriptor memory{::open("/proc/self/mem", O_RDONLY)};
  std::jthread{[&] {
    detail::wipe_stack<40000>();  // of the thread that had this stack before
    detail::call_in_own_frame(body);
    const std::size_t size = std::span{stack}.size_bytes();
    const auto top = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) / 8 * 8;
    CHECK(::pread(memory.get(), stack.data(), size, static_cast<off_t>(top - size)) == size);
  }}.join();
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
  auto nonce = make<p256::Sign::Kernel::Out>();
  const std::array secrets{nonce.inverse, detail::nistp256::read_number(key)};
  p256::Signature signature{};
  CHECK(traces_after(secrets, [&] {
          p256::Sign::finish(Once{nonce}, {*p256::SigningKey::prepare(key), {}}, signature);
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

TEST_CASE_FIXTURE(Traces, "a secret that is left on the stack is found") {
  const auto secret = make<detail::Quad>();
  CHECK(traces_after(secret, [&] {
          std::array<detail::Quad, 64> copies{};
          copies.fill(secret);
          asm volatile("" : : "r"(copies.data()) : "memory");
        }) == 4);
}

}  // namespace
}  // namespace gbp::test
