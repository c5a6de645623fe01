// AES on arrays that are on the card which GBP_TEST_BACKEND names: fake, cuda or hip.

#include <limits>

#include "card.hpp"
#include "card_user.hpp"
#include "cases.hpp"
#include "support/bare_launch.hpp"

namespace gbp::test::of_aes {
namespace {

// Requests in one array, which is both the call's input and its output, and has random bytes
// between their parts. Every byte of it is compared afterwards.
template <class Op>
class Workbench {
 public:
  using Record = typename Op::DeviceRequest;

  std::mt19937 random{1618};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose

  // Its parts are so many bytes past a multiple of 16. The output has bytes to spare.
  Record lay_out(const Case& one, std::size_t input_skew, std::size_t output_skew) {
    Record record{place(one.key, output_skew), place(one.iv, input_skew),
                  place(input_of<Op>(one), input_skew),
                  place(random_data(random, output_of<Op>(one).size() + 3), output_skew)};
    if constexpr (is_gcm<Op>) {
      record.associated_data = place(one.associated_data, input_skew);
      record.tag_size = one.tag_size;
    }
    return record;
  }

  void expect_output(const Record& record, const Case& one) {
    const Data& output = output_of<Op>(one);
    std::ranges::copy(output, after_.begin() + record.output.offset);
    records_.push_back(record);
    outcomes_.push_back({Status::ok, {record.output.offset, size_of(output)}});
  }
  void expect_failure(const Record& record, Status why) {
    records_.push_back(record);
    outcomes_.push_back({why, {}});
  }

  [[nodiscard]] std::uint32_t size() const { return size_of(before_); }

  void check() const {
    on_the_card([&](auto&& card) {
      for (const Shape shape : both_shapes) check(card, shape);
    });
  }

  // The kernel has promised to do this itself, so nothing else would.
  void check_that_scratch_is_wiped() const {
    using K = typename Op::Kernel;
    on_the_card([&](auto&& card) {
      CardUser user{card.runtime};
      for (const Shape shape : both_shapes) {
        const std::size_t count = records_.size();
        const Data zeros(count * sizeof(typename K::Scratch));
        const auto scratch = user.put(zeros);
        const auto memory = user.put(before_);
        const detail::Batch batch{.count = size_of(records_),
                                  .in = user.put(records_).data(),
                                  .out = user.template room_for<Slice>(count).data(),
                                  .status = user.template room_for<Status>(count).data(),
                                  .scratch = scratch.data(),
                                  .input_arena = memory.data(),
                                  .output_arena = memory.data(),
                                  .input_bytes = size(),
                                  .output_bytes = size()};
        REQUIRE(detail::BareLaunch::enqueue<K>(card.gpu, batch, user.stream(), shape) ==
                Status::ok);
        CHECK(user.get(memory) == after_);
        CHECK(user.get(scratch) == zeros);
      }
    });
  }

 private:
  struct Expected {
    Status status;
    Slice written;
  };

  static std::uint32_t size_of(const auto& items) {
    return static_cast<std::uint32_t>(items.size());
  }

  Slice place(const Data& bytes, std::size_t skew) {
    const auto append = [&](const Data& more) {
      for (Data* image : {&before_, &after_}) image->insert(image->end(), more.begin(), more.end());
    };
    append(random_data(random, 16 - size() % 16 + skew));
    const Slice slice{size(), size_of(bytes)};
    append(bytes);
    append(random_data(random, 32));
    return slice;
  }

  template <class R>
  void check(Card<R>& card, Shape shape) const {
    CardUser user{card.runtime};
    Dispatcher<Op, Gpu<R>> dispatcher{card.gpu, {.shape = shape}};
    const auto memory = user.put(before_);
    const auto responses = user.template room_for<Slice>(records_.size());
    const auto statuses = user.template room_for<Status>(records_.size());
    REQUIRE(dispatcher.run(user.put(records_), responses, statuses,
                           {.stream = user.stream(), .input = memory, .output = memory}) ==
            Status::ok);
    const auto ended = user.get(statuses);
    const auto written = user.get(responses);
    for (std::size_t i = 0; i < records_.size(); ++i) {
      CAPTURE(i);
      REQUIRE(ended[i] == outcomes_[i].status);
      REQUIRE(written[i].offset == outcomes_[i].written.offset);
      REQUIRE(written[i].size == outcomes_[i].written.size);
    }
    CHECK(user.get(memory) == after_);
  }

