#include <gbp/cuda.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <gbp/dispatcher.hpp>
#include <gbp/ops/aes.hpp>
#include <gbp/ops/ed25519.hpp>
#include <span>

#include "check.hpp"

using gbp::Status;

static_assert(gbp::Cuda::name == "cuda");

namespace {

// Memory that both sides reach, until the program ends.
template <class T>
T* managed(std::size_t count) {
  void* memory = nullptr;
  CHECK(cudaMallocManaged(&memory, count * sizeof(T), cudaMemAttachGlobal) == cudaSuccess);
  std::fill_n(static_cast<T*>(memory), count, T{});
  return static_cast<T*>(memory);
}

// RFC 8032, section 7.1, test 2.
void sign_on_the_card(gbp::Cuda& gpu, cudaStream_t stream) {
  const auto key = *gbp::ed25519::SigningKey::prepare(hex<gbp::ed25519::PrivateKey>(
      "4ccd089b28ff96da9db6c346ec114e0f5b8a319f35aba624da8cf6ed4fb8a6fb"));
  const std::size_t count = 1;
  const std::size_t text_size = 1;
  auto* text = managed<std::uint8_t>(text_size);
  auto* messages = managed<gbp::Slice>(count);
  auto* signatures = managed<gbp::ed25519::Signature>(count);
  auto* statuses = managed<Status>(count);
  text[0] = 0x72;
  messages[0] = {0, 1};

  gbp::Dispatcher<gbp::ed25519::Sign, gbp::Cuda> sign{gpu};
  const gbp::Status queued =
      sign.run(key, {messages, count}, {signatures, count}, {statuses, count},
               {.stream = stream, .input = {text, text_size}});
  CHECK(queued == Status::ok && cudaStreamSynchronize(stream) == cudaSuccess);
  CHECK(statuses[0] == Status::ok &&
        starts_with(signatures[0], "92a009a9f0d4cab8720e820b5f642540"));
  CHECK(*sign.call({key, hex("72")}) == signatures[0]);
}

// The key, the IV and the text are zeros.
void seal_on_the_card(gbp::Cuda& gpu, cudaStream_t stream) {
  const std::size_t count = 1;
  const std::size_t size = 1048;
  auto* bytes = managed<std::uint8_t>(size);
  auto* messages = managed<gbp::aes::DeviceGcmMessage>(count);
  auto* written = managed<gbp::Slice>(count);
  auto* statuses = managed<Status>(count);
  const gbp::aes::DeviceGcmMessage message{
      .key = {0, 16}, .iv = {16, 12}, .input = {32, 1000}, .output = {32, 1016}};
  messages[0] = message;

  gbp::Dispatcher<gbp::aes::GcmSeal, gbp::Cuda> seal{gpu};
  const gbp::Status queued =
      seal.run({messages, count}, {written, count}, {statuses, count},
               {.stream = stream, .input = {bytes, size}, .output = {bytes, size}});
  CHECK(queued == Status::ok && cudaStreamSynchronize(stream) == cudaSuccess);
  CHECK(statuses[0] == Status::ok && written[0].offset == 32 && written[0].size == 1016);
  CHECK(spells(std::span{bytes, size}.last(16), "82048daa815d5a759b837ad523ad3b86"));
}

}  // namespace

int main() {
  gbp::Cuda absent{{.device = 1000}};
  CHECK(absent.last_error().empty());
  CHECK(absent.start().status() == Status::no_device && !absent.last_error().empty());
  gbp::Dispatcher<gbp::aes::GcmSeal, gbp::Cuda> refused{absent};
  CHECK(refused.call({ascii("a key of 16 byte"), ascii("an iv")}).status() == Status::no_device);

  gbp::Cuda gpu;
  const gbp::Result<gbp::DeviceInfo> card = gpu.start();
  if (card.status() == Status::no_device) return skipped(gpu.last_error());
  CHECK(!card->name.empty() && card->multiprocessors > 0 && card->wave == 32);

  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreate(&stream) == cudaSuccess);
  sign_on_the_card(gpu, stream);
  seal_on_the_card(gpu, stream);
  return 0;
}
