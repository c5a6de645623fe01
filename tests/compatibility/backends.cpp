// The back ends for hardware and the daemon. The argument names the one to run.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <gbp/cards.hpp>
#include <gbp/daemon.hpp>
#include <gbp/device_span.hpp>
#include <gbp/dispatcher.hpp>
#include <gbp/gpu.hpp>
#include <gbp/ops/x25519.hpp>
#include <span>
#include <stdexcept>
#include <thread>

#include "check.hpp"
#include "own_kernel.hpp"

#ifdef GBP_WITH_CUDA
#include <cuda_runtime_api.h>

#include <gbp/cuda.hpp>
#include <gbp/ops/aes.hpp>
#include <gbp/ops/ed25519.hpp>
#include <gbp/pinned.hpp>
#endif
#ifdef GBP_WITH_HIP
#include <gbp/hip.hpp>
#endif
#ifdef GBP_WITH_MULTIBUFFER
#include <gbp/multibuffer.hpp>
#endif

using gbp::Status;
using namespace std::chrono_literals;

namespace {

// Gives the status of a derivation, after checking it against section 6.1 of RFC 7748.
template <class Backend>
Status derive_on(Backend& backend) {
  gbp::Dispatcher<gbp::x25519::Derive, Backend> derive{backend};
  const auto mine = hex<gbp::x25519::PrivateKey>(
      "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a");
  const auto secret = derive.call({mine, {{9}}});
  CHECK(!secret || starts_with(*secret, "8520f0098930a754748b7ddcb43ef75a"));
  return secret.status();
}

void describe_a_card() {
  const gbp::GpuOptions options{1, 4096, false, 8192};
  CHECK(options.device == 1 && options.in_place_bytes == 4096);
  CHECK(!options.fp64 && options.workspace_bytes == 8192);
  const gbp::DeviceInfo info{"a card", 132, 32, true};
  CHECK(info.name == "a card" && info.multiprocessors == 132 && info.wave == 32 && info.fp64);

  std::array<std::uint8_t, 8> bytes{};
  const gbp::DeviceSpan all{bytes.data(), bytes.size()};
  const gbp::DeviceCall call{nullptr, all, {}};
  CHECK(call.stream == nullptr && call.input.data() == bytes.data() && call.output.size() == 0);
}

// Returns false if there is no card.
template <class Gpu>
bool use_a_card(Gpu& gpu) {
  gbp::Cards<Gpu> cards{{1000}};
  CHECK(derive_on(cards) == Status::no_device && !cards.last_error().empty());
  gbp::Cards<Gpu> more;
  more.add({.device = 1000});
  CHECK(more.start().at(0).status() == Status::no_device && gbp::Cards<Gpu>::name == Gpu::name);

  const gbp::Result<gbp::DeviceInfo> card = gpu.start();
  if (card.status() == Status::no_device) return false;
  CHECK(card->multiprocessors > 0 && derive_on(gpu) == Status::ok);
  return true;
}

#ifdef GBP_WITH_CUDA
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

template <class T>
using Array = gbp::Pinned<T, gbp::Cuda>;

// The same message, in host memory.
void seal_pinned(gbp::Cuda& gpu) {
  std::array<std::uint8_t, 1048> own{};
  auto bytes = Array<std::uint8_t>::borrow(gpu, own);
  auto messages = Array<gbp::aes::DeviceGcmMessage>::allocate(gpu, 1);
  auto written = Array<gbp::Slice>::allocate(gpu, 1);
  auto statuses = Array<gbp::Status>::allocate(gpu, 1);
  CHECK(bytes && messages && written && statuses);
  messages->span()[0] = {.key = {0, 16}, .iv = {16, 12}, .input = {32, 1000}, .output = {32, 1016}};

  gbp::Dispatcher<gbp::aes::GcmSeal, gbp::Cuda> seal{gpu};
  const gbp::Status status =
      gbp::run_pinned(seal, {*messages, *written, *statuses, &*bytes, &*bytes});
  CHECK(status == Status::ok);
  CHECK(spells(std::span{own}.last(16), "82048daa815d5a759b837ad523ad3b86"));
}

void run_own_kernel(gbp::Cuda& gpu) {
  const auto opened = gpu.open<Scale<int, 3>>({.capacity = {.items = 1}});
  gbp::Channel& channel = **opened;
  *static_cast<int*>(channel.staging().in) = 14;
  channel.launch({.items = 1}, gbp::Shape::automatic);
  while (channel.poll() == Status::pending) std::this_thread::yield();
  CHECK(*channel.staging().status == Status::ok && *static_cast<int*>(channel.staging().out) == 42);
}

int use_cuda() {
  gbp::Cuda gpu;
  if (!use_a_card(gpu)) return skipped(gpu.last_error());
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreate(&stream) == cudaSuccess);
  sign_on_the_card(gpu, stream);
  seal_on_the_card(gpu, stream);
  seal_pinned(gpu);
  run_own_kernel(gpu);
  return 0;
}
#endif

#ifdef GBP_WITH_HIP
int use_hip() {
  gbp::Hip gpu{{.device = 0}};
  return use_a_card(gpu) ? 0 : skipped(gpu.last_error());
}
#endif

#ifdef GBP_WITH_MULTIBUFFER
int use_multibuffer() {
  using gbp::Multibuffer;
  static_assert(!Multibuffer::runs<Scale<int, 3>>);
  Multibuffer cores{gbp::MultibufferOptions{.threads = 2}};
  CHECK(derive_on(cores) == (Multibuffer::is_available() ? Status::ok : Status::no_device));
  return Multibuffer::is_available() ? 0 : skipped(Multibuffer::last_error());
}
#endif

// GBP_SOCKET names the socket of a running gbpd.
int use_the_daemon() {
  const char* const socket = std::getenv("GBP_SOCKET");  // NOLINT(concurrency-mt-unsafe)
  CHECK(socket != nullptr && gbp::DaemonOptions{}.socket == "/run/gbp/gbpd.sock");
  CHECK(throws<std::invalid_argument>([] { const gbp::Daemon none{{.patience = 0s}}; }));
  gbp::Daemon daemon{{.socket = socket, .user = ::getuid(), .patience = 60s}};
  CHECK(daemon.connect() && daemon.last_error().empty() && derive_on(daemon) == Status::ok);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc == 2);
  describe_a_card();
  const std::string_view name = argv[1];
  if (name == gbp::Daemon::name) return use_the_daemon();
#ifdef GBP_WITH_CUDA
  if (name == gbp::Cuda::name) return use_cuda();
#endif
#ifdef GBP_WITH_HIP
  if (name == gbp::Hip::name) return use_hip();
#endif
#ifdef GBP_WITH_MULTIBUFFER
  if (name == gbp::Multibuffer::name) return use_multibuffer();
#endif
  return skipped("this build has no such back end");
}
