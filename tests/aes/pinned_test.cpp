// Calls on pinned host memory, with AES as the operation.

#include "gbp/pinned.hpp"

#include <algorithm>
#include <vector>

#include "card.hpp"
#include "cases.hpp"
#include "gbp/ops/ed25519.hpp"

namespace gbp::test::of_aes {
namespace {

// Short messages that lie so far apart that the call has several parts. Most have no key, so that
// the fake card soon refuses them.
template <class Backend>
struct SparseCall {
  static constexpr std::uint32_t count = 2101;
  static constexpr std::uint32_t spacing = 16U << 10;
  static constexpr bool has_key(std::size_t i) { return i % 300 == 0; }
  template <class T>
  static Pinned<T, Backend> allocate(Backend& gpu, std::size_t size) {
    return std::move(*Pinned<T, Backend>::allocate(gpu, size));
  }

  SparseCall(Backend& gpu, bool in_order, bool in_one_array)
      : sealer{gpu},
        requests{allocate<DeviceGcmMessage>(gpu, count)},
        responses{allocate<Slice>(gpu, count)},
        statuses{allocate<Status>(gpu, count)},
        input{std::move(*Pinned<std::uint8_t, Backend>::borrow(gpu, own_input))},
        apart{allocate<std::uint8_t>(gpu, in_one_array ? 0 : own_input.size())},
        output{in_one_array ? &input : &apart} {
    std::mt19937 random{5};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose
    const auto place = [&](const Data& data, std::uint32_t offset) {
      std::ranges::copy(data, own_input.begin() + offset);
      return Slice{offset, static_cast<std::uint32_t>(data.size())};
    };
    for (std::uint32_t i = 0; i < count; ++i) {
      const Case one{random_data(random, 16), random_data(random, 12), random_data(random, 100)};
      const std::uint32_t from = (in_order ? i : i * 4 % count) * spacing;
      const std::uint32_t to = (in_order ? i : count - 1 - i) * spacing + 1000;
      requests.span()[i] = {
          has_key(i) ? place(one.key, static_cast<std::uint32_t>(i / 300 * 16)) : Slice{},
          place(one.iv, from + 200),
          place(one.plaintext, from + 300),
          {to, 116}};
      expected.push_back(stock_encrypt("GCM", one));
    }
  }

  Status run() { return run_pinned(sealer, {requests, responses, statuses, &input, output}); }

  [[nodiscard]] bool is_right(std::size_t i) const {
    if (!has_key(i)) return statuses.span()[i] == Status::invalid_input;
    const Slice written = responses.span()[i];
    return statuses.span()[i] == Status::ok &&
           std::ranges::equal(output->span().subspan(written.offset, written.size), expected[i]);
  }

  Dispatcher<GcmSeal, Backend> sealer;
  Data own_input = Data(std::size_t{count} * spacing);
  Pinned<DeviceGcmMessage, Backend> requests;
  Pinned<Slice, Backend> responses;
  Pinned<Status, Backend> statuses;
  Pinned<std::uint8_t, Backend> input;
  Pinned<std::uint8_t, Backend> apart;
  Pinned<std::uint8_t, Backend>* output;
  std::vector<Data> expected;
};

TEST_SUITE("device-span") {
  TEST_CASE("pinned arrays give OpenSSL's answers in any layout, and a bad item fails alone") {
    on_the_card([](auto&& card) {
      for (const int layout : {0, 1, 2}) {
        CAPTURE(layout);
        SparseCall call{card.gpu, layout == 0, layout == 2};
        call.requests.span()[600].input.offset = ~0U;
        CHECK(call.run() == Status::invalid_input);
        for (std::size_t i = 0; i < call.count; ++i) CHECK(call.is_right(i) == (i != 600));
      }
    });
  }

  TEST_CASE("a pinned call takes a key, and an operation that says nothing of its slices") {
    on_the_card([]<class R>(Card<R>&& card) {
      using Call = SparseCall<Gpu<R>>;
      auto text = Call::template allocate<std::uint8_t>(card.gpu, 5);
      auto messages = Call::template allocate<Slice>(card.gpu, 1);
      auto signatures = Call::template allocate<ed25519::Signature>(card.gpu, 1);
      auto claims = Call::template allocate<ed25519::DeviceClaim>(card.gpu, 1);
      Pinned<Nothing, Gpu<R>> nothing;
      auto statuses = Call::template allocate<Status>(card.gpu, 1);
      const ed25519::SigningKey key = *ed25519::SigningKey::prepare(ed25519::PrivateKey{{7}});
      messages.span()[0] = {1, 4};
      Dispatcher<ed25519::Sign, Gpu<R>> signer{card.gpu};
      CHECK(run_pinned(signer, {messages, signatures, statuses, &text}, key) == Status::ok);

      claims.span()[0] = {key.public_key(), signatures.span()[0], {1, 4}};
      Dispatcher<ed25519::Verify, Gpu<R>> verifier{card.gpu};
      CHECK(run_pinned(verifier, {claims, nothing, statuses, &text}) == Status::ok);
      text.span()[4] = 1;
      CHECK(run_pinned(verifier, {claims, nothing, statuses, &text}) == Status::bad_signature);
    });
  }

  TEST_CASE("a pinned call that fails gives no response, and leaves nothing behind") {
    FakeMachine machine;
    {
      SparseCall call{machine.gpu, true, false};
      REQUIRE(call.run() == Status::invalid_input);
      // A failed poll of an earlier call's workspace does this call no harm.
      int failures = 0;
      for (const std::size_t nth : {1U, 2U, 3U, 6U, 9U, 12U}) {
        CAPTURE(nth);
        machine.card.fail_call(nth);
        const bool failed = call.run() != Status::invalid_input;
        failures += failed ? 1 : 0;
        for (std::size_t i = 0; i < call.count; ++i) {
          CHECK((failed
                     ? call.statuses.span()[i] != Status::ok && call.responses.span()[i].size == 0
                     : call.is_right(i)));
        }
      }
      CHECK(failures >= 4);
      CHECK((call.run() == Status::invalid_input && call.is_right(0)));

      auto too_few = call.allocate<Status>(machine.gpu, 2);
      CHECK(run_pinned(call.sealer, {call.requests, call.responses, too_few}) ==
            Status::invalid_input);
    }
    CHECK(machine.card.live_resources() == 0);

    FakeMachine without_card;
    without_card.card.set_fault(FakeCard::Fault::absent);
    CHECK(Pinned<Status, FakeGpu>::allocate(without_card.gpu, 1).status() == Status::no_device);
  }
}

}  // namespace
}  // namespace gbp::test::of_aes
