#pragma once

#include <chrono>
#include <cstdint>

#include "gbp/base/kernel.hpp"
#include "gbp/observer.hpp"

namespace gbp {

// A dispatcher's limits. Memory for them is allocated only as load calls for it.
struct Options {
  // Items in one batch, or the operation's `largest_batch` if it has a smaller one.
  std::uint32_t max_batch = 16384;
  // Requests that one thread may have in flight. One more gets `queue_full`. A request counts until
  // shortly after its callback has returned.
  std::uint32_t max_in_flight = 16384;
  // Batches that the primary worker may have in flight. The secondary workers, which join it under
  // heavy load, have up to two each. As many device-span calls may hold a workspace at once.
  std::uint32_t streams = 8;
  // Worker threads to use under heavy load, up to 16. Zero means three quarters of the cores, from
  // 1 to 12. Dispatchers share these threads, and those of confined operations a second set.
  std::uint32_t workers = 0;
  // Bytes in each arena that the operation has. Zero means the operation's own `arena_bytes`, or
  // else 1 MiB. A request that needs more is `too_large`; an Ed25519 or RSA one needs up to 4 KiB,
  // and an ML-DSA one 84. Long requests have arenas of their own, which are no smaller.
  std::uint32_t arena_bytes = 0;
  // Entries to precompute, or fewer if the process may not lock that much memory. A refill starts
  // before more than half are gone, and each expires within a minute. With zero, each is made on
  // demand.
  std::uint32_t stock = 4096;
  // How long memory may lie unused before it is freed, up to a day. That is a secondary worker's
  // channels and, after at least a second, the slots of requests. The primary worker keeps its
  // channels, because other dispatchers would wait while it opened or closed one.
  std::chrono::milliseconds linger{5000};
  // A worker spins for about 0.1 ms around the end of each batch, as waking takes time, and a burst
  // of large requests wakes several workers at once. False saves that CPU time, and has results
  // come about 0.1 ms later.
  bool spin = true;
  // `automatic` lets the back end choose by batch size.
  Shape shape = Shape::automatic;
  // What a forked child does if it cannot use its parent's device: run the kernel on the worker and
  // say so on standard error, or fail with `forked`.
  bool cpu_after_fork = true;
  // How long a request may take before it fails with `timed_out`, up to a day. Zero means no limit.
  // The clock is coarse, so a request may fail after three quarters of this. The back end first
  // gets ten seconds to open. For run() and for a CompletionQueue it counts from the batch's
  // launch, and is kept by the worker, so not while a driver blocks that. A late request counts as
  // a fault of the back end only if the back end has finished no work at all meanwhile.
  std::chrono::milliseconds deadline{0};
  // False starts no thread. The dispatcher's callers then do a worker's part, callbacks included,
  // and whoever has submitted a request calls Dispatcher::advance() until it ends. The deadline
  // counts from a batch's launch, and only 8 KiB of the caller's stack are wiped.
  bool own_threads = true;
  // Null, or something that outlives the dispatcher.
  Observer* observer = nullptr;
  // If not zero, the stock is sized by use: it starts with about this many entries, doubles up to
  // `stock` while they go quickly, and shrinks again when they do not. That suits a process which
  // may need only a few, as it then precomputes little that is never used.
  std::uint32_t least_stock = 0;
  // For a CPU back end that takes as long over one item as over this many. Fewer requests then wait
  // for more, until twice that time has passed since the previous launch.
  std::uint32_t least_batch = 0;
};

}  // namespace gbp
