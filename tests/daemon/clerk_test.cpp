// When a clerk launches at once, and when it lets orders gather.

#include "client/clerk.hpp"

#include <array>
#include <memory>
#include <vector>

#include "testing.hpp"

namespace gbp::test {
namespace {

// Holds its jobs until it is told to answer.
struct PatientService final : daemon::Service {
  PatientService() : Service{"patient", 1, 1} {}

  Status prepare() noexcept override { return Status::ok; }
  bool submit(daemon::Job& job) noexcept override {
    jobs.push_back(&job);
    return true;
  }
  void hurry() noexcept override { ++hurried; }
  bool shut_down(daemon::Clock::time_point /*limit*/) noexcept override { return true; }

  void answer() {
    for (daemon::Job* job : std::exchange(jobs, {})) job->end_rest(Status::ok);
  }

  std::vector<daemon::Job*> jobs;
  unsigned hurried = 0;
};

TEST_CASE("a lone order is hurried, and small ones that overlap are polled for") {
  using enum daemon::Clerk::State;
  struct Memory {
    daemon::wire::Board board{};
    std::array<std::byte, 1024> heap{};
  };
  const auto memory = std::make_unique<Memory>();
  auto& board = memory->board;
  auto owned = std::make_unique<PatientService>();
  PatientService& service = *owned;
  const daemon::Services services{std::move(owned)};
  daemon::Clerk clerk{std::as_writable_bytes(std::span{memory.get(), 1}), services};
  const auto order = [&](std::size_t desk, std::uint32_t items) {
    constexpr std::uint32_t heap = sizeof board;
    board.desks.at(desk).order = {0, items, 0, heap, heap, heap, heap};
    board.launched[0] |= std::uint64_t{1} << desk;
  };

  order(0, 1);
  CHECK(clerk.work() == owing);
  CHECK(service.hurried == 1);
  CHECK(board.rung == 0);

  order(1, 1);
  CHECK(clerk.work() == busy);
  CHECK(board.rung == 1);
  CHECK(clerk.work() == owing);  // nothing came, so the client must ring again
  CHECK(board.rung == 0);

  order(2, 1000);
  CHECK(clerk.work() == owing);
  CHECK(service.hurried == 1);

  // One request after another is never kept waiting, though it follows a crowd.
  service.answer();
  order(0, 1);
  order(1, 1);
  CHECK(clerk.work() == busy);
  service.answer();
  order(0, 1);
  CHECK(clerk.work() == owing);
  CHECK(service.hurried == 2);
  service.answer();
  CHECK(clerk.work() == idle);
}

}  // namespace
}  // namespace gbp::test
