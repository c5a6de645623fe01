#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <atomic>

#include "confinement.hpp"
#include "gbp/detail/cuda_runtime.hpp"
#include "gbp/detail/driver_claim.hpp"
#include "gbp/detail/os/log.hpp"

namespace gbp::detail {
namespace {

constinit DriverClaim driver;

Outcome translate(cudaError_t error) noexcept {
  switch (error) {
    case cudaSuccess: return {};
    case cudaErrorNotReady: return {Status::pending};
    case cudaErrorMemoryAllocation: return {Status::no_resources, cudaGetErrorString(error)};
    default: return {Status::device_error, cudaGetErrorString(error)};
  }
}

void report_unconfined() noexcept {
  static constinit std::atomic_flag reported;
  if (reported.test_and_set()) return;
  log_line("cannot partition the card, so slow batches may delay other operations");
}

// The runtime looks for the driver only once in a process, and repeats a failure for ever. So it is
// not entered until the driver's own interface, which can be asked again, has found a card.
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

cudaStream_t queue(Stream stream) noexcept { return static_cast<cudaStream_t>(stream.queue); }
cudaEvent_t marker(Stream stream) noexcept { return static_cast<cudaEvent_t>(stream.marker); }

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
    const bool has_fp64_forms = 10 * card.major + card.minor <= 100;  // see CudaWave
    const bool fp64 = has_fp64_forms && fp32_to_fp64 <= 2;
    info = {card.name, static_cast<unsigned>(card.multiProcessorCount), card.warpSize, fp64};
    return {};
  });
}

Outcome CudaRuntime::select(int device) noexcept { return translate(cudaSetDevice(device)); }

Outcome CudaRuntime::allocate(std::size_t size, void*& address) noexcept {
  return translate(cudaMalloc(&address, size));
}

void CudaRuntime::release(void* address) noexcept { cudaFree(address); }

Outcome CudaRuntime::pin(void* host, std::size_t size, void*& mapped) noexcept {
  cudaError_t error = cudaHostRegister(host, size, cudaHostRegisterMapped);
  if (error != cudaSuccess) return translate(error);
  error = cudaHostGetDevicePointer(&mapped, host, 0);
  if (error != cudaSuccess) static_cast<void>(unpin(host));
  return translate(error);
}

Outcome CudaRuntime::unpin(void* host) noexcept { return translate(cudaHostUnregister(host)); }

Outcome CudaRuntime::create(Stream& stream, Priority priority) noexcept {
  int lowest = 0;
  int highest = 0;
  cudaStream_t new_queue = nullptr;
  cudaEvent_t new_marker = nullptr;
  cudaError_t error = cudaDeviceGetStreamPriorityRange(&lowest, &highest);
  if (error == cudaSuccess && priority == Priority::confined) {
    if (create_confined_stream(lowest, new_queue, new_marker)) {
      stream = {new_queue, new_marker};
      return {};
    }
    report_unconfined();
  }
  if (error == cudaSuccess) {
    error = cudaStreamCreateWithPriority(&new_queue, cudaStreamNonBlocking,
                                         priority == Priority::foreground ? highest : lowest);
  }
  if (error == cudaSuccess) error = cudaEventCreateWithFlags(&new_marker, cudaEventDisableTiming);
  stream = {new_queue, new_marker};
  return translate(error);
}

void CudaRuntime::destroy(Stream stream) noexcept {
  if (stream.marker != nullptr) cudaEventDestroy(marker(stream));
  if (stream.queue != nullptr) cudaStreamDestroy(queue(stream));
}

Outcome CudaRuntime::upload(void* to, const void* from, std::size_t size, Stream stream) noexcept {
  return translate(cudaMemcpyAsync(to, from, size, cudaMemcpyHostToDevice, queue(stream)));
}

Outcome CudaRuntime::download(void* to, const void* from, std::size_t size,
                              Stream stream) noexcept {
  return translate(cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToHost, queue(stream)));
}

Outcome CudaRuntime::zero(void* address, std::size_t size, Stream stream) noexcept {
  return translate(cudaMemsetAsync(address, 0, size, queue(stream)));
}

Outcome CudaRuntime::mark(Stream stream) noexcept {
  return translate(cudaEventRecord(marker(stream), queue(stream)));
}

Outcome CudaRuntime::reached(Stream stream) noexcept {
  return translate(cudaEventQuery(marker(stream)));
}

Outcome CudaRuntime::synchronize(Stream stream) noexcept {
  return translate(cudaStreamSynchronize(queue(stream)));
}

}  // namespace gbp::detail
