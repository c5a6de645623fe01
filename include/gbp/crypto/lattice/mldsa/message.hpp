// From a message to mu, which is all that ML-DSA sees of it (FIPS 204, Algorithms 2 and 7).
#pragma once

#include <cstddef>
#include <span>

#include "gbp/base/status.hpp"
#include "gbp/crypto/lattice/mldsa/sampling.hpp"

namespace gbp::detail::fips204 {

// What a message's bytes are.
enum class Form : u8 {
  pure,     // M, which has a context
  encoded,  // M', as the standard's internal functions take it
  mu,       // the 64 bytes that M' hashes to
};

inline constexpr std::size_t longest_context = 255;

struct MessageView {
  Form form;
  std::span<const u8> bytes;
  std::span<const u8> context;

  [[nodiscard]] GBP_HD Status check() const {
    if (form > Form::mu || context.size() > (form == Form::pure ? longest_context : 0) ||
        (form == Form::mu && bytes.size() != sizeof(Mu))) {
      return Status::invalid_input;
    }
    return bytes.size() > longest_message ? Status::too_large : Status::ok;
  }
};

// For a kernel whose record has a `message`, a `context` and a `form`, which may be anything.
GBP_HD MessageView message_of(auto item) {
  return {item.in().form, item.input(item.in().message), item.input(item.in().context)};
}
GBP_HD Status check_message(auto item) {
  const bool is_inside = item.has_input(item.in().message) && item.has_input(item.in().context);
  return is_inside ? message_of(item).check() : Status::invalid_input;
}

// tr || M' as a sponge's input.
struct MuInput {
  const u8* hash;
  std::span<const u8> context;
  std::span<const u8> bytes;
  std::size_t start;  // of the bytes in M'
  u32 whole_words;

  GBP_HD MuInput(const KeyHash& key_hash, const MessageView& message)
      : hash{key_hash.data()},
        context{message.context},
        bytes{message.bytes},
        start{message.form == Form::pure ? 2 + context.size() : 0},
        whole_words{static_cast<u32>((sizeof key_hash + start + bytes.size()) / 8)} {}

  GBP_HD u64 operator[](u32 i) const {
    const std::size_t offset = std::size_t{8} * i;
    if (offset < sizeof(KeyHash)) return load_word<u64>(hash + offset);
    if (i > whole_words) return 0;
    const std::size_t at = offset - sizeof(KeyHash);
    if (at >= start && i < whole_words) return load_u64_at(bytes, at - start);
    u64 word = 0;
    GBP_NO_UNROLL
    for (unsigned n = 0; n < 8; ++n) word |= u64{byte_at(at + n)} << 8 * n;
    return word;
  }

  // Of M', and of the suffix that follows it.
  [[nodiscard]] GBP_HD u8 byte_at(std::size_t at) const {
    if (at >= start + bytes.size()) return at == start + bytes.size() ? H::suffix : 0;
    if (at >= start) return bytes[at - start];
    return at >= 2 ? context[at - 2] : static_cast<u8>(at * context.size());
  }
};

// On 1 lane or on 32. Requires a message that has passed its check. Its time depends on lengths
// alone.
template <class Group>
GBP_HD void make_mu(Group group, const KeyHash& hash, const MessageView& message, Mu& mu) {
  if (message.form != Form::mu) return fips202::hash_padded<H>(group, mu, MuInput{hash, message});
  group.each([&](int lane) {
    GBP_NO_UNROLL
    for (auto i = static_cast<std::size_t>(lane); i < mu.size(); i += Group::width) {
      mu[i] = message.bytes[i];
    }
  });
  group.sync();
}

}  // namespace gbp::detail::fips204
