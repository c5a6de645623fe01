// A libFuzzer target for all that gbpd reads from a client: greetings, orders and records.
//
// The input is a greeting, two orders, and then the client's heap. No kernel runs: the back end
// aborts if it is given a record that a kernel could not safely take.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "clerk.hpp"
#include "greeting.hpp"
#include "relay.hpp"

namespace gbp::test {
namespace {

namespace wire = detail::wire;

void insist(bool holds) {
  if (!holds) std::abort();
}

template <class In>
void inspect(const In& in, std::span<const std::uint8_t> arena) {
  const auto bytes_of = [&](Slice slice) {
    insist(slice.offset % Slice::alignment == 0 &&
           std::size_t{slice.offset} + slice.size <= arena.size());
    return arena.subspan(slice.offset, slice.size);
  };
  if constexpr (requires { in.message; }) insist(bytes_of(in.message).size() <= 4096);
  if constexpr (requires { in.x; }) {
    using Key = detail::pkcs1::PublicKey<2048>;
    insist(bytes_of(in.key).size() >= sizeof(Key));
    insist(reinterpret_cast<const Key*>(bytes_of(in.key).data())->e.bits <= 2048);
  }
  if constexpr (requires { in.is_drawn; }) insist(daemon::is_boolean(in.is_drawn));
  if constexpr (requires { in.has_challenge; }) insist(daemon::is_boolean(in.has_challenge));
  if constexpr (requires { in.prefix_is_nonce; }) insist(daemon::is_boolean(in.prefix_is_nonce));
}

template <class K>
class InspectingChannel final : public Channel {
 public:
  explicit InspectingChannel(Extent capacity)
      : layout_{detail::RecordSizes::of<K>(), capacity}, pages_{layout_.staging_size()} {}

  [[nodiscard]] Staging staging() const noexcept override { return layout_.staging(pages_.data()); }
  void launch(Extent extent, Shape /*shape*/) noexcept override {
    const Staging arrays = staging();
    for (const auto& in : std::span{static_cast<const typename K::In*>(arrays.in), extent.items}) {
      inspect(in, {arrays.input_arena, extent.input_bytes});
    }
    std::fill_n(arrays.status, extent.items, Status::ok);
  }
  [[nodiscard]] Status poll() noexcept override { return Status::ok; }
  [[nodiscard]] bool is_tested() const noexcept override { return true; }

 private:
  detail::Layout layout_;
  detail::SecretPages pages_;
};

struct Inspector {
  template <Kernel K>
  Result<std::unique_ptr<Channel>> open(const ChannelOptions& wanted) {
    return {std::make_unique<InspectingChannel<K>>(wanted.capacity)};
  }
};

// One of each kind of Reader.
const daemon::Services& services() {
  static Inspector inspector;
  static const daemon::Services all =
      daemon::RelaysFor<x25519::Derive, ed25519::Sign, ed25519::Verify, rsa::Private<2048>,
                        rsa::Public<2048>, mlkem::Encaps<512>>::on(inspector, {.max_batch = 8});
  return all;
}

// On the heap, where AddressSanitizer sees a step past its end.
struct Memory {
  wire::Board board{};
  std::array<std::byte, 4096> heap{};
};

void serve(std::span<const std::byte> input) {
  const auto take = [&](void* to, std::size_t size) {
    size = std::min(size, input.size());
    std::copy_n(input.begin(), size, static_cast<std::byte*>(to));
    input = input.subspan(size);
    return size;
  };
  std::array<std::byte, sizeof(wire::Hello) + 1> hello{};
  const std::size_t length = take(hello.data(), hello.size());
  for (std::size_t size = 0; size <= length; ++size) {
    const std::vector message(hello.begin(), hello.begin() + size);
    insist(daemon::parse_greeting(message).verdict != wire::Verdict::welcome ||
           size == sizeof(wire::Hello));
  }

  const auto memory = std::make_unique<Memory>();
  for (wire::Desk& desk : std::span{memory->board.desks}.first(2)) {
    take(&desk.order, sizeof desk.order);
    // They wrap, so every value can still be reached, and zeros are a valid order.
    for (std::uint32_t* offset :
         {&desk.order.in, &desk.order.input_arena, &desk.order.out, &desk.order.status}) {
      *offset += sizeof(wire::Board);
    }
  }
  take(memory->heap.data(), memory->heap.size());
  memory->board.launched[0] = 3;
  daemon::Clerk clerk{std::as_writable_bytes(std::span{memory.get(), 1}), services()};
  using enum daemon::Clerk::State;
  for (auto state = owing; state == owing || state == behind; state = clerk.work())
    std::this_thread::yield();
}

}  // namespace
}  // namespace gbp::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gbp::test::serve(std::as_bytes(std::span{data, size}));
  return 0;
}
