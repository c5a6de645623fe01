// cuda.cpp and hip.cpp use a Gpu's members.
#include <gbp/gpu.hpp>

#include "check.hpp"

int main() {
  CHECK(gbp::GpuOptions{}.device == 0 && gbp::GpuOptions{}.fp64);
  for (const gbp::GpuOptions& options :
       {gbp::GpuOptions{1, 4096, false, 8192},
        {.device = 1, .in_place_bytes = 4096, .fp64 = false, .workspace_bytes = 8192}}) {
    CHECK(options.device == 1 && options.in_place_bytes == 4096);
    CHECK(!options.fp64 && options.workspace_bytes == 8192);
  }
  for (const gbp::DeviceInfo& info :
       {gbp::DeviceInfo{"a card", 132, 32, true},
        {.name = "a card", .multiprocessors = 132, .wave = 32, .fp64 = true}}) {
    CHECK(info.name == "a card" && info.multiprocessors == 132 && info.wave == 32 && info.fp64);
  }
  return 0;
}
