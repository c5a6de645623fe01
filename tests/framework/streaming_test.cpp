// Copies and wipes that bypass the cache.

#include "gbp/detail/batch/streaming.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

#include "fake_runtime.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {
namespace of_streaming {

TEST_CASE("streaming writes just the bytes that it is given, wherever they begin and end") {
  std::array<std::uint8_t, 200> source{};
  std::iota(source.begin(), source.end(), 1);
  std::size_t wrong = 0;
  for (std::size_t first = 0; first <= 64; ++first) {
    for (std::size_t size = 0; size < source.size(); ++size) {
      alignas(64) std::array<std::uint8_t, 320> found{};
      found.fill(0xff);
      auto expected = found;
      const auto place = std::span{found}.subspan(first, size);

      detail::stream_bytes(place, &source[1]);
      std::copy_n(&source[1], size, &expected[first]);
      if (found != expected) ++wrong;

      detail::stream_bytes(place, nullptr);
      std::fill_n(&expected[first], size, 0);
      if (found != expected) ++wrong;
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE_FIXTURE(FakeMachine, "a long whole-span call of long inputs is right, and is wiped") {
  std::vector<Reverse::Request> requests(4096);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    requests[i].resize(i % 16 == 0 ? 5 : 1100 + i % 131);
    std::iota(requests[i].begin(), requests[i].end(), static_cast<std::uint8_t>(i));
  }
  Dispatcher<Reverse, FakeGpu> dispatcher{gpu, {.arena_bytes = 64U << 10}};
  const auto answers = run_all(dispatcher, requests);
  CHECK(answers.overall == Status::ok);
  CHECK(std::ranges::equal(requests, answers.responses, [](const auto& sent, const auto& got) {
    return std::equal(sent.rbegin(), sent.rend(), got.bytes.begin(), got.bytes.end());
  }));
  CHECK(card.memory_is_zero());
}

struct LargePublicKernel {
  struct alignas(16) In {
    std::array<u32, 300> words;
  };
  using Out = u32;
  static constexpr std::size_t gbp_public_in = sizeof(In);
  static Status run(const In& in, Out& out) {
    out = std::accumulate(in.words.begin(), in.words.end(), u32{0});
    return Status::ok;
  }
};

TEST_CASE_FIXTURE(FakeMachine, "a long whole-span call of large records is right to its end") {
  std::vector<LargePublicKernel::In> requests(4099);
  std::vector<u32> sums(requests.size());
  for (u32 i = 0; i < requests.size(); ++i) {
    requests[i].words.fill(i);
    sums[i] = 300 * i;
  }
  Dispatcher<Online<LargePublicKernel>, FakeGpu> dispatcher{gpu, {.max_batch = 256, .workers = 3}};
  CHECK(run_all(dispatcher, requests).responses == sums);
}

}  // namespace of_streaming
}  // namespace
}  // namespace gbp::test
