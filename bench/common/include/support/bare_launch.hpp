// Launches a kernel by itself, without an operation around it, for benchmarks and tests.
#pragma once

#include "gbp/gpu.hpp"

namespace gbp::detail {

struct BareLaunch {
  // Queues the kernel on a cudaStream_t or hipStream_t, for arrays that are on the card already.
  // This supplies the kernel's table. The caller supplies the scratch, and wipes any secrets.
  template <Kernel K, Launches<K> R>
  static Status enqueue(Gpu<R>& gpu, Batch batch, void* stream, Shape shape = Shape::automatic) {
    Status why = Status::ok;
    auto& card = gpu.device();
    if (batch.count != 0 && card.start(why) && card.template table<K>(batch.table, {stream}, why)) {
      shape = card.template plan<K>(shape, batch.count, Priority::foreground).shape;
      card.check(gpu.runtime_.template launch<K>(batch, shape, card.info(), {stream}), why);
    }
    return why;
  }
};

}  // namespace gbp::detail
