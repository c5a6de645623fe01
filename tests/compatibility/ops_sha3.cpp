#include <gbp/ops/sha3.hpp>

#include <concepts>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>

#include "check.hpp"

using namespace gbp::sha3;

static_assert(gbp::Operation<Compute<224>> && gbp::Operation<Compute<384>>);
static_assert(gbp::Operation<Compute<512>> && gbp::Operation<Shake<256>>);
static_assert(Compute<256>::name == "sha3_256" && Shake<128>::name == "shake128");
static_assert(std::same_as<Compute<256>::DeviceRequest, gbp::Slice>);
static_assert(std::same_as<Compute<256>::DeviceResponse, DeviceDigest> &&
              DeviceDigest{}.size() == 64);
static_assert(std::same_as<Shake<128>::DeviceRequest, DeviceMessageAndOutput>);
static_assert(std::same_as<Shake<128>::DeviceResponse, gbp::Slice>);
static_assert(DeviceMessageAndOutput{{1, 2}, {3, 4}}.message.offset == 1);
static_assert(DeviceMessageAndOutput{.message = {1, 2}, .output = {3, 4}}.output.offset == 3);

// The known answers are OpenSSL's.
int main() {
  gbp::Host host;
  gbp::Dispatcher<Compute<256>, gbp::Host> hash{host};
  const Digest<256> digest = *hash.call(Message{ascii("abc")});
  CHECK(spells(digest.bytes(), "3a985da74fe225b2045c172d6bd390bd855f086e3e9d525b46bfe24511431532"));

  gbp::Dispatcher<Shake<128>, gbp::Host> shake{host};
  const gbp::Buffer output = *shake.call(MessageAndSize{ascii("abc"), 5});
  CHECK(spells(output.bytes(), "5881092dd8"));
  CHECK(shake.call({.message = {}, .output_size = gbp::longest_message + 1}).status() ==
        gbp::Status::too_large);
  return 0;
}
