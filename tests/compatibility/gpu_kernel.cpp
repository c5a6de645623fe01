// Runs the kernel that gpu_kernel.cu compiles.
#include "gpu_kernel.hpp"

#include <gbp/cuda.hpp>
#include <thread>

#include "check.hpp"

using gbp::Status;

int main() {
  gbp::Cuda gpu;
  const auto opened = gpu.open<Scale<int, 3>>({.capacity = {.items = 1}});
  if (opened.status() == Status::no_device) return skipped(gpu.last_error());

  gbp::Channel& channel = **opened;
  *static_cast<int*>(channel.staging().in) = 14;
  channel.launch({.items = 1}, gbp::Shape::automatic);
  while (channel.poll() == Status::pending) std::this_thread::yield();
  CHECK(*channel.staging().status == Status::ok && *static_cast<int*>(channel.staging().out) == 42);
  return 0;
}
