#include "gbp/asio.hpp"

#include <asio/bind_cancellation_slot.hpp>
#include <asio/bind_executor.hpp>
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/io_context.hpp>
#include <asio/io_context_strand.hpp>
#include <asio/strand.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/use_future.hpp>
#include <numeric>
#include <vector>

#include "fake_runtime.hpp"
#include "gbp/gpu.hpp"
#include "operations.hpp"
#include "signing.hpp"

namespace gbp::test::of_asio {
namespace {

// A card that answers only while it is not held.
struct HeldCard {
  FakeCard card;
  Gpu<FakeRuntime> gpu{{}, FakeRuntime{&card}};
  Dispatcher<Square, Gpu<FakeRuntime>> square{gpu, {.max_in_flight = 4}};
  asio::io_context io;
};

TEST_CASE("a coroutine of Asio awaits a signer, and goes on in its own context") {
  openssl::AutoBackend backend{"openssl"};
  openssl::Signer signer{backend};
  const openssl::KeyAndMessage request{openssl::PrivateKey{signing::key_of_kind("P-256")}, "text"};
  asio::io_context io;
  bool is_right = false;
  // NOLINTNEXTLINE(cppcoreguidelines-avoid-capturing-lambda-coroutines): it outlives run()
  const auto sign = [&]() -> asio::awaitable<void> {
    const auto signature = co_await async_call(signer, request, asio::use_awaitable);
    is_right = io.get_executor().running_in_this_thread() &&
               signing::openssl_verifies(request.key.get(), "SHA256", *signature, "text");
  };
  asio::co_spawn(io, sign(), asio::detached);
  io.run();
  CHECK(is_right);
}

// GCC 12 destroys the members of such a request twice: see DestroyedOnce.
asio::awaitable<void> sign_in_braces(openssl::Signer& signer, openssl::PrivateKey key, int& right) {
  const std::string message(500, 'm');
  for (int i = 0; i < 8; ++i) {
    const auto signature = co_await async_call(signer, {key, message}, asio::use_awaitable);
    right += signing::openssl_verifies(key.get(), "SHA256", *signature, message) ? 1 : 0;
  }
}

TEST_CASE("a request may be written within the co_await") {
  openssl::AutoBackend backend{"openssl"};
  openssl::Signer signer{backend};
  asio::io_context io;
  int right = 0;
  asio::co_spawn(io,
                 sign_in_braces(signer, openssl::PrivateKey{signing::key_of_kind("P-256")}, right),
                 asio::detached);
  io.run();
  CHECK(right == 8);
}

TEST_CASE_FIXTURE(HeldCard, "a call keeps the context of an io_context::strand running") {
  const asio::io_context::strand strand{io};
  u64 answer = 0;
  async_call(square, 5,
             asio::bind_executor(strand, [&](const Result<u64>& result) { answer = *result; }));
  io.run();
  CHECK(answer == square_of(5));
}

TEST_CASE_FIXTURE(HeldCard, "a future gets the response, or the failure") {
  CHECK(*async_call(square, 5, asio::use_future).get() == square_of(5));
  CHECK(async_call(square, SquareKernel::poison, asio::use_future).get().status() ==
        Status::invalid_input);
  square.close();
  CHECK(async_call(square, 5, asio::use_future).get().status() == Status::shut_down);
}

TEST_CASE_FIXTURE(HeldCard, "calls beyond the limit wait for room, on any number of threads") {
  const auto strand = asio::make_strand(io);
  std::vector<u64> answers(500);
  for (u32 i = 0; i < answers.size(); ++i) {
    async_call(square, i, asio::bind_executor(strand, [&answers, i](const Result<u64>& result) {
                 answers[i] = *result;
               }));
  }
  CHECK(std::accumulate(answers.begin(), answers.end(), u64{0}) == 0);
  std::jthread other{[&] { io.run(); }};
  io.run();
  other.join();
  for (u32 i = 0; i < answers.size(); ++i) CHECK(answers[i] == square_of(i));
}

TEST_CASE_FIXTURE(HeldCard,
                  "a call is cancelled in flight or while it waits, and the others go on") {
  REQUIRE(square.call(1U));
  card.hold(true);
  std::array<asio::cancellation_signal, 8> signals;
  std::vector<Status> statuses(signals.size());
  for (u32 i = 0; i < signals.size(); ++i) {
    const auto note = asio::bind_executor(
        io, [&statuses, i](const Result<u64>& result) { statuses[i] = result.status(); });
    async_call(square, i, asio::bind_cancellation_slot(signals.at(i).slot(), note));
  }
  signals[1].emit(asio::cancellation_type::terminal);
  signals[6].emit(asio::cancellation_type::total);
  while (statuses[1] == Status::pending || statuses[6] == Status::pending) io.run_one();
  CHECK(std::ranges::count(statuses, Status::pending) == 6);
  card.hold(false);
  io.run();
  signals[0].emit(asio::cancellation_type::terminal);  // too late to matter
  CHECK(statuses[1] == Status::cancelled);
  CHECK(statuses[6] == Status::cancelled);
  CHECK(std::ranges::count(statuses, Status::ok) == 6);
}

TEST_CASE_FIXTURE(HeldCard,
                  "a context that ends first destroys its handlers, and is not touched again") {
  REQUIRE(square.call(1U));
  card.hold(true);
  const auto runs = std::make_shared<int>(0);
  {
    asio::io_context brief;
    for (u32 i = 0; i < 8; ++i)
      async_call(square, i, asio::bind_executor(brief, [runs](const Result<u64>&) { ++*runs; }));
  }
  CHECK(runs.use_count() == 1);
  card.hold(false);
  square.close();
  CHECK(*runs == 0);
}

}  // namespace
}  // namespace gbp::test::of_asio
