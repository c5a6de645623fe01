#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include "gbp/detail/device_span/device_form.hpp"
#include "gbp/detail/device_span/device_job.hpp"
#include "gbp/detail/device_span/record_kernels.hpp"
#include "gbp/detail/gpu_channel.hpp"
#include "gbp/detail/os/wipe_stack.hpp"
#include "gbp/detail/workspace.hpp"

namespace gbp::detail {

// The kernels of a device-span call. The last two are null if the requests are the records.
template <Runtime R>
struct DeviceKernels {
  const GpuKernel<R>* main = nullptr;
  const GpuKernel<R>* build_records = nullptr;
  const GpuKernel<R>* finalize = nullptr;
};

// One device-span call: how it is cut into batches, which take turns in one workspace, and their
// launches. The workspace holds, as far as they are needed,
//
//   RecordJob, prototype, key | messages, records, request statuses, scratch
//
// of which the first three come from the host.
template <Runtime R>
class DeviceRun {
 public:
  // Requires a job that has passed its check and has items. A batch has at least one, whatever the
  // `budget` of workspace.
  DeviceRun(GpuDevice<R>& device, const DeviceKernels<R>& kernels, const DeviceJob& job,
            Shape shape, std::size_t budget) noexcept
      : device_{device}, kernels_{kernels}, job_{job}, shape_{shape} {
    const RecordSizes sizes = kernels.main->sizes;
    const std::size_t room = builds_records() ? job.layout->message_room() : 0;
    const std::size_t each = sizes.scratch + (builds_records() ? room + sizes.in + 1 : 0);
    batch_items_ = std::min(job.statuses.count, largest_batch);
    if (each != 0) {
      const std::size_t fit = std::min(budget, largest_budget) / each;
      batch_items_ = std::clamp(fit, std::size_t{1}, batch_items_);
    }
    const auto claim = [&](std::size_t bytes) {
      return std::exchange(size_, size_ + round_up(bytes, alignment));
    };
    if (builds_records()) {
      claim(sizeof(RecordJob));
      prototype_ = claim(sizes.in);
      arena_ = claim(job.layout->key_bytes + batch_items_ * room);
      staged_ = arena_ + job.layout->key_bytes;
      records_ = claim(batch_items_ * sizes.in);
      request_statuses_ = claim(batch_items_);
    }
    scratch_ = claim(batch_items_ * sizes.scratch);
  }

  [[nodiscard]] std::size_t workspace_size() const noexcept { return size_; }
  [[nodiscard]] std::size_t staging_size() const noexcept { return staged_; }

  // Fills the staging, or leaves it zero and says why not.
  Status stage(const Workspace<R>& workspace) const noexcept {
    if (!builds_records()) return Status::ok;
    std::byte* const host = workspace.staging();
    std::byte* const card = workspace.card();
    ::new (host) RecordJob{.layout = *job_.layout,
                           .request_size = static_cast<std::uint32_t>(job_.requests.item_size),
                           .record_size = static_cast<std::uint32_t>(kernels_.main->sizes.in),
                           .response_size = static_cast<std::uint32_t>(job_.responses.item_size),
                           .prototype = reinterpret_cast<const std::uint32_t*>(card + prototype_),
                           .first_status = static_cast<const Status*>(job_.statuses.at(0)),
                           .arena = reinterpret_cast<std::uint8_t*>(card + arena_),
                           .records = reinterpret_cast<std::uint32_t*>(card + records_),
                           .request_statuses = reinterpret_cast<Status*>(card + request_statuses_)};
    Status packed = Status::pending;
    with_stack_wipe([&] {
      BatchPacker packer{{.input_arena = reinterpret_cast<std::uint8_t*>(host + arena_)},
                         {1, job_.layout->key_bytes}};
      packed = job_.pack_prototype(job_.key, host + prototype_, packer);
    });
    if (packed != Status::ok) ct::wipe(host, staged_);
    return packed;
  }

