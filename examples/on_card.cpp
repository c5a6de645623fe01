// Hashes two messages that are in a card's memory, and leaves their digests there.

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>
#include <gbp/cuda.hpp>
#include <gbp/dispatcher.hpp>
#include <gbp/ops/sha.hpp>
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <system_error>

namespace {

using Hasher = gbp::Dispatcher<gbp::sha::Compute<gbp::sha::Hash::sha256>, gbp::Cuda>;

struct Arrays {
  std::array<std::uint8_t, 5> text{'a', 'b', 'c', 'd', 'e'};
  std::array<gbp::Slice, 2> messages{{{0, 3}, {3, 2}}};  // "abc" and "de"
  std::array<Hasher::DeviceResponse, 2> digests{};
  std::array<gbp::Status, 2> statuses{};
};

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error{cudaGetErrorString(error)};
}

}  // namespace

int main() try {
  gbp::Cuda gpu;
  if (!gpu.start()) throw std::runtime_error{"there is no usable card"};

  Arrays here;
  void* memory = nullptr;
  check(cudaMalloc(&memory, sizeof here));
  check(cudaMemcpy(memory, &here, sizeof here, cudaMemcpyHostToDevice));
  auto* const there = static_cast<Arrays*>(memory);
  cudaStream_t stream = nullptr;  // the default one

  Hasher hash{gpu};
  const gbp::Status queued =
      hash.run({there->messages.data(), 2}, {there->digests.data(), 2}, {there->statuses.data(), 2},
               {.stream = stream, .input = {there->text.data(), here.text.size()}});
  if (queued != gbp::Status::ok) throw std::system_error{queued};
  check(cudaStreamSynchronize(stream));

  check(cudaMemcpy(&here, memory, sizeof here, cudaMemcpyDeviceToHost));
  check(cudaFree(memory));
  std::cout << std::hex << std::setfill('0');
  for (const auto& digest : here.digests) {
    for (const unsigned byte : digest) std::cout << std::setw(2) << byte;
    std::cout << '\n';
  }
  return here.statuses == std::array{gbp::Status::ok, gbp::Status::ok} ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
