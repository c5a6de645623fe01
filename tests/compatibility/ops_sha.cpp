#include <gbp/ops/sha.hpp>

#include <array>
#include <concepts>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>

#include "check.hpp"

using namespace gbp::sha;
using gbp::Status;

template <Hash... H>
constexpr bool are_served = count_from_zero(H...) && (gbp::Operation<Compute<H>> && ...);

static_assert(are_served<Hash::sha1, Hash::sha224, Hash::sha256, Hash::sha384, Hash::sha512,
                         Hash::sha512_224, Hash::sha512_256>);
static_assert(size_of(Hash::sha1) == 20 && size_of(Hash::sha384) == 48);
static_assert(Compute<Hash::sha256>::name == "sha256" && gbp::longest_message >= 16U << 20);
static_assert(std::same_as<Compute<Hash::sha1>::DeviceRequest, gbp::Slice>);
static_assert(std::same_as<Compute<Hash::sha1>::DeviceResponse, DeviceDigest<32>>);
static_assert(std::same_as<Compute<Hash::sha384>::DeviceResponse, DeviceDigest<64>>);

int main() {
  constexpr std::string_view of_abc =
      "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";  // FIPS 180-4's example
  const std::vector<std::uint8_t> bytes = ascii("abc");
  const std::array requests{Message{}, Message{.message = bytes}};
  std::array<Digest, 2> digests;
  std::array<Status, 2> statuses{};

  using Sha256 = gbp::sha::Compute<gbp::sha::Hash::sha256>;
  gbp::Host backend;
  gbp::Dispatcher<Sha256, gbp::Host> hash{backend};

  const auto digest = hash.call({bytes});
  const gbp::Status all = hash.run(requests, digests, statuses);
  CHECK(digest->hash() == Hash::sha256 && spells(digest->bytes(), of_abc));
  CHECK(all == Status::ok && spells(digests[1].bytes(), of_abc));

  CHECK(Digest{}.bytes().empty() && spells(Digest::of(Hash::sha256, bytes).bytes(), of_abc));
  CHECK(spells(Digest::from_bytes(Hash::sha256, hex(of_abc))->bytes(), of_abc));
  CHECK(Digest::from_bytes(Hash::sha1, hex(of_abc)).status() == Status::invalid_input);

  Hasher<Hash::sha256> hasher;
  hasher.update(ascii("a"));
  hasher.update(ascii("bc"));
  CHECK(spells(hasher.digest().bytes(), of_abc));
  return 0;
}
