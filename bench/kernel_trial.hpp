#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "gbp/gpu.hpp"
#include "harness.hpp"

namespace gbp::bench {

// Times one launch over inputs that are on the card already. `check` gets the outputs.
template <class K, Runtime R, class Check>
Trial kernel_trial(Gpu<R>& gpu, std::span<const typename K::In> inputs, Check check) {
  const auto ok = [](Outcome outcome) { verify(static_cast<bool>(outcome), outcome.message); };
  const auto allocate = [&](std::size_t size) {
    void* address = nullptr;
    ok(R::allocate(size, address));
    return std::shared_ptr<void>{address, &R::release};
  };
  const std::size_t count = inputs.size();
  const std::size_t out_size = count * sizeof(typename K::Out);
  const auto in = allocate(inputs.size_bytes());
  const auto out = allocate(out_size);
  const auto status = allocate(count * sizeof(Status));
  const Stream stream;  // the default one
  ok(R::upload(in.get(), inputs.data(), inputs.size_bytes(), stream));

  const auto outputs = std::make_shared<std::vector<typename K::Out>>(count);
  return [=, &gpu]() -> Measurement {
    ok(R::zero(out.get(), out_size, stream));
    ok(R::synchronize(stream));
    const Batch batch{static_cast<std::uint32_t>(count), in.get(), out.get(),
                      static_cast<Status*>(status.get())};
    const double seconds = seconds_of([&] {
      verify(gpu.template enqueue<K>(batch, stream.queue) == Status::ok, "the launch failed");
      ok(R::synchronize(stream));
    });
    ok(R::download(outputs->data(), out.get(), out_size, stream));
    ok(R::synchronize(stream));
    verify(check(*outputs), "wrong output");
    return {static_cast<double>(count), seconds};
  };
}

}  // namespace gbp::bench
