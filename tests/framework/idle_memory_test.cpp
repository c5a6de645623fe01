// What a dispatcher frees once its load has gone.

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <fstream>
#include <string>
#include <vector>

#include "fake_runtime.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

// Its slots take 64 KiB each.
struct LargeSlots : Square {
  struct Request {
    u32 value = 0;
    std::array<std::byte, 64U << 10> ballast{};
  };
  static Status pack(const Request& request, Kernel::In& in, Packer& /*packer*/) {
    in = {request.value};
    return Status::ok;
  }
};

// The resident part of all wipe-on-fork mappings.
std::size_t secret_kibibytes() {
  std::ifstream maps{"/proc/self/smaps"};
  std::size_t total = 0;
  std::size_t resident = 0;
  for (std::string line; std::getline(maps, line);) {
    if (line.starts_with("Rss:")) resident = std::stoul(line.substr(4));
    if (line.starts_with("VmFlags:") && line.find(" wf") != std::string::npos) total += resident;
  }
  return total;
}

TEST_CASE("an idle dispatcher frees its slots, and old tickets still name no request") {
  FakeMachine machine;
  Dispatcher<LargeSlots, FakeGpu> squarer{machine.gpu, {.max_batch = 64, .linger = {}}};
  const std::size_t before = secret_kibibytes();
  std::atomic<u64> sum{0};
  const auto submit_burst = [&] {
    machine.card.hold(true);
    std::vector<Ticket> tickets(300);
    for (Ticket& ticket : tickets) {
      ticket = *squarer.submit({.value = 2}, [&](auto&& result) { sum += *result; });
    }
    return tickets;
  };

  const std::vector<Ticket> old = submit_burst();
  CHECK(secret_kibibytes() > before + 16000);
  machine.card.hold(false);
  CHECK(eventually([&] { return secret_kibibytes() < before + 1000; }));

  submit_burst();
  for (const Ticket& ticket : old) CHECK(ticket.abandon() == Abandoned::already_over);
  machine.card.hold(false);
  CHECK(eventually([&] { return sum == 600 * square_of(2); }));
}

TEST_CASE("a result that waits in a CompletionQueue keeps its slot until it is drained") {
  FakeMachine machine;
  Dispatcher<LargeSlots, FakeGpu> waiting{machine.gpu, {.max_batch = 4, .linger = {}}};
  Dispatcher<LargeSlots, FakeGpu> finished{machine.gpu, {.max_batch = 4, .linger = {}}};
  CompletionQueue queue;
  const std::size_t before = secret_kibibytes();
  u64 answer = 0;
  REQUIRE(waiting.submit({.value = 3}, queue, [&](auto&& result) { answer = *result; }));
  REQUIRE(readable(queue.fd(), 60'000));
  // This one goes idle later, so the first has had its chance by the time that it has shrunk.
  REQUIRE(finished.call({.value = 1}));
  CHECK(eventually([&] { return secret_kibibytes() < before + 20000; }));
  queue.drain();
  CHECK(answer == square_of(3));
  CHECK(eventually([&] { return secret_kibibytes() < before + 1000; }));
}

}  // namespace
}  // namespace gbp::test
