// The two small kernels that follow an RecordLayout, for every operation. One lays each request
// over the prototype, and the other settles the responses afterwards.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gbp/base/ct.hpp"
#include "gbp/base/kernel.hpp"
#include "gbp/detail/device_span/record_layout.hpp"

namespace gbp::detail {

// What the two kernels know of a call. They are given it as their table. Their batch's `in`,
// `status` and `input_arena` are the caller's, and its `scratch` is the caller's responses.
struct RecordJob {
  RecordLayout layout;
  std::uint32_t request_size = 0, record_size = 0, response_size = 0;
  const std::uint32_t* prototype = nullptr;
  const Status* first_status = nullptr;  // the call's, from which its items are numbered
  std::uint8_t* arena = nullptr;         // the key, and then each item's room for messages
  std::uint32_t* records = nullptr;
  Status* verdicts = nullptr;  // on each request
};

namespace records {

using Word = std::uint32_t;
inline constexpr int width = 16;

GBP_HD Word reversed(Word word) {
  return word << 24 | (word & 0xff00) << 8 | (word >> 8 & 0xff00) | word >> 24;
}

// Shares the indices below `count` out among the lanes. Afterwards each sees what all wrote.
GBP_HD void share_out(auto group, std::uint32_t count, auto visit) {
  group.each([&](int lane) {
    GBP_NO_UNROLL
    for (auto i = static_cast<std::uint32_t>(lane); i < count; i += width) visit(i);
  });
  group.sync();
}

GBP_HD const RecordJob& order_of(auto item) {
  return *static_cast<const RecordJob*>(ItemAccess::batch(item).table);
}

// A request that is refused leaves the prototype's zero or empty slice in its record, on which the
// kernel runs harmlessly.
struct Build {
  static constexpr int lanes = width;

  GBP_HD static Status run(auto group, auto item) {
    const Batch& batch = ItemAccess::batch(item);
    const std::size_t index = ItemAccess::index(item);
    const RecordJob& order = order_of(item);
    const RecordLayout& plan = order.layout;
    const Word* const request = static_cast<const Word*>(batch.in) + index * order.request_size / 4;
    Word* const record = order.records + index * order.record_size / 4;

    share_out(group, order.record_size / 4, [&](Word i) { record[i] = order.prototype[i]; });
    for (const RecordLayout::Field& field : plan.fields) {
      if (field.size == 1) {
        store(group, reinterpret_cast<std::uint8_t*>(record)[field.to],
              reinterpret_cast<const std::uint8_t*>(request)[field.from]);
      }
      share_out(group, field.size / 4,
                [&](Word i) { record[field.to / 4 + i] = request[field.from / 4 + i]; });
    }
    if (plan.draw != RecordLayout::none) {
      store(group, record[(plan.draw + offsetof(Draw, index)) / 4],
            static_cast<Word>(batch.status + index - order.first_status));
    }
    Status verdict = Status::ok;
    if (plan.modulus != RecordLayout::none) verdict = take_number(group, order, request, record);
    auto place = static_cast<Word>(plan.key_bytes + index * plan.message_room());
    for (const RecordLayout::Message& message : plan.messages) {
      if (message.to == RecordLayout::none || verdict != Status::ok) break;
      verdict = take_message(group, item, message, request, record, place);
      place += message.room();
    }
    store(group, order.verdicts[index], verdict);
    return Status::pending;
  }

 private:
  // In constant time, as the number may be secret.
  GBP_HD static Status take_number(auto group, const RecordJob& order, const Word* request,
                                   Word* record) {
    const Word words = order.request_size / 4;
    const auto* const modulus = reinterpret_cast<const Word*>(order.arena + order.layout.modulus);
    share_out(group, words, [&](Word i) { record[i] = reversed(request[words - 1 - i]); });
    Word borrow = 0;
    GBP_NO_UNROLL
    for (Word i = 0; i < words; ++i) {
      borrow = static_cast<Word>((std::uint64_t{record[i]} - modulus[i] - borrow) >> 63);
    }
    group.sync();
    // Whether a request is valid is not secret.
    if (ct::Mask::from_low_bit(borrow).declassify()) return Status::ok;
    share_out(group, words, [&](Word i) { record[i] = 0; });
    return Status::invalid_input;
  }

  GBP_HD static Status take_message(auto group, auto item, const RecordLayout::Message& message,
                                    const Word* request, Word* record, Word place) {
    const Slice slice{request[message.from / 4], request[message.from / 4 + 1]};
    if (!item.has_input(slice)) return Status::invalid_input;
    if (slice.size > message.longest) return message.if_longer;
    std::uint8_t* const copy = order_of(item).arena + place;
    share_out(group, slice.size, [&](Word i) { copy[i] = item.input(slice)[i]; });
    store(group, record[message.to / 4], place);
    store(group, record[message.to / 4 + 1], slice.size);
    return Status::ok;
  }
};

// Puts a refusal in place of what the kernel made of it, and turns a number round.
struct Finalize {
  static constexpr int lanes = width;

  GBP_HD static Status run(auto group, auto item) {
    const Batch& batch = ItemAccess::batch(item);
    const std::size_t index = ItemAccess::index(item);
    const RecordJob& order = order_of(item);
    const Word words = order.response_size / 4;
    const auto response = [&](Word i) -> Word& {
      return static_cast<Word*>(batch.scratch)[index * words + i];
    };

    const Status verdict = order.verdicts[index];
    const Status status = verdict == Status::ok ? batch.status[index] : verdict;
    if (status != Status::ok) {
      share_out(group, words, [&](Word i) { response(i) = 0; });
    } else if (order.layout.modulus != RecordLayout::none) {
      share_out(group, words / 2, [&](Word i) {
        const Word low = response(i);
        response(i) = reversed(response(words - 1 - i));
        response(words - 1 - i) = reversed(low);
      });
    }
    return status;
  }
};

template <class Stage>
struct KernelOf {
  using In = Nothing;  // the order has the real sizes
  using Out = Nothing;
  using Throughput = Stages<Stage>;
};

}  // namespace records

using BuildRecordsKernel = records::KernelOf<records::Build>;
using FinalizeKernel = records::KernelOf<records::Finalize>;

}  // namespace gbp::detail
