// The AES kernels, whose keys, texts and associated data are secret. They share their records and
// write to an arena, so they have a runner of their own.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <thread>

#include "gbp/ops/aes.hpp"
#include "subjects.hpp"

namespace gbp::test::of_aes {

using detail::fips197::CipherKernel;
using detail::fips197::Mode;

// The public choices that lead a kernel down different paths.
struct Form {
  std::uint32_t key_size;
  std::uint32_t gcm_iv_size;
  std::uint32_t tag_size;
  std::uint32_t misalignment;
};
inline constexpr std::array forms{Form{16, 12, 16, 0}, Form{24, 70, 13, 1}, Form{32, 1, 4, 0}};

// A whole pass of the widest shape, and a part of another.
inline constexpr std::uint32_t whole_blocks = 4096 + 96;
inline constexpr std::uint32_t room = whole_blocks + 32;
using Text = std::array<std::uint8_t, room>;

inline Slice part_of(Slice slice, const Form& form, std::uint32_t size) {
  return {slice.offset + form.misalignment, size};
}

template <Mode M>
void fill(aes::DeviceMessage& in, const Secrets& secrets, Packer& packer, const Form& form) {
  const std::uint32_t size = whole_blocks + (M == Mode::ctr ? 5 : 0);
  const auto secret = [&] { return packer.input(secrets.make<std::array<std::uint8_t, 48>>()); };
  in = {part_of(secret(), form, form.key_size), part_of(secret(), form, 16),
        part_of(packer.input(secrets.make<Text>()), form, size),
        part_of(packer.output(room), form, size)};
}

// A message to open is sealed here first.
template <Mode M>
void fill(aes::DeviceGcmMessage& in, const Secrets& secrets, Packer& packer, const Form& form) {
  using namespace detail::fips197;
  constexpr std::uint32_t size = whole_blocks + 5;
  const auto key = secrets.make<std::array<std::uint8_t, 48>>();
  const auto iv = secrets.make<std::array<std::uint8_t, 80>>();
  const auto associated = secrets.make<std::array<std::uint8_t, 48>>();
  auto text = secrets.make<Text>();
  if constexpr (M == Mode::gcm_open) {
    const auto part = [&](auto& bytes, std::uint32_t count) {
      return std::span{bytes}.subspan(form.misalignment, count);
    };
    const detail::LoopGroup<1> lane;
    GcmScratch scratch{};
    const Job job{expand_key(lane, scratch.keys, part(key, form.key_size)),
                  part(iv, form.gcm_iv_size), part(text, size), part(text, size)};
    Gcm{lane, job, scratch.shares.data(), part(associated, 21)}.seal(
        part(text, size + form.tag_size).last(form.tag_size));
  }
  in = {part_of(packer.input(key), form, form.key_size),
        part_of(packer.input(iv), form, form.gcm_iv_size),
        part_of(packer.input(text), form, size + (M == Mode::gcm_open ? form.tag_size : 0)),
        part_of(packer.output(room), form, size + form.tag_size),
        part_of(packer.input(associated), form, 21),
        form.tag_size};
}

// Runs `items` of each form in each shape, and shows look() the whole blocks of each output. Throws
// unless each item ends as expected. A forged one has lost a byte of its associated data.
template <Mode M>
void run_mode(auto& backend, std::uint32_t items, const Secrets& secrets, auto look,
              bool is_forged = false) {
  using K = CipherKernel<M>;
  const auto count = static_cast<std::uint32_t>(items * forms.size());
  const Extent capacity{count, count * (room + 256), count * room};
  detail::TypedChannel<K> channel{std::move(*backend.template open<K>({capacity})), capacity};
  for (const Shape shape : {Shape::throughput, Shape::latency}) {
    detail::BatchPacker packer = channel.packer();
    const auto pack = [&](typename K::In& in) {
      fill<M>(in, secrets, packer, forms[packer.used().items % forms.size()]);
      if constexpr (M == Mode::gcm_open) in.associated_data.size -= is_forged ? 1 : 0;
      return Status::ok;
    };
    while (channel.add_item(packer, pack) == Status::ok) {
    }
    channel.launch(packer.used(), shape);
    Status status = Status::pending;
    while ((status = channel.poll()) == Status::pending) std::this_thread::yield();
    for (std::size_t i = 0; i < count; ++i) {
      const Status expected = is_forged ? Status::bad_tag : Status::ok;
      if (status != Status::ok || channel.status(i) != expected) {
        throw std::runtime_error{"an AES item failed"};
      }
      if (is_forged) continue;
      look(std::as_bytes(channel.unpacker().output(channel.outs()[i]).first(whole_blocks)));
    }
    channel.wipe();
  }
}

void run_kernels(auto& backend, std::uint32_t items, const Secrets& secrets, auto look) {
  run_mode<Mode::ctr>(backend, items, secrets, look);
  run_mode<Mode::cbc_encrypt>(backend, items, secrets, look);
  run_mode<Mode::cbc_decrypt>(backend, items, secrets, look);
  run_mode<Mode::gcm_seal>(backend, items, secrets, look);
  run_mode<Mode::gcm_open>(backend, items, secrets, look);
  run_mode<Mode::gcm_open>(backend, items, secrets, look, true);
}

}  // namespace gbp::test::of_aes
