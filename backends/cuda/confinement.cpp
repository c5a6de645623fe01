// Confines streams with a green context, which only the driver's API offers. Its functions are
// looked up through the runtime, so that nothing links to the driver.

#include "confinement.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <new>

namespace gbp::detail {

#if CUDA_VERSION >= 12050

namespace {

template <class Function>
bool call_driver(const char* name, auto... arguments) noexcept {
  void* address = nullptr;
  return cudaGetDriverEntryPointByVersion(name, &address, 12050, cudaEnableDefault) ==
             cudaSuccess &&
         address != nullptr && reinterpret_cast<Function*>(address)(arguments...) == CUDA_SUCCESS;
}
#define GBP_DRIVER(function, ...) call_driver<decltype(function)>(#function, __VA_ARGS__)

// Makes a green context with all of the card but about one multiprocessor in 32. Null on failure.
CUgreenCtx make_partition(int index) noexcept {
  CUdevice device = 0;
  CUdevResource all{};
  if (!GBP_DRIVER(cuDeviceGet, &device, index) ||
      !GBP_DRIVER(cuDeviceGetDevResource, device, &all, CU_DEV_RESOURCE_TYPE_SM)) {
    return nullptr;
  }
  unsigned groups = 1;
  CUdevResource spared{};
  CUdevResource rest{};
  CUdevResourceDesc description = nullptr;
  CUgreenCtx partition = nullptr;
  const unsigned spare = std::max(all.sm.smCount / 32, 1U);
  const bool made =
      GBP_DRIVER(cuDevSmResourceSplitByCount, &spared, &groups, &all, &rest,
                 CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING, spare) &&
      GBP_DRIVER(cuDevResourceGenerateDesc, &description, &rest, 1U) &&
      GBP_DRIVER(cuGreenCtxCreate, &partition, description, device, CU_GREEN_CTX_DEFAULT_STREAM);
  return made ? partition : nullptr;
}

// An event may be recorded only on a stream of the context that was current when it was made. A
// green context may be current to one thread at a time, so the caller must hold a lock.
CUevent create_event_in(CUgreenCtx partition) noexcept {
  CUcontext context = nullptr;
  if (!GBP_DRIVER(cuCtxFromGreenCtx, &context, partition) ||
      !GBP_DRIVER(cuCtxPushCurrent, context)) {
    return nullptr;
  }
  CUevent event = nullptr;
  const bool made = GBP_DRIVER(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
  GBP_DRIVER(cuCtxPopCurrent, &context);
  return made ? event : nullptr;
}

}  // namespace

// The static lock is safe across fork: if the parent has been here, the child cannot start the
// driver, and so never comes here.
bool create_confined_stream(Stream& stream) noexcept try {
  static std::mutex mutex;
  static auto& partitions = *new std::map<int, CUgreenCtx>;  // they last as long as the process
  int index = 0;
  int lowest = 0;
  int highest = 0;
  if (cudaGetDevice(&index) != cudaSuccess ||
      cudaDeviceGetStreamPriorityRange(&lowest, &highest) != cudaSuccess) {
    return false;
  }

  const std::lock_guard lock{mutex};
  CUgreenCtx& partition = partitions[index];
  if (partition == nullptr) partition = make_partition(index);
  CUevent marker = partition == nullptr ? nullptr : create_event_in(partition);
  if (marker == nullptr) return false;
  CUstream queue = nullptr;
  if (!GBP_DRIVER(cuGreenCtxStreamCreate, &queue, partition, CU_STREAM_NON_BLOCKING, lowest)) {
    cudaEventDestroy(marker);
    return false;
  }
  stream = {queue, marker};
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

#else

bool create_confined_stream(Stream& /*stream*/) noexcept { return false; }

#endif

}  // namespace gbp::detail
