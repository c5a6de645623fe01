// Cuts a call on pinned arrays into parts, so that the bus carries data both ways at once.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "gbp/detail/device_span/device_form.hpp"
#include "gbp/detail/pinned_block.hpp"
#include "gbp/gpu.hpp"

namespace gbp::detail {

// Gives pinned arrays and their calls the private parts that they need.
struct PinnedAccess {
  static auto& device(auto& gpu) { return gpu.device(); }
  static auto* block(const auto* array) { return array == nullptr ? nullptr : array->block_.get(); }
};

// The input is uploaded from front to back, and a part is computed once all that it reads is there.
// The output is downloaded as far as no later part will write. So any layout works, and one in the
// order of the requests overlaps best.
template <class Op, Runtime R>
class PinnedCall {
  using Block = PinnedBlock<R>;
  using Request = typename DeviceForm<Op>::Request;
  using Response = typename DeviceForm<Op>::Response;

 public:
  // Requires at least one request.
  explicit PinnedCall(const auto& arrays) noexcept
      : requests_{PinnedAccess::block(&arrays.requests)},
        responses_{PinnedAccess::block(&arrays.responses)},
        statuses_{PinnedAccess::block(&arrays.statuses)},
        input_{PinnedAccess::block(arrays.input)},
        output_{PinnedAccess::block(arrays.output)},
        uploader_{requests_ != nullptr ? requests_ : statuses_} {}

  // Throws std::bad_alloc, before anything is queued.
  Status run(auto& dispatcher, const auto&... key) {
    for (const Block* const block : blocks()) {
      if (block == nullptr) continue;
      if (!block->process.is_current()) return Status::forked;
      if (&block->device != &statuses_->device) return Status::invalid_input;
    }
    const std::vector<Part> parts = plan();
    Status why = Status::ok;
    bool goes_on =
        statuses_->device.check(statuses_->device.select(), why) && upload(parts, 1, why);
    for (std::size_t i = 1; goes_on && i < parts.size(); ++i) {
      goes_on = uploader_->wait(why) && (i + 1 == parts.size() || upload(parts, i + 1, why));
      if (goes_on) why = compute(dispatcher, parts[i - 1].end, parts[i].end, key...);
      goes_on = why == Status::ok && (!is_in_place() || statuses_->wait(why)) &&
                download(parts[i - 1], parts[i], why);
    }
    return finish(why);
  }

 private:
  // A part is this long so that launching it takes little time beside copying it. It also has
  // enough items to occupy the card, however long they are.
  static constexpr std::size_t part_bytes = std::size_t{16} << 20;
  static constexpr std::size_t least_items = 1024;

  // A part begins where the one before it ends.
  struct Part {
    std::size_t end = 0;         // of its items
    std::size_t input_end = 0;   // of what it and the earlier parts read
    std::size_t output_end = 0;  // of what no later part writes
  };

  static std::size_t size_of(const Block* block) noexcept {
    return block == nullptr ? 0 : block->size;
  }
  [[nodiscard]] bool is_in_place() const noexcept { return input_ != nullptr && input_ == output_; }
  [[nodiscard]] std::array<const Block*, 5> blocks() const noexcept {
    return {requests_, responses_, statuses_, input_, output_};
  }

  // An operation that does not say where its request's slices lie may use any of both arrays.
  [[nodiscard]] SliceBounds bounds_of(std::size_t item) const noexcept {
    [[maybe_unused]] const auto request = [&] {
      return reinterpret_cast<const Request*>(requests_->host()) + item;
    };
    if constexpr (requires { request()->gbp_bounds(); }) {
      return request()->gbp_bounds();
    } else if constexpr (std::is_same_v<Request, Slice>) {
      return {SliceBounds::of({*request()}).input_end, 0};
    } else {
      return {size_of(input_), 0};
    }
  }

  // The first part is empty.
  [[nodiscard]] std::vector<Part> plan() const {
    const std::size_t count = statuses_->size;
    const std::size_t item_bytes = std::max(sizeof(Request) + size_of(input_) / count,
                                            sizeof(Response) + size_of(output_) / count);
    // With one array there is one part. A later upload then overwrites no output, and a failed
    // kernel leaves the input whole.
    if (is_in_place()) return {{}, {count, input_->size, output_->size}};
    const std::size_t step = std::max(part_bytes / item_bytes, least_items);
    std::vector<Part> parts(1);
    for (std::size_t first = 0; first < count; first += step) {
      Part part{std::min(first + step, count), parts.back().input_end, size_of(output_)};
      for (std::size_t item = first; item < part.end; ++item) {
        const SliceBounds bounds = bounds_of(item);
        part.input_end = std::min(std::max(part.input_end, bounds.input_end), size_of(input_));
        parts.back().output_end = std::min(parts.back().output_end, bounds.output_start);
      }
      parts.push_back(part);
    }
    for (std::size_t i = parts.size() - 1; i != 0; --i) {
      parts[i - 1].output_end = std::min(parts[i - 1].output_end, parts[i].output_end);
    }
    return parts;
  }

  bool upload(const std::vector<Part>& parts, std::size_t i, Status& why) const noexcept {
    const Part& before = parts[i - 1];
    const Stream on = uploader_->stream;
    return (requests_ == nullptr || requests_->upload(before.end * sizeof(Request),
                                                      parts[i].end * sizeof(Request), on, why)) &&
           (input_ == nullptr || input_->upload(before.input_end, parts[i].input_end, on, why));
  }

  template <class T>
  static DeviceSpan<T> on_card(const Block* block, std::size_t first, std::size_t last) noexcept {
    if (block == nullptr || first == last) return {};
    return {reinterpret_cast<T*>(block->mirror()) + first, last - first};
  }

  Status compute(auto& dispatcher, std::size_t first, std::size_t last, const auto&... key) const {
    return dispatcher.run(
        key..., on_card<const Request>(requests_, first, last),
        on_card<Response>(responses_, first, last), on_card<Status>(statuses_, first, last),
        {statuses_->stream.queue, on_card<const std::uint8_t>(input_, 0, size_of(input_)),
         on_card<std::uint8_t>(output_, 0, size_of(output_))});
  }

  bool download(const Part& before, const Part& part, Status& why) const noexcept {
    const Stream on = statuses_->stream;
    return statuses_->download(before.end, part.end, on, why) &&
           (responses_ == nullptr || responses_->download(before.end * sizeof(Response),
                                                          part.end * sizeof(Response), on, why)) &&
           (output_ == nullptr || output_->download(before.output_end, part.output_end, on, why));
  }

  // Waits for all that was queued, also after a failure, and wipes the card's copies.
  [[nodiscard]] Status finish(Status so_far) const noexcept {
    Status why = Status::ok;
    uploader_->wait(why);
    statuses_->wait(why);
    for (const Block* const block : blocks()) {
      if (block != nullptr && block->wipe_mirror(why)) block->wait(why);
    }
    return so_far != Status::ok ? so_far : why;
  }

  const Block* requests_;
  const Block* responses_;
  const Block* statuses_;
  const Block* input_;
  const Block* output_;
  const Block* uploader_;  // whose stream the uploads use
};

}  // namespace gbp::detail
