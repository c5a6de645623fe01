#include <sys/mman.h>

#include <array>
#include <atomic>
#include <csignal>
#include <memory>
#include <set>

#include "fake_runtime.hpp"
#include "gbp/host.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

TEST_SUITE("fork") {
  TEST_CASE("a keystore is empty in a child, and whole in its parent") {
    Keystore<u64> store{4};
    std::array<u64, 2> entries{1, 2};
    REQUIRE(store.put(entries) == 2);
    CHECK(in_child([&] { return store.size() == 0 && !store.take(); }) == 0);
    CHECK(*store.take() == 1);
  }

  TEST_CASE("children and grandchildren work, and get none of their ancestors' stock") {
    using Drawn = std::array<std::array<Token::Response, 20>, 4>;
    void* page =
        ::mmap(nullptr, sizeof(Drawn), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED);
    auto& drawn = *static_cast<Drawn*>(page);

    Host host{{.threads = 1}};
    Dispatcher<Token, Host> tokens{host, {.stock = 64}};
    const auto stocked = [&] {
      return tokens.call() && eventually([&] { return tokens.stock_level() >= 63; });
    };
    const auto draw = [&](std::size_t row) {
      for (auto& token : drawn.at(row)) token = *tokens.call();
      return true;
    };
    const auto starts_empty = [&] { return tokens.stock_level() == 0; };
    REQUIRE(stocked());
    CHECK(in_child([&] {
            return starts_empty() && stocked() &&
                   in_child([&] { return starts_empty() && draw(0); }) == 0 && draw(1);
          }) == 0);
    CHECK(in_child([&] { return starts_empty() && draw(2); }, &::_Fork) == 0);
    draw(3);

    std::set<Token::Response> distinct{Token::Response{}};
    for (const auto& row : drawn) distinct.insert(row.begin(), row.end());
    CHECK(distinct.size() == 81);
    ::munmap(page, sizeof(Drawn));
  }

  TEST_CASE_FIXTURE(FakeMachine, "a child may open a card that its parent had not") {
    Dispatcher<Square, FakeGpu> squarer{gpu};
    CHECK(in_child([&] { return *squarer.call(3U) == 10 && card.launches().size() == 1; }) == 0);
  }

  TEST_CASE_FIXTURE(FakeMachine,
                    "a child whose parent opened the card uses the CPU, or is told why not") {
    Dispatcher<Square, FakeGpu> squarer{gpu};
    Dispatcher<Square, FakeGpu> strict{gpu, {.cpu_after_fork = false}};
    REQUIRE(squarer.call(2U));
    CHECK(in_child([&] {
            return *squarer.call(3U) == 10 && card.launches().size() == 1 &&
                   strict.call(3U).status() == Status::forked;
          }) == 0);
    CHECK(*strict.call(4U) == 17);
  }

  TEST_CASE_FIXTURE(FakeMachine,
                    "a child drops inherited requests, and may destroy what it inherited") {
    auto queue = std::make_unique<CompletionQueue>();
    auto squarer = std::make_unique<Dispatcher<Square, FakeGpu>>(gpu);
    int calls = 0;
    card.hold(true);
    const auto ticket = squarer->submit(1U, *queue, [&](auto) { ++calls; });
    CHECK(eventually([&] { return card.launches().size() == 1; }));
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
    const int parents = queue->fd();
    CHECK(in_child([&] {
            const bool afresh = ticket->abandon() == Abandoned::already_over &&
                                queue->fd() != parents && queue->drain() == 0;
            squarer.reset();
            queue.reset();
            return afresh && calls == 0;
          }) == 0);
    card.hold(false);
    queue.reset();
    CHECK(calls == 1);
  }

  TEST_CASE_FIXTURE(FakeMachine, "a child forked inside a drain goes on without the rest") {
    const auto fork_in_a_drain = [&] {
      CompletionQueue queue;
      Dispatcher<Square, FakeGpu> squarer{gpu};
      Dispatcher<Square, FakeGpu> idle{gpu};
      pid_t child = -1;
      int calls = 0;
      for (u32 i = 0; i < 3; ++i) {
        static_cast<void>(squarer.submit(i, queue, [&](auto) {
          if (calls == 0) child = ::fork();
          ++calls;
        }));
      }
      squarer.close();  // so that one drain finds all three
      const std::size_t drained = queue.drain();
      if (child == 0) return drained == 1 && calls == 1 && *idle.call(3U) == 10;
      int status = -1;
      ::waitpid(child, &status, 0);
      return status == 0 && drained == 3 && calls == 3;
    };
    CHECK(in_child(fork_in_a_drain) == 0);
  }

  TEST_CASE_FIXTURE(FakeMachine, "a child forked on a worker is stopped if it returns there") {
    std::atomic<pid_t> child{0};
    Dispatcher<Square, FakeGpu> squarer{gpu};
    REQUIRE(squarer.submit(1U, [&](auto) {
      child = ::fork();
      if (child == 0) static_cast<void>(std::signal(SIGABRT, SIG_DFL));
    }));
    REQUIRE(eventually([&] { return child != 0; }));
    int status = 0;
    ::waitpid(child, &status, 0);
    CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT));
  }
}

}  // namespace
}  // namespace gbp::test
