#include <gbp/ops/conformance.hpp>

#include <algorithm>
#include <concepts>
#include <gbp/host.hpp>
#include <memory>

#include "check.hpp"

namespace {

// Passes on the kernels whose result is a slice: AES's and SHAKE's. The rest would take minutes.
struct Choosy {
  template <gbp::Kernel K>
  gbp::Result<std::unique_ptr<gbp::Channel>> open(const gbp::ChannelOptions& options) {
    if constexpr (std::same_as<typename K::Out, gbp::Slice>) {
      return host.open<K>(options);
    } else {
      return gbp::Status::unsupported;
    }
  }
  gbp::Host host;
};

}  // namespace

int main() {
  Choosy backend;
  const gbp::Conformance found = gbp::check_builtin_conformance(backend);
  CHECK(found && std::ranges::count(found.passed, "aes_ctr") == 1);
  CHECK(std::ranges::count(found.declined, "x25519_derive") == 1);
  return 0;
}
