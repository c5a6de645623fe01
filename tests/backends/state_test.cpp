// Kernels that have a State, and their random generator.

#include <openssl/evp.h>

#include <set>
#include <vector>

#include "gbp/conformance.hpp"
#include "under_test.hpp"

namespace gbp::test::of_state {
namespace {

using State = ScaledKernel::State;

// Its hooks take the state too, and it has bytes in the arena beside the state.
struct Scaled {
  static constexpr std::string_view name = "scaled";
  static constexpr Dependency dependency = Dependency::full;
  using Kernel = ScaledKernel;
  using Request = std::vector<std::uint8_t>;
  using Response = u32;

  static Status pack(const State& state, const Request& request, Slice& in, Packer& packer) {
    in = packer.input(request);
    return request.size() == state.factor ? Status::invalid_input : Status::ok;
  }
  static Status unpack(const State& state, const Kernel::Out& out, Unpacker /*unpacker*/,
                       const Request& /*request*/, u32& response) {
    response = out.sum + state.offset;
    return Status::ok;
  }

  struct SelfTest {
    static State state() { return {5, 0}; }
    static void pack(Slice& in, Packer& packer) {
      in = packer.input(std::array<std::uint8_t, 2>{1, 2});
    }
    static bool check(const Kernel::Out& out, Unpacker /*unpacker*/) { return out.sum == 15; }
  };
};

struct Ticketed {
  static constexpr Dependency dependency = Dependency::partial;
  using Kernel = BelowKernel;
  using Request = u64;
  using Response = u64;

  // NOLINTNEXTLINE(performance-unnecessary-value-param): it uses the part up
  static Status finish(const u64& bound, Once<u64> part, const u64& request,
                       u64& response) noexcept {
    response = request * bound + *part;
    return Status::ok;
  }
};

TEST_CASE_FIXTURE(UnderTest, "each dispatcher's state reaches its kernel and its hooks") {
  For<Scaled> triple{backend, State{3, 1000}, {.arena_bytes = 16}};
  For<Scaled> tenfold{backend, State{10, 0}};
  std::vector<Scaled::Request> requests(100, {1, 2});
  requests[1].assign(3, 0);
  requests[2].assign(16, 1);
  requests[3].assign(17, 1);
  const auto answers = run_all(triple, requests);
  CHECK(std::vector(answers.responses.begin(), answers.responses.begin() + 5) ==
        std::vector<u32>{1009, 0, 1048, 0, 1009});
  CHECK(answers.statuses[1] == Status::invalid_input);
  CHECK(answers.statuses[3] == Status::too_large);
  CHECK(*tenfold.call(requests[0]) == 30);
}

TEST_CASE_FIXTURE(UnderTest, "precomputation sees the state too") {
  For<Ticketed> draw{backend, 6, {.stock = 64}};
  std::set<u64> seen;
  for (int i = 0; i < 300; ++i) seen.insert(*draw.call(10U));
  CHECK(seen == std::set<u64>{60, 61, 62, 63, 64, 65});
}

TEST_CASE_FIXTURE(UnderTest, "a kernel conforms whose output holds a slice") {
  const Conformance found = check_conformance<Scaled>(backend);
  INFO(found);
  CHECK(static_cast<bool>(found));
}

TEST_CASE_FIXTURE(UnderTest, "the generator gives ChaCha20's blocks, by index, call and stream") {
  const Draw draw = random_records<Draw>(1)[0];
  const auto block = [&](u32 call, u32 stream) {
    const std::array<u32, 4> counter_and_nonce{draw.index, call, stream, 0};
    const support::Handle<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> cipher{EVP_CIPHER_CTX_new()};
    std::array<std::uint8_t, 64> bytes{};
    int size = 0;
    EVP_EncryptInit(cipher.get(), EVP_chacha20(), draw.seed.data(),
                    reinterpret_cast<const std::uint8_t*>(&counter_and_nonce));
    EVP_EncryptUpdate(cipher.get(), bytes.data(), &size, bytes.data(), 64);
    return bytes;
  };
  const RandomKernel::Out made = run<Online<RandomKernel>>({draw}).responses[0];
  CHECK(std::ranges::equal(std::span{made.first}.first(64), block(0, 0)));
  CHECK(std::ranges::equal(std::span{made.first}.last(16),
                           std::span<const std::uint8_t>{block(1, 0)}.first(16)));
  CHECK(made.second == block(2, 0));
  CHECK(made.other_stream == block(0, 7));
}

}  // namespace
}  // namespace gbp::test::of_state
