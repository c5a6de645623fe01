#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <new>

#include "gbp/detail/cuda_runtime.hpp"
#include "gbp/detail/driver_fork_guard.hpp"
#include "gbp/detail/os/log.hpp"
#include "gbp/detail/vendor_runtime.hpp"

namespace gbp::detail {

// CUDA's names for what VendorRuntime uses.
struct CudaApi {
  using Error = cudaError_t;
  using Queue = cudaStream_t;
  using Event = cudaEvent_t;
  static constexpr auto success = cudaSuccess;
  static constexpr auto not_ready = cudaErrorNotReady;
  static constexpr auto out_of_memory = cudaErrorMemoryAllocation;
  static constexpr auto to_device = cudaMemcpyHostToDevice;
  static constexpr auto to_host = cudaMemcpyDeviceToHost;
  static constexpr auto register_mapped = cudaHostRegisterMapped;
  static constexpr auto non_blocking = cudaStreamNonBlocking;
  static constexpr auto disable_timing = cudaEventDisableTiming;
  static constexpr auto allocate = &cudaMalloc;
  static constexpr auto release = &cudaFree;
  static constexpr auto error_string = &cudaGetErrorString;
  static constexpr auto set_device = &cudaSetDevice;
  static constexpr auto host_register = &cudaHostRegister;
  static constexpr auto host_unregister = &cudaHostUnregister;
  static constexpr auto host_device_pointer = &cudaHostGetDevicePointer;
  static constexpr auto priority_range = &cudaDeviceGetStreamPriorityRange;
  static constexpr auto stream_create = &cudaStreamCreateWithPriority;
  static constexpr auto stream_destroy = &cudaStreamDestroy;
  static constexpr auto stream_synchronize = &cudaStreamSynchronize;
  static constexpr auto event_create = &cudaEventCreateWithFlags;
  static constexpr auto event_destroy = &cudaEventDestroy;
  static constexpr auto event_record = &cudaEventRecord;
  static constexpr auto event_query = &cudaEventQuery;
  static constexpr auto copy_async = &cudaMemcpyAsync;
  static constexpr auto fill_async = &cudaMemsetAsync;
};
template struct VendorRuntime<CudaApi>;

namespace {

constinit DriverForkGuard driver;

// Only the driver's API has green contexts, which confine streams, and stores in a stream's order.
// Its functions are looked up through the runtime, so that nothing links to the driver.
#if CUDA_VERSION >= 12050

// Null if the driver lacks it.
template <class Function>
Function* find_in_driver(const char* name) noexcept {
  void* address = nullptr;
  const auto error = cudaGetDriverEntryPointByVersion(name, &address, 12050, cudaEnableDefault);
  return error == cudaSuccess ? reinterpret_cast<Function*>(address) : nullptr;
}

template <class Function>
bool call_driver(const char* name, auto... arguments) noexcept {
  auto* const function = find_in_driver<Function>(name);
  return function != nullptr && function(arguments...) == CUDA_SUCCESS;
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

// Makes a stream of the lowest priority on the current device, whose kernels stay off a few of its
// multiprocessors, so that other streams' batches can always start there. Returns false, having
// made nothing, if the driver cannot partition this card, as before CUDA 12.5.
//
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

// The default flags put a fence before the store, for the whole system.
bool store_in_order(void* mapped, std::uint32_t value, Stream stream) noexcept {
  static auto* const store = find_in_driver<decltype(cuStreamWriteValue32)>("cuStreamWriteValue32");
  return store != nullptr && store(queue_of<CudaApi>(stream), reinterpret_cast<CUdeviceptr>(mapped),
                                   value, CU_STREAM_WRITE_VALUE_DEFAULT) == CUDA_SUCCESS;
}

#else

bool create_confined_stream(Stream& /*stream*/) noexcept { return false; }
bool store_in_order(void* /*mapped*/, std::uint32_t /*value*/, Stream /*stream*/) noexcept {
  return false;
}

#endif

void report_unconfined() noexcept {
  static constinit std::atomic_flag reported;
  if (reported.test_and_set()) return;
  log_line("cannot partition the card, so slow batches may delay other operations");
}

// CUDA's runtime looks for the driver only once in a process, and repeats a failure for ever. A
// driver may be installed later, so we first ask the driver's own interface, which can be asked
// again, and enter the runtime only once that has found a card.
Outcome find_driver() noexcept {
  void* const library = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_NODELETE);
  if (library == nullptr) return {Status::no_device, "no NVIDIA driver is installed"};
  auto* const get_version =
      reinterpret_cast<decltype(&cuDriverGetVersion)>(::dlsym(library, "cuDriverGetVersion"));
  auto* const init = reinterpret_cast<decltype(&cuInit)>(::dlsym(library, "cuInit"));
  ::dlclose(library);

  int version = 0;  // a thousand times the major version, plus ten times the minor
  if (get_version == nullptr || init == nullptr || get_version(&version) != CUDA_SUCCESS ||
      version / 1000 < CUDART_VERSION / 1000) {
    return {Status::no_device, cudaGetErrorString(cudaErrorInsufficientDriver)};
  }
  // The runtime's errors have the driver's numbers.
  const auto error = static_cast<cudaError_t>(init(0));
  if (error == cudaSuccess) return {};
  return {error == cudaErrorMemoryAllocation ? Status::no_resources : Status::no_device,
          cudaGetErrorString(error)};
}

}  // namespace

Outcome CudaRuntime::start(int device, DeviceInfo& info) {
  return driver.start([&]() -> Outcome {
    if (const Outcome found = find_driver(); !found) return found;
    cudaDeviceProp card{};
    cudaError_t error = cudaGetDeviceProperties(&card, device);
    int fp32_to_fp64 = 0;
    if (error == cudaSuccess) {
      error = cudaDeviceGetAttribute(&fp32_to_fp64, cudaDevAttrSingleToDoublePrecisionPerfRatio,
                                     device);
    }
    if (error == cudaSuccess) error = cudaSetDevice(device);
    if (error != cudaSuccess) {
      const bool busy = error == cudaErrorMemoryAllocation || error == cudaErrorDevicesUnavailable;
      return {busy ? Status::no_resources : Status::no_device, cudaGetErrorString(error)};
    }
#ifdef GBP_WARPGROUPS
    const bool warpgroups = card.major == 9 && card.minor == 0;
#else
    const bool warpgroups = false;
#endif
    const bool fp64 = fp32_to_fp64 <= 2;
    info = {card.name, static_cast<unsigned>(card.multiProcessorCount), card.warpSize, fp64,
            warpgroups};
    return {};
  });
}

Outcome CudaRuntime::create(Stream& stream, Priority priority) noexcept {
  if (priority == Priority::confined) {
    if (create_confined_stream(stream)) return {};
    report_unconfined();
  }
  return VendorRuntime::create(stream, priority);
}

Outcome CudaRuntime::store(void* mapped, std::uint32_t value, Stream stream) noexcept {
  if (store_in_order(mapped, value, stream)) return {};
  return {Status::unsupported, "the driver cannot store a word in a stream's order"};
}

}  // namespace gbp::detail
