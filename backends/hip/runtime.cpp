#include <hip/hip_runtime_api.h>

#include "gbp/detail/driver_claim.hpp"
#include "gbp/detail/hip_runtime.hpp"

namespace gbp::detail {
namespace {

constinit DriverClaim driver;

Outcome translate(hipError_t error) noexcept {
  switch (error) {
    case hipSuccess: return {};
    case hipErrorNotReady: return {Status::pending};
    case hipErrorOutOfMemory: return {Status::no_resources, hipGetErrorString(error)};
    default: return {Status::device_error, hipGetErrorString(error)};
  }
}

hipStream_t queue(Stream stream) noexcept { return static_cast<hipStream_t>(stream.queue); }
hipEvent_t marker(Stream stream) noexcept { return static_cast<hipEvent_t>(stream.marker); }

}  // namespace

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

Outcome HipRuntime::select(int device) noexcept { return translate(hipSetDevice(device)); }

Outcome HipRuntime::allocate(std::size_t size, void*& address) noexcept {
  return translate(hipMalloc(&address, size));
}

void HipRuntime::release(void* address) noexcept { static_cast<void>(hipFree(address)); }

Outcome HipRuntime::pin(void* host, std::size_t size, void*& mapped) noexcept {
  hipError_t error = hipHostRegister(host, size, hipHostRegisterMapped);
  if (error != hipSuccess) return translate(error);
  error = hipHostGetDevicePointer(&mapped, host, 0);
  if (error != hipSuccess) static_cast<void>(unpin(host));
  return translate(error);
}

Outcome HipRuntime::unpin(void* host) noexcept { return translate(hipHostUnregister(host)); }

Outcome HipRuntime::create(Stream& stream, Priority priority) noexcept {
  int lowest = 0;
  int highest = 0;
  hipStream_t new_queue = nullptr;
  hipEvent_t new_marker = nullptr;
  hipError_t error = hipDeviceGetStreamPriorityRange(&lowest, &highest);
  if (error == hipSuccess) {
    error = hipStreamCreateWithPriority(&new_queue, hipStreamNonBlocking,
                                        priority == Priority::foreground ? highest : lowest);
  }
  if (error == hipSuccess) error = hipEventCreateWithFlags(&new_marker, hipEventDisableTiming);
  stream = {new_queue, new_marker};
  return translate(error);
}

void HipRuntime::destroy(Stream stream) noexcept {
  if (stream.marker != nullptr) static_cast<void>(hipEventDestroy(marker(stream)));
  if (stream.queue != nullptr) static_cast<void>(hipStreamDestroy(queue(stream)));
}

Outcome HipRuntime::upload(void* to, const void* from, std::size_t size, Stream stream) noexcept {
  return translate(hipMemcpyAsync(to, from, size, hipMemcpyHostToDevice, queue(stream)));
}

Outcome HipRuntime::download(void* to, const void* from, std::size_t size, Stream stream) noexcept {
  return translate(hipMemcpyAsync(to, from, size, hipMemcpyDeviceToHost, queue(stream)));
}

Outcome HipRuntime::zero(void* address, std::size_t size, Stream stream) noexcept {
  return translate(hipMemsetAsync(address, 0, size, queue(stream)));
}

Outcome HipRuntime::mark(Stream stream) noexcept {
  return translate(hipEventRecord(marker(stream), queue(stream)));
}

Outcome HipRuntime::reached(Stream stream) noexcept {
  return translate(hipEventQuery(marker(stream)));
}

Outcome HipRuntime::synchronize(Stream stream) noexcept {
  return translate(hipStreamSynchronize(queue(stream)));
}

}  // namespace gbp::detail
