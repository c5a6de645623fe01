// The five AES kernels and their records. Each takes all three key sizes, and trusts nothing in its
// record.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gbp/base/kernel.hpp"
#include "gbp/base/record.hpp"
#include "gbp/crypto/aes/modes.hpp"

namespace gbp::aes {

// A message for CTR or CBC that is on the card already. The result goes to the start of `output`,
// which may be where `input` starts. Any other overlap with what is read is `invalid_input`.
struct DeviceMessage {
  Slice key{};  // these three are in the call's input
  Slice iv{};
  Slice input{};
  Slice output{};  // in the call's output

  [[nodiscard]] constexpr auto gbp_bounds() const {
    return detail::SliceBounds::of({key, iv, input}, output);
  }
};

// The same for GCM. The tag follows the ciphertext: in `output` to seal, and in `input` to open.
struct DeviceGcmMessage {
  Slice key{};
  Slice iv{};
  Slice input{};
  Slice output{};
  Slice associated_data{};  // in the call's input
  std::uint32_t tag_size = 16;

  [[nodiscard]] constexpr auto gbp_bounds() const {
    return detail::SliceBounds::of({key, iv, input, associated_data}, output);
  }
};

}  // namespace gbp::aes

namespace gbp::detail::fips197 {

enum class Mode : u8 { ctr, cbc_encrypt, cbc_decrypt, gcm_seal, gcm_open };

template <Mode M>
inline constexpr bool is_gcm = M == Mode::gcm_seal || M == Mode::gcm_open;

// The sizes of a request's parts, on the host or on the card.
template <Mode M>
struct Sizes {
  std::size_t key = 0;
  std::size_t iv = 0;
  std::size_t input = 0;
  std::size_t associated_data = 0;
  std::size_t tag = 0;

  [[nodiscard]] GBP_HD Status check() const {
    if (key != 16 && key != 24 && key != 32) return Status::invalid_input;
    if constexpr (is_gcm<M>) {
      const bool is_standard = tag == 4 || tag == 8 || (tag >= 12 && tag <= 16);
      if (iv == 0 || !is_standard) return Status::invalid_input;
      if (M == Mode::gcm_open && input < tag) return Status::invalid_input;
    } else {
      if (iv != block_size) return Status::invalid_input;
    }
    if (longest_part() > longest_message) return Status::too_large;
    return is_gcm<M> || M == Mode::ctr || input % block_size == 0 ? Status::ok
                                                                  : Status::invalid_input;
  }

  // These require sizes that pass the check.
  [[nodiscard]] GBP_HD std::size_t message() const {
    return M == Mode::gcm_open ? input - tag : input;
  }
  [[nodiscard]] GBP_HD std::size_t output() const {
    return M == Mode::gcm_seal ? input + tag : message();
  }
  [[nodiscard]] GBP_HD std::size_t longest_part() const {
    return message() > iv + associated_data ? message() : iv + associated_data;
  }
};

GBP_HD bool overlap(Input a, Input b) {
  const auto a_start = reinterpret_cast<std::uintptr_t>(a.data());
  const auto b_start = reinterpret_cast<std::uintptr_t>(b.data());
  return !a.empty() && !b.empty() && a_start < b_start + b.size() && b_start < a_start + a.size();
}

// With four lanes a pass is 512 bytes, so eight short messages share a wave of 32. On an H200, CTR
// over messages of 16 KiB gives 426 GB/s narrow and 407 wide for 65,536; for 2,048, 183 and 351.
inline constexpr int narrow_lanes = 4;
inline constexpr int wide_lanes = 32;

struct CipherScratch {
  KeyStore keys;
};
struct GcmScratch {
  KeyStore keys;
  std::array<Chunk, wide_lanes> shares;
};

template <Mode M, int Lanes>
struct CipherStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const aes::DeviceGcmMessage in = widened(item.in());
    const Sizes<M> sizes{in.key.size, in.iv.size, in.input.size, in.associated_data.size,
                         in.tag_size};
    if (const Status checked = sizes.check(); checked != Status::ok) return checked;
    const Slice written{in.output.offset, static_cast<u32>(sizes.output())};
    if (!has_true_slices(item, in, written)) return Status::invalid_input;

    const Status status = compute(group, item, in, item.output(written), sizes.message());
    wipe_scratch(group, item.scratch());
    store(group, item.out(), written);
    return status;
  }

 private:
  GBP_HD static aes::DeviceGcmMessage widened(const aes::DeviceGcmMessage& in) { return in; }
  GBP_HD static aes::DeviceGcmMessage widened(const aes::DeviceMessage& in) {
    return {in.key, in.iv, in.input, in.output, {}, 0};
  }

  GBP_HD static bool has_true_slices(auto item, const aes::DeviceGcmMessage& in, Slice written) {
    if (!item.has_output(in.output) || in.output.size < written.size) return false;
    const Output output = item.output(written);
    const auto is_apart = [&](Slice slice) {
      return item.has_input(slice) && !overlap(item.input(slice), output);
    };
    const bool is_in_place =
        item.has_input(in.input) && item.input(in.input).data() == output.data();
    return is_apart(in.key) && is_apart(in.iv) && is_apart(in.associated_data) &&
           (is_in_place || is_apart(in.input));
  }

  // `size` is the message's, without a tag.
  template <class Group>
  GBP_HD static Status compute(Group group, auto item, const aes::DeviceGcmMessage& in,
                               Output output, std::size_t size) {
    const Input input = item.input(in.input);
    const Job job{expand_key(group, item.scratch().keys, item.input(in.key)), item.input(in.iv),
                  input.first(size), output.first(size)};
    if constexpr (M == Mode::ctr) {
      ctr(group, job);
    } else if constexpr (M == Mode::cbc_encrypt) {
      static_assert(Lanes == 1);
      group.each([&](int /*lane*/) { cbc_encrypt(job); });
    } else if constexpr (M == Mode::cbc_decrypt) {
      cbc_decrypt(group, job);
    } else {
      const Gcm<Group> gcm{group, job, item.scratch().shares.data(),
                           item.input(in.associated_data)};
      if constexpr (M == Mode::gcm_seal) {
        gcm.seal(bytes_from(output, size));
      } else {
        return gcm.open(bytes_from(input, size));
      }
    }
    return Status::ok;
  }

  // Only as much as these lanes have used.
  GBP_HD static void wipe_scratch(auto group, auto& scratch) {
    group.sync();
    group.each([&](int lane) {
      const auto own = static_cast<std::size_t>(lane);
      for (std::size_t i = own; i < scratch.keys.size(); i += Lanes) scratch.keys[i] = {};
      if constexpr (is_gcm<M>) scratch.shares[own] = {};
    });
  }
};

// The response is the part of the output that was written.
template <Mode M>
struct CipherKernel {
  using In = std::conditional_t<is_gcm<M>, aes::DeviceGcmMessage, aes::DeviceMessage>;
  using Out = Slice;
  using Scratch = std::conditional_t<is_gcm<M>, GcmScratch, CipherScratch>;
  static constexpr bool wipes_scratch = true;
  using Throughput = Stages<CipherStage<M, narrow_lanes>>;
  using Latency = Stages<CipherStage<M, wide_lanes>>;
};

// More lanes would have nothing to do.
template <>
struct CipherKernel<Mode::cbc_encrypt> {
  using In = aes::DeviceMessage;
  using Out = Slice;
  using Scratch = CipherScratch;
  static constexpr bool wipes_scratch = true;
  using Throughput = Stages<CipherStage<Mode::cbc_encrypt, 1>>;
};

}  // namespace gbp::detail::fips197
