// What lets gbp fit into a program: its bytes, its errors, its limits and its counters.

#include <string>
#include <system_error>
#include <vector>

#include "fake_runtime.hpp"
#include "gbp/buffer.hpp"
#include "gbp/gpu.hpp"
#include "gbp/host.hpp"
#include "gbp/report.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test::of_conveniences {
namespace {

TEST_CASE("text and every kind of byte become the same message") {
  const std::vector<std::uint8_t> expected{'a', 'b'};
  const std::array bytes{std::byte{'a'}, std::byte{'b'}};
  const char* const pointer = "ab";
  for (const Buffer& made : {Buffer{"ab"}, Buffer{pointer}, Buffer{std::string{"ab"}},
                             Buffer{std::string_view{"abc", 2}}, Buffer{bytes},
                             Buffer{std::span<const std::byte>{bytes}},
                             Buffer{std::vector{'a', 'b'}}, Buffer{expected}}) {
    CHECK(std::ranges::equal(made.bytes(), expected));
  }
  CHECK(Buffer{std::string{"a\0b", 3}}.bytes().size() == 3);
  static_assert(!std::is_convertible_v<std::nullptr_t, Buffer> &&
                !std::is_convertible_v<std::vector<int>, Buffer>);
}

TEST_CASE("bytes become a key only at its exact size") {
  using Key = Bytes<3, struct KeyTag>;
  CHECK(*bytes_as<Key>("abc") == Key{{'a', 'b', 'c'}});
  for (const char* wrong : {"", "ab", "abcd"})
    CHECK(bytes_as<Key>(wrong).status() == Status::invalid_input);
}

TEST_CASE("a status is an error code, which is false only for ok") {
  for (int number = 0; number <= static_cast<int>(Status::cancelled); ++number) {
    const auto status = static_cast<Status>(number);
    const std::error_code code = status;
    CHECK(static_cast<bool>(code) == (status != Status::ok));
    CHECK((code == status));
    CHECK((code == Status::bad_signature) == (status == Status::bad_signature));
    if (code) CHECK(code.message() == describe(status));
  }
  CHECK((std::error_code{Status::timed_out} == std::errc::timed_out));
  CHECK((std::error_code{Status::pending} != std::errc::timed_out));
}

TEST_CASE("a thread can wait for room") {
  using std::chrono::steady_clock;
  for (const bool own_threads : {true, false}) {
    FakeCard card;
    Gpu<FakeRuntime> gpu{{}, FakeRuntime{&card}};
    Dispatcher<Square, Gpu<FakeRuntime>> square{gpu,
                                                {.max_in_flight = 2, .own_threads = own_threads}};
    const auto ignore = [](Result<u64>&& /*result*/) {};
    CHECK(square.wait_for_room() == Status::ok);
    card.hold(true);
    while (square.submit(1U, ignore)) {
    }
    CHECK(square.wait_for_room(steady_clock::now() + std::chrono::milliseconds{2}) ==
          Status::timed_out);
    card.hold(false);
    for (int i = 0; i < 50; ++i) {
      REQUIRE(square.wait_for_room() == Status::ok);
      REQUIRE(square.submit(1U, ignore));
    }
    square.close();
    CHECK(square.wait_for_room() == Status::shut_down);
  }
}

TEST_CASE("a dispatcher counts its own requests, and a program that counts them too adds nothing") {
  static constexpr std::array<std::string_view, 2> operations{"square", "token"};
  Statistics statistics{operations};
  Statistics::Feed squares{statistics, 0};
  Statistics::Feed tokens{statistics, 1};
  Host host;
  Dispatcher<Square, Host> square{host, {.observer = &squares}};
  Dispatcher<Token, Host> token{host, {.stock = 64, .observer = &tokens}};

  CHECK(run_all(square, {1, SquareKernel::poison, 3}).overall == Status::invalid_input);
  REQUIRE(square.call(4U));
  REQUIRE(token.call());
  REQUIRE(eventually([&] { return token.stock_level() == 64; }));
  for (int i = 0; i < 5; ++i) REQUIRE(token.call());
  for (const bool by_hand_too : {false, true}) {
    for (int i = 0; by_hand_too && i < 4; ++i) statistics.count(0, Path::backend);
    const Report report = Report::of(statistics);
    CHECK(report.operations[0].by_path == std::array<std::uint64_t, 3>{4, 0, 0});
    CHECK(report.operations[1].by_path == std::array<std::uint64_t, 3>{1, 5, 0});
    CHECK(report.operations[1].stock == 59);
  }
}

}  // namespace
}  // namespace gbp::test::of_conveniences