  // Queues all of it. The workspace is null if its size is zero, and has been staged otherwise.
  Status queue(Workspace<R>* workspace) noexcept {
    if (!(device_.*kernels_.main->table)(table_, stream(), failure_)) return failure_;
    if (workspace != nullptr) {
      card_ = workspace->card();
      if (!workspace->begin(job_.stream, failure_)) return failure_;
      if (builds_records() &&
          !check(device_.runtime.upload(card_, workspace->staging(), staged_, stream()))) {
        return failure_;
      }
    }
    for (std::size_t first = 0; first < job_.statuses.count; first += batch_items_) {
      if (!queue_batch(first)) return failure_;
    }
    if (workspace != nullptr) workspace->end(job_.stream, size_, staged_, failure_);
    return failure_;
  }

 private:
  static constexpr std::size_t alignment = 256;
  // These keep the numbers of a launch's groups, and the offsets in an arena, within 32 bits.
  static constexpr std::size_t largest_batch = std::size_t{1} << 22;
  static constexpr std::size_t largest_budget = std::size_t{1} << 31;

  [[nodiscard]] bool builds_records() const noexcept { return job_.layout != nullptr; }
  [[nodiscard]] Stream stream() const noexcept { return {job_.stream}; }
  bool check(Outcome outcome) noexcept { return device_.check(outcome, failure_); }

  bool launch(const GpuKernel<R>& kernel, const Batch& batch) noexcept {
    const Shape shape = (device_.*kernel.plan)(shape_, batch.count, Priority::foreground).shape;
    return check(kernel.launch(device_.runtime, batch, shape, device_.info(), stream()));
  }

  bool queue_batch(std::size_t first) noexcept {
    auto* const statuses = static_cast<Status*>(job_.statuses.at(first));
    // An empty record is never read, but the kernel still computes an address for it.
    const auto part_of = [&](const DeviceArray& array) {
      return array.item_size == 0 ? statuses : array.at(first);
    };
    Batch batch{
        .count = static_cast<std::uint32_t>(std::min(batch_items_, job_.statuses.count - first)),
        .in = part_of(job_.requests),
        .out = part_of(job_.responses),
        .status = statuses,
        .scratch = card_ + scratch_,
        .table = table_,
        .input_arena = static_cast<const std::uint8_t*>(job_.input.at(0)),
        .output_arena = static_cast<std::uint8_t*>(job_.output.at(0)),
        .input_bytes = static_cast<std::uint32_t>(job_.input.count),
        .output_bytes = static_cast<std::uint32_t>(job_.output.count)};
    if (!builds_records()) return launch(*kernels_.main, batch);

    Batch helper_batch = batch;  // see RecordJob
    helper_batch.scratch = std::exchange(helper_batch.out, statuses);
    helper_batch.table = card_;
    batch.in = card_ + records_;
    if (records_ != arena_) {  // or else any slices are still the caller's
      batch.input_arena = reinterpret_cast<const std::uint8_t*>(card_ + arena_);
      batch.input_bytes = static_cast<std::uint32_t>(records_ - arena_);
    }
    return launch(*kernels_.build_records, helper_batch) && launch(*kernels_.main, batch) &&
           (!job_.layout->needs_finalizing() || launch(*kernels_.finalize, helper_batch));
  }

  GpuDevice<R>& device_;
  const DeviceKernels<R>& kernels_;
  const DeviceJob& job_;
  const Shape shape_;
  std::size_t batch_items_ = 0;
  // Offsets in the workspace.
  std::size_t prototype_ = 0, arena_ = 0, records_ = 0, request_statuses_ = 0, scratch_ = 0;
  std::size_t staged_ = 0;
  std::size_t size_ = 0;

  std::byte* card_ = nullptr;
  const void* table_ = nullptr;
  Status failure_ = Status::ok;
};

}  // namespace gbp::detail
