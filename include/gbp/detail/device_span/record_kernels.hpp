// Two small kernels that serve device-span calls for every operation, as its RecordLayout directs.
// One builds the main kernel's records by copying each request over the prototype. The other
// finishes the responses after the main kernel has run.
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
  Status* request_statuses = nullptr;  // whether each request was valid
};

namespace records {

using Word = std::uint32_t;
inline constexpr int width = 16;

GBP_HD Word reversed(Word word) {
  return word << 24 | (word & 0xff00) << 8 | (word >> 8 & 0xff00) | word >> 24;
}

// Shares the indices below `count` out among the lanes. Afterwards each sees what all wrote.
GBP_HD void for_each_index(auto group, std::uint32_t count, auto visit) {
  group.each([&](int lane) {
    GBP_NO_UNROLL
    for (auto i = static_cast<std::uint32_t>(lane); i < count; i += width) visit(i);
  });
  group.sync();
}

GBP_HD const RecordJob& job_of(auto item) {
  return *static_cast<const RecordJob*>(ItemAccess::batch(item).table);
}

// If a request is invalid, its record keeps the prototype's zero or empty slice. The main kernel
// then runs on that harmlessly, and Finalize discards its output.
struct Build {
  static constexpr int lanes = width;

  GBP_HD static Status run(auto group, auto item) {
    const Batch& batch = ItemAccess::batch(item);
    const std::size_t index = ItemAccess::index(item);
    const RecordJob& job = job_of(item);
    const RecordLayout& layout = job.layout;
    const Word* const request = static_cast<const Word*>(batch.in) + index * job.request_size / 4;
    Word* const record = job.records + index * job.record_size / 4;

    for_each_index(group, job.record_size / 4, [&](Word i) { record[i] = job.prototype[i]; });
    for (const RecordLayout::Field& field : layout.fields) {
      if (field.size == 1) {
        store(group, reinterpret_cast<std::uint8_t*>(record)[field.to],
              reinterpret_cast<const std::uint8_t*>(request)[field.from]);
      }
      for_each_index(group, field.size / 4,
                     [&](Word i) { record[field.to / 4 + i] = request[field.from / 4 + i]; });
    }
    if (layout.draw != RecordLayout::none) {
      store(group, record[(layout.draw + offsetof(Draw, index)) / 4],
            static_cast<Word>(batch.status + index - job.first_status));
    }
    Status request_status = Status::ok;
    if (layout.modulus != RecordLayout::none)
      request_status = copy_number(group, job, request, record);
    auto place = static_cast<Word>(layout.key_bytes + index * layout.message_room());
    for (const RecordLayout::Message& message : layout.messages) {
      if (message.to == RecordLayout::none || request_status != Status::ok) break;
      request_status = copy_message(group, item, message, request, record, place);
      place += message.room();
    }
    store(group, job.request_statuses[index], request_status);
    return Status::pending;
  }

 private:
  // Copies a big-endian number and checks it against the modulus, in constant time as it may be
  // secret.
  GBP_HD static Status copy_number(auto group, const RecordJob& job, const Word* request,
                                   Word* record) {
    const Word words = job.request_size / 4;
    const auto* const modulus = reinterpret_cast<const Word*>(job.arena + job.layout.modulus);
    for_each_index(group, words, [&](Word i) { record[i] = reversed(request[words - 1 - i]); });
    Word borrow = 0;
    GBP_NO_UNROLL
    for (Word i = 0; i < words; ++i) {
      borrow = static_cast<Word>((std::uint64_t{record[i]} - modulus[i] - borrow) >> 63);
    }
    group.sync();
    // Whether a request is valid is not secret.
    if (ct::Mask::from_low_bit(borrow).declassify()) return Status::ok;
    for_each_index(group, words, [&](Word i) { record[i] = 0; });
    return Status::invalid_input;
  }

  GBP_HD static Status copy_message(auto group, auto item, const RecordLayout::Message& message,
                                    const Word* request, Word* record, Word place) {
    const Slice slice{request[message.from / 4], request[message.from / 4 + 1]};
    if (!item.has_input(slice)) return Status::invalid_input;
    if (slice.size > message.longest) return message.if_longer;
    std::uint8_t* const copy = job_of(item).arena + place;
    for_each_index(group, slice.size, [&](Word i) { copy[i] = item.input(slice)[i]; });
    store(group, record[message.to / 4], place);
    store(group, record[message.to / 4 + 1], slice.size);
    return Status::ok;
  }
};

// Replaces the output of an invalid request by zeros, and turns a number back to big-endian.
struct Finalize {
  static constexpr int lanes = width;

  GBP_HD static Status run(auto group, auto item) {
    const Batch& batch = ItemAccess::batch(item);
    const std::size_t index = ItemAccess::index(item);
    const RecordJob& job = job_of(item);
    const Word words = job.response_size / 4;
    const auto response = [&](Word i) -> Word& {
      return static_cast<Word*>(batch.scratch)[index * words + i];
    };

    const Status request_status = job.request_statuses[index];
    const Status status = request_status == Status::ok ? batch.status[index] : request_status;
    if (status != Status::ok) {
      for_each_index(group, words, [&](Word i) { response(i) = 0; });
    } else if (job.layout.modulus != RecordLayout::none) {
      for_each_index(group, words / 2, [&](Word i) {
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
  using In = Nothing;  // the job has the real sizes
  using Out = Nothing;
  using Throughput = Stages<Stage>;
};

}  // namespace records

using BuildRecordsKernel = records::KernelOf<records::Build>;
using FinalizeKernel = records::KernelOf<records::Finalize>;

}  // namespace gbp::detail
