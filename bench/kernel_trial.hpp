#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "gbp/gpu.hpp"
#include "gbp/packer.hpp"
#include "support/bare_launch.hpp"
#include "workload.hpp"

namespace gbp::bench {

// All of a workload as the records and the input arena of one batch.
template <class Op>
struct Packed {
  std::vector<typename Op::Kernel::In> records;
  std::vector<std::uint8_t> arena;

  explicit Packed(const std::vector<typename Op::Request>& requests) : records(requests.size()) {
    // A message for each item, and keys that they share.
    constexpr std::size_t room = sizeof(Message) + Slice::alignment;
    arena.resize(detail::arenas_of<Op>() == Arenas::none ? 1 : requests.size() * room + (1U << 20));
    detail::BatchPacker packer{
        {.input_arena = arena.data()},
        {static_cast<std::uint32_t>(records.size()), static_cast<std::uint32_t>(arena.size())}};
    for (std::size_t i = 0; i < records.size(); ++i) {
      const Status packed = packer.add_item([&] { return pack(requests[i], records[i], packer); });
      verify(packed == Status::ok, "a request cannot be packed");
    }
  }

  static Status pack(const auto& request, auto& record, Packer& packer) {
    if constexpr (Op::dependency != Dependency::full) {
      packer.draw(record);
    } else if constexpr (requires { &Op::pack; }) {
      return Op::pack(request, record, packer);
    } else {
      record = request;
    }
    return Status::ok;
  }
};

template <class Op>
Status respond(typename Op::Kernel::Out& output, const typename Op::Request& request,
               typename Op::Response& response) {
  if constexpr (Op::dependency == Dependency::partial) {
    return Op::finish(Once{output}, request, response);
  } else {
    return Op::unpack(output, Unpacker{{}}, request, response);
  }
}

// Outputs are judged by the responses that they make.
template <class Op>
bool are_right(const Workload<Op>& work, std::span<typename Op::Kernel::Out> outputs) {
  if constexpr (Op::dependency != Dependency::partial &&
                std::is_same_v<typename Op::Kernel::Out, typename Op::Response>) {
    return work.are_right(0, outputs);
  } else {
    std::vector<typename Op::Response> responses(outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (respond<Op>(outputs[i], work.requests[i], responses[i]) != Status::ok) return false;
    }
    return work.are_right(0, responses);
  }
}

template <class K>
constexpr std::size_t scratch_size() {
  if constexpr (requires { typename K::Scratch; }) return sizeof(typename K::Scratch);
  return 1;
}

template <class K, detail::Runtime R>
Status enqueue_kernel(Gpu<R>& gpu, const detail::Batch& batch, void* stream) {
  return detail::BareLaunch::enqueue<K>(gpu, batch, stream);
}

// Times one launch over inputs that are on the card already. `enqueue` may queue another kernel
// with the same records.
template <class Op, detail::Runtime R>
Trial kernel_trial(Gpu<R>& gpu, const Workload<Op>& work,
                   Status (*enqueue)(Gpu<R>&, const detail::Batch&,
                                     void*) = &enqueue_kernel<typename Op::Kernel, R>) {
  using K = typename Op::Kernel;
  const detail::Stream stream;  // the default one
  const auto ok = [](detail::Outcome outcome) {
    verify(static_cast<bool>(outcome), outcome.message);
  };
  const auto allocate = [&](std::size_t size) {
    void* address = nullptr;
    ok(R::allocate(size, address));
    return std::shared_ptr<void>{address, &R::release};
  };
  const auto upload = [&](const auto& array) {
    auto copy = allocate(std::span{array}.size_bytes());
    ok(R::upload(copy.get(), array.data(), std::span{array}.size_bytes(), stream));
    ok(R::synchronize(stream));
    return copy;
  };

  const std::size_t count = work.requests.size();
  const Packed<Op> packed{work.requests};
  const auto in = upload(packed.records);
  const auto arena = upload(packed.arena);
  const auto arena_size = static_cast<std::uint32_t>(packed.arena.size());
  const auto out = allocate(count * sizeof(typename K::Out));
  const auto status = allocate(count * sizeof(Status));
  const auto scratch = allocate(count * scratch_size<K>());
  const auto downloaded = std::make_shared<std::vector<typename K::Out>>(count);

  return [=, &gpu, &work]() -> Measurement {
    const detail::Batch batch{.count = static_cast<std::uint32_t>(count),
                              .in = in.get(),
                              .out = out.get(),
                              .status = static_cast<Status*>(status.get()),
                              .scratch = scratch.get(),
                              .input_arena = static_cast<const std::uint8_t*>(arena.get()),
                              .input_bytes = arena_size};
    const std::span outputs{*downloaded};
    std::vector<Status> statuses(count);
    ok(R::zero(batch.out, outputs.size_bytes(), stream));
    ok(R::zero(batch.status, count, stream));
    ok(R::synchronize(stream));
    const double seconds = seconds_of([&] {
      verify(enqueue(gpu, batch, stream.queue) == Status::ok, "the launch failed");
      ok(R::synchronize(stream));
    });
    ok(R::download(outputs.data(), batch.out, outputs.size_bytes(), stream));
    ok(R::download(statuses.data(), batch.status, count, stream));
    ok(R::synchronize(stream));
    verify(std::ranges::all_of(statuses, [](Status one) { return one == Status::ok; }),
           "an item failed");
    verify(are_right(work, outputs), "wrong output");
    return {static_cast<double>(count), seconds};
  };
}

}  // namespace gbp::bench
