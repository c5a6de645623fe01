#include <memory>

#include "card_user.hpp"
#include "subjects.hpp"

namespace gbp::test::of_hashes {
namespace {

// A record of any of the operations, and how it must end.
struct Slices {
  Slice message, key, output;
  Status status = Status::ok;
};

struct Scene {
  static constexpr std::uint8_t untouched = 0xa5;

  ByteString input;
  ByteString output;
  std::vector<Slices> items;

  // Every alignment, at lengths either side of a word and of each block, and then false records.
  Scene(const Subject& subject, std::mt19937& random) : input{random_bytes(random, 1024)} {
    u32 next = 0;
    for (u32 offset = 0; offset < 16; ++offset) {
      for (const u32 size : {0U, 1U, 2U, 3U, 5U, 63U, 64U, 65U, 127U, 128U, 168U, 171U, 400U}) {
        next += 16 + (offset - next) % 16;
        items.push_back({{offset, size}, {512 + (5 * offset + 1) % 16, size}, {next, size}});
        next += size;
      }
    }
    constexpr u32 over = longest_message + 1;
    constexpr u32 end = over + 2;
    input.resize(end, 7);
    output.assign(subject.is_xof() ? end : 1, untouched);
    items.push_back({{end - 3, 3}, {end - 1, 1}, {end - 3, 3}});
    items.push_back({{end, 0}, {end, 0}, {end, 0}});
    for (const Slice wrong :
         {Slice{end, 1}, Slice{end + 1, 0}, Slice{~0U, 2}, Slice{2, ~0U}, Slice{1, over}}) {
      const Status status = wrong.size == over ? Status::too_large : Status::invalid_input;
      items.push_back({.message = wrong, .output = {next, 8}, .status = status});
      if (subject.is_mac()) items.push_back({.key = wrong, .status = status});
      if (subject.is_xof()) items.push_back({.output = wrong, .status = status});
    }
  }

  [[nodiscard]] Case case_of(const Slices& item) const {
    const auto bytes = [&](Slice slice) {
      const auto part = std::span{input}.subspan(slice.offset, slice.size);
      return ByteString(part.begin(), part.end());
    };
    return {bytes(item.message), bytes(item.key), item.output.size};
  }

  // A response is `size` bytes. Every byte of the output that no good item owns must be as it was.
  void check(const Subject& subject, std::span<const Status> statuses,
             std::span<const std::byte> responses, const ByteString& written) const {
    const support::Library stock;
    const std::size_t size = responses.size() / items.size();
    ByteString expected_output = output;
    for (std::size_t i = 0; i < items.size(); ++i) {
      CAPTURE(i);
      const Slices& item = items[i];
      CHECK(statuses[i] == item.status);
      ByteString expected;
      if (item.status == Status::ok) expected = subject.expected(stock, case_of(item)).bytes;
      if (item.status == Status::ok && subject.is_xof()) {
        std::ranges::copy(expected, expected_output.begin() + item.output.offset);
        const auto slice = std::bit_cast<std::array<std::uint8_t, sizeof(Slice)>>(item.output);
        expected.assign(slice.begin(), slice.end());
      }
      expected.resize(size);
      CHECK(std::ranges::equal(responses.subspan(i * size, size),
                               std::as_bytes(std::span{expected})));
    }
    CHECK((written == expected_output));
  }
};

template <class Op, detail::Runtime R>
void check_device_spans(Gpu<R>& gpu, CardUser<R>& caller, std::mt19937& random) {
  const Subject& subject = subject_named(Op::name);
  CAPTURE(subject.name);
  const Scene scene{subject, random};
  std::vector<typename Op::DeviceRequest> records(scene.items.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    const auto& [message, key, output, status] = scene.items[i];
    if constexpr (requires { records[i].key; }) {
      records[i] = {key, message};
    } else if constexpr (requires { records[i].output; }) {
      records[i] = {message, output};
    } else {
      records[i] = message;
    }
  }

  const auto requests = caller.put(records);
  const auto input = caller.put(scene.input);
  for (const Shape shape : subject.shapes()) {
    std::vector<typename Op::DeviceResponse> stale(records.size());
    for (auto& response : stale) randomise(random, response);
    const auto responses = caller.put(stale);
    const auto statuses = caller.put(std::vector<Status>(records.size()));
    const auto output = caller.put(scene.output);
    Dispatcher<Op, Gpu<R>> dispatcher{gpu, {.shape = shape}};
    REQUIRE(dispatcher.run(requests, responses, statuses, {caller.stream(), input, output}) ==
            Status::ok);
    const auto found = caller.get(responses);
    scene.check(subject, caller.get(statuses), std::as_bytes(std::span{found}), caller.get(output));
  }
}

template <detail::Runtime R>
void check_each_kernel(Gpu<R>& gpu, R runtime, std::mt19937& random) {
  using enum Hash;
  REQUIRE(gpu.start());
  CardUser<R> caller{runtime};
  check_device_spans<sha::Compute<sha1>>(gpu, caller, random);
  check_device_spans<sha::Compute<sha256>>(gpu, caller, random);
  check_device_spans<sha::Compute<sha512_224>>(gpu, caller, random);
  check_device_spans<hmac::Compute<sha1>>(gpu, caller, random);
  check_device_spans<hmac::Compute<sha224>>(gpu, caller, random);
  check_device_spans<hmac::Compute<sha512>>(gpu, caller, random);
  check_device_spans<sha3::Compute<224>>(gpu, caller, random);
  check_device_spans<sha3::Shake<128>>(gpu, caller, random);
}

// A back end that this build lacks has skipped the program.
[[maybe_unused]] void check_card(Unbuilt& /*gpu*/, std::mt19937& /*random*/) {
  FAIL("no such back end");
}
template <detail::Runtime R>
void check_card(Gpu<R>& gpu, std::mt19937& random) {
  check_each_kernel(gpu, R{}, random);
}

TEST_CASE("slices at every alignment, and false ones" * doctest::test_suite("device-span")) {
  UnderTest test;
  const std::string name = environment("GBP_TEST_BACKEND", "fake");
  if (name == "cuda") {
    Cuda gpu;
    check_card(gpu, test.random);
  } else if (name == "hip") {
    Hip gpu;
    check_card(gpu, test.random);
  } else {
    FakeMachine machine;
    check_each_kernel(machine.gpu, FakeRuntime{&machine.card}, test.random);
  }
}

}  // namespace
}  // namespace gbp::test::of_hashes
