// When a processor launches at once, and when it lets commands gather.

#include "client/command_processor.hpp"

#include <array>
#include <memory>
#include <vector>

#include "testing.hpp"

namespace gbp::test {
namespace {

// Holds its commands until it is told to answer.
struct PatientService final : daemon::Service {
  PatientService() : Service{{.name = "patient"}, {}} {}

  [[nodiscard]] std::chrono::nanoseconds item_cpu_time() const noexcept override { return {}; }
  Status prepare() override { return Status::ok; }
  void flush() noexcept override { ++flushes; }
  bool shut_down(daemon::Clock::time_point /*limit*/) noexcept override { return true; }

  void answer() {
    for (daemon::PendingCommand* pending : std::exchange(commands, {}))
      pending->end_rest(Status::ok);
  }

  std::vector<daemon::PendingCommand*> commands;
  unsigned flushes = 0;

 private:
  Status submit_items(daemon::PendingCommand& pending) override {
    commands.push_back(&pending);
    return Status::ok;
  }
};

TEST_CASE("a lone command is launched at once, and small ones that overlap are polled for") {
  using enum daemon::CommandProcessor::State;
  struct Memory {
    daemon::wire::ControlBlock block{};
    std::array<std::byte, 1024> heap{};
  };
  const auto memory = std::make_unique<Memory>();
  auto& block = memory->block;
  auto owned = std::make_unique<PatientService>();
  PatientService& service = *owned;
  constexpr daemon::wire::KernelFormat format{.in_size = 1, .out_size = 1};
  daemon::Services services;
  services[format] = std::move(owned);
  daemon::CommandProcessor processor{std::as_writable_bytes(std::span{memory.get(), 1}), services};
  const auto command = [&](std::size_t slot, std::uint32_t items) {
    constexpr std::uint32_t heap = sizeof block;
    block.slots.at(slot).command = {format, items, 0, heap, heap, heap, heap};
    block.launched[0] |= std::uint64_t{1} << slot;
  };

  command(0, 1);
  CHECK(processor.work() == waiting);
  CHECK(service.flushes == 1);
  CHECK(block.doorbell == 0);

  command(1, 1);
  CHECK(processor.work() == polling);
  CHECK(block.doorbell == 1);
  CHECK(processor.work() == waiting);  // nothing came, so the client must ring again
  CHECK(block.doorbell == 0);

  command(2, 1000);
  CHECK(processor.work() == waiting);
  CHECK(service.flushes == 1);

  // One request after another is never kept waiting, though it follows a crowd.
  service.answer();
  command(0, 1);
  command(1, 1);
  CHECK(processor.work() == polling);
  service.answer();
  command(0, 1);
  CHECK(processor.work() == waiting);
  CHECK(service.flushes == 2);
  service.answer();
  CHECK(processor.work() == idle);
}

}  // namespace
}  // namespace gbp::test
