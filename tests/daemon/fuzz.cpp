// A libFuzzer target for all that gbpd reads from a client: greetings, commands and records.
//
// An input is read as a greeting. It is also read as an operation, and then as changes of three
// bytes each to two valid commands of it. No kernel runs: the back end aborts if it is given a
// record that a kernel could not safely take.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <thread>
#include <type_traits>
#include <vector>

#include "client/command_processor.hpp"
#include "net/greeting.hpp"
#include "service/operation_service.hpp"

namespace gbp::test {
namespace {

namespace wire = detail::wire;

using MlDsaKey = detail::fips204::PreparedKey<detail::fips204::MlDsa<44>>;

void require(bool holds) {
  if (!holds) std::abort();
}

template <class Input>
void inspect(const Input& in, std::span<const std::uint8_t> arena) {
  const auto bytes_of = [&](Slice slice) {
    require(slice.offset % Slice::alignment == 0 &&
            std::size_t{slice.offset} + slice.size <= arena.size());
    return arena.subspan(slice.offset, slice.size);
  };
  if constexpr (requires { in.message; }) require(bytes_of(in.message).size() <= 4096);
  if constexpr (requires { in.context; }) require(bytes_of(in.context).size() <= 255);
  if constexpr (std::is_same_v<Input, detail::InOf<mldsa::Sign<44>>>) {
    require(bytes_of(in.key).size() == sizeof(MlDsaKey));
  }
  if constexpr (requires { in.x; }) {
    using Key = detail::pkcs1::PublicKey<2048>;
    require(bytes_of(in.key).size() >= sizeof(Key));
    require(reinterpret_cast<const Key*>(bytes_of(in.key).data())->e.bits <= 2048);
  }
  if constexpr (requires { in.is_drawn; }) require(daemon::is_boolean(in.is_drawn));
  if constexpr (requires { in.has_challenge; }) require(daemon::is_boolean(in.has_challenge));
  if constexpr (requires { in.prefix_is_nonce; }) require(daemon::is_boolean(in.prefix_is_nonce));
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

// On the heap, where AddressSanitizer sees a step past its end.
struct Memory {
  wire::ControlBlock block{};
  alignas(64) std::array<std::byte, 4096> in{};
  std::array<std::byte, 4096> out{};
  std::array<std::byte, 64> status{};
  std::array<std::byte, sizeof(MlDsaKey)> arena{};
};

// Fills two slots. Returns the end of the record, where a long one has its slices.
template <class Op>
std::span<std::byte> write_valid_commands(Memory& memory) {
  using Key = detail::pkcs1::PrivateKey<2048>;
  static const Key key = detail::pkcs1::KnownCase<2048>{}.key;
  static_assert(sizeof key <= sizeof memory.arena && offsetof(Key, public_key) == 0);
  std::memcpy(memory.arena.data(), &key, sizeof key);

  detail::InOf<Op> record{};
  if constexpr (requires { record.message; }) record.message = {0, 130};
  if constexpr (std::is_same_v<Op, mldsa::Sign<44>>) record.key = {0, sizeof(MlDsaKey)};
  if constexpr (requires { record.x; })
    record.key = {0, daemon::Reader<typename Op::Kernel>::most_bytes};
  std::memcpy(memory.in.data(), &record, sizeof record);
  for (wire::CommandSlot& slot : std::span{memory.block.slots}.first(2)) {
    slot.command = {wire::format_of<Op>,     1,
                    sizeof memory.arena,     offsetof(Memory, in),
                    offsetof(Memory, arena), offsetof(Memory, out),
                    offsetof(Memory, status)};
  }
  memory.block.launched[0] = 3;
  return std::span{memory.in}.first(sizeof record).last(std::min(sizeof record, std::size_t{320}));
}

template <class... Op>
struct Subjects {
  static constexpr std::array writers{&write_valid_commands<Op>...};

  static const daemon::Services& services() {
    static Inspector inspector;
    static const daemon::Services all = daemon::ServicesFor<Op...>::on(inspector, {.max_batch = 8});
    return all;
  }
};
using OneForEachReader =
    Subjects<x25519::Derive, ed25519::Sign, ed25519::Verify, rsa::Private<2048>, rsa::Public<2048>,
             mlkem::Encaps<512>, mldsa::Sign<44>, mldsa::Verify<44>>;

void greet(std::span<const std::byte> input) {
  for (std::size_t size = 0; size <= std::min(input.size(), sizeof(wire::Hello) + 1); ++size) {
    const std::vector message(input.data(), input.data() + size);
    require(daemon::parse_greeting(message).verdict != wire::Verdict::welcome ||
            size == sizeof(wire::Hello));
  }
}

void serve(std::span<const std::uint8_t> input) {
  const auto memory = std::make_unique<Memory>();
  const auto record =
      OneForEachReader::writers[input[0] % OneForEachReader::writers.size()](*memory);
  const std::array<std::span<std::byte>, 4> targets{
      std::as_writable_bytes(std::span{&memory->block.slots[0].command, 1}),
      std::as_writable_bytes(std::span{&memory->block.slots[1].command, 1}), record,
      std::span{memory->arena}.first(2048)};
  for (input = input.subspan(1); input.size() >= 3; input = input.subspan(3)) {
    const unsigned place = input[0] * 256U + input[1];
    const std::span target = targets[place % targets.size()];
    target[place / targets.size() % target.size()] = std::byte{input[2]};
  }

  daemon::CommandProcessor processor{std::as_writable_bytes(std::span{memory.get(), 1}),
                                     OneForEachReader::services()};
  using enum daemon::CommandProcessor::State;
  for (auto state = waiting; state != idle && state != protocol_error; state = processor.work())
    std::this_thread::yield();
}

}  // namespace
}  // namespace gbp::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gbp::test::greet(std::as_bytes(std::span{data, size}));
  if (size != 0) gbp::test::serve({data, size});
  return 0;
}
