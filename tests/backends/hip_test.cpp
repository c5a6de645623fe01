#include "gbp/hip.hpp"

#include <filesystem>

#include "gbp/dispatcher.hpp"
#include "gbp/ops/x25519.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

TEST_CASE("the HIP back end links, and without a card says that there is none") {
  if (std::filesystem::exists("/dev/kfd")) skip("this machine has AMD's driver");
  Hip gpu;
  CHECK(Dispatcher<x25519::Derive, Hip>{gpu}.call({}).status() == Status::no_device);
  CHECK(Dispatcher<x25519::Keygen, Hip>{gpu}.call().status() == Status::no_device);
  CHECK(gpu.last_error() == "no AMD card was found");
}

}  // namespace
}  // namespace gbp::test
