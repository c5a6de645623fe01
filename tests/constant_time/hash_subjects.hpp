// The kernels of hashes and MACs, whose keys and messages are secret. They share their records, and
// one writes to an arena, so they have a runner of their own.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <thread>

#include "gbp/ops/hmac.hpp"
#include "gbp/ops/sha3.hpp"
#include "subjects.hpp"

namespace gbp::test::of_hashes {

// The public choices that lead a kernel down different paths.
struct Form {
  std::uint32_t message_size;
  std::uint32_t key_size;
  std::uint32_t misalignment;
};
inline constexpr std::array forms{Form{384, 128, 0}, Form{251, 131, 1}, Form{5, 18, 2}};
inline constexpr std::uint32_t room = 400;

inline Slice secret_slice(const Secrets& secrets, Packer& packer, const Form& form,
                          std::uint32_t size) {
  const Slice all = packer.input(secrets.make<std::array<std::uint8_t, room>>());
  return {all.offset + form.misalignment, size};
}

// Each takes a record that names its hash already.
inline void fill(detail::fips180::HashInput& in, const Secrets& secrets, Packer& packer,
                 const Form& form) {
  in.message = secret_slice(secrets, packer, form, form.message_size);
}

inline void fill(detail::fips180::HmacInput& in, const Secrets& secrets, Packer& packer,
                 const Form& form) {
  in.key = secret_slice(secrets, packer, form, form.key_size);
  in.message = secret_slice(secrets, packer, form, form.message_size);
}

inline void fill(detail::fips202::DigestInput& in, const Secrets& secrets, Packer& packer,
                 const Form& form) {
  in.message = secret_slice(secrets, packer, form, form.message_size);
}

inline void fill(detail::fips202::ShakeInput& in, const Secrets& secrets, Packer& packer,
                 const Form& form) {
  in.message = secret_slice(secrets, packer, form, form.message_size);
  in.output = {packer.output(room).offset + form.misalignment, 195};
}

// Runs `items` of each form in each shape, and shows look() the first 32 bytes of each output.
template <class Op>
void run_kernel(auto& backend, std::uint32_t items, const Secrets& secrets, auto look) {
  using K = typename Op::Kernel;
  const auto count = static_cast<std::uint32_t>(items * forms.size());
  const Extent capacity{count, 2 * count * room, count * room};
  detail::TypedChannel<K> channel{std::move(*backend.template open<K>({capacity})), capacity};
  for (const Shape shape : {Shape::throughput, Shape::latency}) {
    if (shape == Shape::latency && !detail::HasLatencyShape<K>) continue;
    detail::BatchPacker packer = channel.packer();
    const auto pack = [&](typename K::In& in) {
      const Status named = Op::pack({}, in, packer);
      fill(in, secrets, packer, forms[packer.used().items % forms.size()]);
      return named;
    };
    while (channel.add_item(packer, pack) == Status::ok) {
    }
    channel.launch(packer.used(), shape);
    Status status = Status::pending;
    while ((status = channel.poll()) == Status::pending) std::this_thread::yield();
    if (channel.outs().size() != count) throw std::runtime_error{"a hash was not packed"};
    for (std::size_t i = 0; i < count; ++i) {
      if (status != Status::ok || channel.status(i) != Status::ok) {
        throw std::runtime_error{"a hash failed"};
      }
      if constexpr (Op::arenas == Arenas::both) {
        look(std::as_bytes(channel.unpacker().output(channel.outs()[i]).first(32)));
      } else {
        look(std::as_bytes(std::span{channel.outs()[i]}.first(32)));
      }
    }
    channel.wipe();
  }
}

void run_kernels(auto& backend, std::uint32_t items, const Secrets& secrets, auto look) {
  using enum sha::Hash;
  run_kernel<sha::Compute<sha1>>(backend, items, secrets, look);
  run_kernel<sha::Compute<sha256>>(backend, items, secrets, look);
  run_kernel<sha::Compute<sha512>>(backend, items, secrets, look);
  run_kernel<hmac::Compute<sha1>>(backend, items, secrets, look);
  run_kernel<hmac::Compute<sha256>>(backend, items, secrets, look);
  run_kernel<hmac::Compute<sha512_224>>(backend, items, secrets, look);
  run_kernel<sha3::Compute<256>>(backend, items, secrets, look);
  run_kernel<sha3::Shake<128>>(backend, items, secrets, look);
}

}  // namespace gbp::test::of_hashes
