// An operation that needs no request, so that its responses are made before anybody asks.

#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <iostream>
#include <string_view>

namespace {

using SessionId = gbp::Bytes<20, struct SessionIdTag>;

struct SessionIdKernel {
  using In = gbp::Draw;
  using Out = SessionId;

  GBP_HD static gbp::Status run(const In& draw, Out& id) {
    gbp::Rng rng{draw};
    for (std::uint8_t& letter : id) letter = static_cast<std::uint8_t>('a' + rng.below(26));
    return gbp::Status::ok;
  }
};

struct NewSessionId {
  static constexpr gbp::Dependency dependency = gbp::Dependency::zero;
  using Kernel = SessionIdKernel;
  using Request = gbp::Nothing;
  using Response = SessionId;
};

}  // namespace

int main() try {
  gbp::Host backend;
  gbp::Dispatcher<NewSessionId, gbp::Host> ids{backend, {.stock = 1000}};

  for (int i = 0; i < 3; ++i) {
    const SessionId id = *ids.call();  // only the first call waits for a batch
    std::cout << std::string_view{reinterpret_cast<const char*>(id.data()), id.size()} << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
