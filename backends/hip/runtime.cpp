#include <hip/hip_runtime_api.h>

#include "gbp/detail/driver_fork_guard.hpp"
#include "gbp/detail/hip_runtime.hpp"
#include "gbp/detail/vendor_runtime.hpp"

namespace gbp::detail {

// HIP's names for what VendorRuntime uses.
struct HipApi {
  using Error = hipError_t;
  using Queue = hipStream_t;
  using Event = hipEvent_t;
  static constexpr auto success = hipSuccess;
  static constexpr auto not_ready = hipErrorNotReady;
  static constexpr auto out_of_memory = hipErrorOutOfMemory;
  static constexpr auto to_device = hipMemcpyHostToDevice;
  static constexpr auto to_host = hipMemcpyDeviceToHost;
  static constexpr auto register_mapped = hipHostRegisterMapped;
  static constexpr auto non_blocking = hipStreamNonBlocking;
  static constexpr auto disable_timing = hipEventDisableTiming;
  static constexpr Error (*allocate)(void**, std::size_t) = &hipMalloc;  // it is overloaded
  static constexpr auto release = &hipFree;
  static constexpr auto error_string = &hipGetErrorString;
  static constexpr auto set_device = &hipSetDevice;
  static constexpr auto host_register = &hipHostRegister;
  static constexpr auto host_unregister = &hipHostUnregister;
  static constexpr auto host_device_pointer = &hipHostGetDevicePointer;
  static constexpr auto priority_range = &hipDeviceGetStreamPriorityRange;
  static constexpr auto stream_create = &hipStreamCreateWithPriority;
  static constexpr auto stream_destroy = &hipStreamDestroy;
  static constexpr auto stream_synchronize = &hipStreamSynchronize;
  static constexpr auto event_create = &hipEventCreateWithFlags;
  static constexpr auto event_destroy = &hipEventDestroy;
  static constexpr auto event_record = &hipEventRecord;
  static constexpr auto event_query = &hipEventQuery;
  static constexpr auto copy_async = &hipMemcpyAsync;
  static constexpr auto fill_async = &hipMemsetAsync;
};
template struct VendorRuntime<HipApi>;

namespace {
constinit DriverForkGuard driver;
}

Outcome HipRuntime::start(int device, DeviceInfo& info) {
  return driver.start([&]() -> Outcome {
    int count = 0;
    if (hipGetDeviceCount(&count) != hipSuccess || count == 0) {
      return {Status::no_device, "no AMD card was found"};
    }
    hipDeviceProp_t card{};
    hipError_t error = hipGetDeviceProperties(&card, device);
    if (error == hipSuccess) error = hipSetDevice(device);
    if (error != hipSuccess) {
      const bool busy = error == hipErrorOutOfMemory;
      return {busy ? Status::no_resources : Status::no_device, hipGetErrorString(error)};
    }
    info = {card.name, static_cast<unsigned>(card.multiProcessorCount), card.warpSize};
    return {};
  });
}

}  // namespace gbp::detail
