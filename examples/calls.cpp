// The four ways to make a request: blocking, with a callback, in whole spans, and from a coroutine.

#include <array>
#include <coroutine>
#include <exception>
#include <future>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <gbp/ops/x25519.hpp>
#include <iostream>

#ifdef WITH_CUDA
#include <gbp/cuda.hpp>
#endif

namespace {

using gbp::x25519::SharedSecret;

// gbp works with any coroutine type. This one hands its answer to a future.
struct Task {
  struct promise_type {
    Task get_return_object() { return {answer.get_future()}; }
    void return_value(const SharedSecret& secret) { answer.set_value(secret); }
    void unhandled_exception() { answer.set_exception(std::current_exception()); }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }

    std::promise<SharedSecret> answer;
  };

  std::future<SharedSecret> answer;
};

}  // namespace

int main() try {
  const gbp::x25519::PrivateKey mine{{1, 2, 3}};  // a real one comes from x25519::Keygen
  const gbp::x25519::PublicKey theirs{{9}};
  std::promise<gbp::Result<SharedSecret>> called_back;

#ifdef WITH_CUDA
  gbp::Cuda gpu;
  gbp::Dispatcher<gbp::x25519::Derive, gbp::Cuda> derive{gpu};
#else
  gbp::Host host;
  gbp::Dispatcher<gbp::x25519::Derive, gbp::Host> derive{host};
#endif

  auto secret = derive.call({mine, theirs});

  const auto on_done = [&](const gbp::Result<SharedSecret>& done) { called_back.set_value(done); };
  auto ticket = derive.submit({mine, theirs}, on_done);
  if (!ticket) throw gbp::Error{ticket.status()};

  const std::array requests{gbp::x25519::Exchange{mine, theirs}};
  std::array<SharedSecret, 1> responses{};
  std::array<gbp::Status, 1> statuses{};
  derive.run(requests, responses, statuses);

  // After co_await it is on one of gbp's threads, where a blocking call is `would_deadlock`.
  const auto await_one = [&]() -> Task {
    auto other = co_await derive.async({mine, theirs});
    co_return *other;
  };
  const SharedSecret awaited = await_one().answer.get();

  const bool agree = *secret == *called_back.get_future().get() && *secret == awaited &&
                     statuses[0] == gbp::Status::ok && *secret == responses[0];
  std::cout << (agree ? "All four calls agree.\n" : "The calls disagree.\n");
  return agree ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
