// What only the multi-buffer back end has to show.

#include <pthread.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "gbp/multibuffer.hpp"
#include "gbp/ops/conformance.hpp"
#include "optional_backends.hpp"
#include "registry/host_kernels.hpp"

namespace gbp::test {
namespace {

// How many bytes `body` leaves on its stack that are not zero, well below its caller's frame.
std::size_t traces_of(std::function<void()> body) {
  constexpr std::uint8_t paint = 0xa5;
  std::vector<std::uint8_t> stack(1U << 20, paint);
  std::size_t traces = 0;
  std::function<void()> measured = [&] {
    body();
    const auto* const frame = static_cast<const std::uint8_t*>(__builtin_frame_address(0));
    for (const std::uint8_t* byte = stack.data(); byte < frame - 1024; ++byte) {
      traces += *byte != 0 && *byte != paint ? 1 : 0;
    }
  };
  pthread_attr_t attributes;
  pthread_t thread{};
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstack(&attributes, stack.data(), stack.size());
  const auto start = [](void* own) -> void* {
    (*static_cast<std::function<void()>*>(own))();
    return nullptr;
  };
  REQUIRE(::pthread_create(&thread, &attributes, start, &measured) == 0);
  ::pthread_join(thread, nullptr);
  ::pthread_attr_destroy(&attributes);
  return traces;
}

template <class Op>
void check_stack() {
  using K = typename Op::Kernel;
  namespace mb = detail::multibuffer;
  const auto batch = detail::CpuBatch::run_by<K>(&mb::run<K>, mb::width, {1, 1U << 14});
  detail::BatchPacker packer{batch.staging(), {1, 1U << 14}};
  Op::SelfTest::pack(*static_cast<typename K::In*>(batch.staging().in), packer);
  const auto run = [&] { batch.run(0, 1, Shape::automatic, {}); };
  run();  // binds the symbols
  INFO(Op::name);
  CHECK(traces_of(run) <= 64);  // the wipes' own return addresses
  CHECK(*batch.staging().status == Status::ok);
}

TEST_SUITE("multibuffer") {
  TEST_CASE("crypto_mb's frames are wiped, however deep") {
    Multibuffer backend;
    unless_missing(backend);
    []<class... Op>(detail::OperationList<Op...>) {
      (check_stack<Op>(), ...);
    }(detail::OperationList<x25519::Keygen, x25519::Derive, p256::Keygen, p256::Derive,
                            p256::SignPrecomputedUnsafeIfCloned, p256::SignOnline, ed25519::Keygen,
                            ed25519::Sign, rsa::Private<2048>, rsa::Private<3072>,
                            rsa::Private<4096>>{});
  }

  TEST_CASE("on one core it conforms without threads of its own") {
    Multibuffer backend;
    unless_missing(backend);
    CHECK(in_child([&] {
            cpu_set_t one;
            CPU_ZERO(&one);
            CPU_SET(static_cast<unsigned>(::sched_getcpu()), &one);
            return ::sched_setaffinity(0, sizeof one, &one) == 0 &&
                   check_conformance<detail::Varied<x25519::Derive>>(backend);
          }) == 0);
  }
}

}  // namespace
}  // namespace gbp::test