  Data before_;
  Data after_;
  std::vector<Record> records_;
  std::vector<Expected> outcomes_;
};

TEST_SUITE("device-span") {
  TEST_CASE_TEMPLATE("every alignment, apart and in place", Op, Ctr, CbcEncrypt, CbcDecrypt,
                     GcmSeal, GcmOpen) {
    Workbench<Op> bench;
    for (std::size_t input_skew = 0; input_skew < 16; ++input_skew) {
      for (std::size_t output_skew = 0; output_skew < 16; ++output_skew) {
        const bool is_plain = input_skew == 0 || output_skew == 0;
        const Case one = random_case<Op>(bench.random, bench.random() % (is_plain ? 6000 : 100));
        bench.expect_output(bench.lay_out(one, input_skew, output_skew), one);
      }
      for (const std::size_t size : {0U, 47U, 9000U}) {
        const Case one = random_case<Op>(bench.random, size);
        auto record = bench.lay_out(one, input_skew, 0);
        record.output.offset = record.input.offset;
        bench.expect_output(record, one);
      }
    }
    bench.check();
  }

  TEST_CASE_TEMPLATE("a false record fails alone, and writes nothing", Op, Ctr, CbcEncrypt,
                     CbcDecrypt, GcmSeal, GcmOpen) {
    using Record = typename Op::DeviceRequest;
    Workbench<Op> bench;
    Case one = random_case<Op>(bench.random, 64);
    if constexpr (is_gcm<Op>) one.associated_data = random_data(bench.random, 20);
    one = answered<Op>(one);
    std::vector<Record> neighbours(40);
    for (Record& record : neighbours) record = bench.lay_out(one, 0, 0);
    const Record sound = bench.lay_out(one, 0, 0);
    const auto add = [&](const auto& spoil, Status why = Status::invalid_input) {
      Record record = sound;
      spoil(record);
      bench.expect_failure(record, why);
      REQUIRE(!neighbours.empty());
      bench.expect_output(neighbours.back(), one);
      neighbours.pop_back();
    };
    constexpr std::uint32_t most = std::numeric_limits<std::uint32_t>::max();

    const auto misplace = [&](Slice Record::* part) {
      add([&](Record& record) { (record.*part).offset = bench.size() - (record.*part).size + 1; });
      add([&](Record& record) { (record.*part).offset = most - 7; });
      if (part == &Record::output) return;
      add([&](Record& record) { (record.*part).offset = record.output.offset + 16; });
      add([&](Record& record) {
        (record.*part).offset = record.output.offset + 1 - (sound.*part).size;
      });
    };
    for (const auto part : {&Record::key, &Record::iv, &Record::input, &Record::output})
      misplace(part);
    add([](Record& record) { record.output.size -= 4; });
    add([](Record& record) { record.output.size = most; });
    add([](Record& record) { record.key.size = 20; });
    add([](Record& record) { record.iv.size = 0; });
    add([](Record& record) { record.input.size = 2 * longest_message; }, Status::too_large);
    add([](Record& record) { record.input.size = most; }, Status::too_large);
    if constexpr (is_cbc<Op>) add([](Record& record) { --record.input.size; });
    if constexpr (is_gcm<Op>) {
      misplace(&Record::associated_data);
      add([](Record& record) { record.tag_size = 0; });
      add([](Record& record) { record.tag_size = 17; });
      add([](Record& record) { record.associated_data.size = most; }, Status::too_large);
    }
    bench.check();
    bench.check_that_scratch_is_wiped();
  }

  TEST_CASE("a false tag leaves the output as it was, in place too") {
    Workbench<GcmOpen> bench;
    for (std::size_t i = 0; i < 64; ++i) {
      Case one = random_case<GcmOpen>(bench.random, bench.random() % 9000);
      const bool is_forged = i % 3 != 0;
      if (is_forged) flip_a_bit(bench.random, std::span{one.ciphertext});
      auto record = bench.lay_out(one, i % 5, 0);
      if (i % 2 == 0) record.output.offset = record.input.offset;
      if (is_forged) {
        bench.expect_failure(record, Status::bad_tag);
      } else {
        bench.expect_output(record, one);
      }
    }
    bench.check();
    bench.check_that_scratch_is_wiped();
  }
}

}  // namespace
}  // namespace gbp::test::of_aes
