#include <gbp/multibuffer.hpp>

#include <gbp/dispatcher.hpp>
#include <gbp/ops/x25519.hpp>

#include "check.hpp"

using gbp::Multibuffer;
using gbp::Status;

namespace {

struct Copy {
  using In = int;
  using Out = int;
  GBP_HD static Status run(const In& in, Out& out) {
    out = in;
    return Status::ok;
  }
};

static_assert(Multibuffer::name == "multibuffer" && !Multibuffer::runs<Copy>);
static_assert(gbp::MultibufferOptions{2}.threads == 2 && gbp::MultibufferOptions{}.threads == 0);

}  // namespace

int main() {
  Multibuffer plain;
  CHECK(plain.open<Copy>({}).status() == Status::unsupported);

  // RFC 7748, section 6.1.
  Multibuffer cores{{.threads = 2}};
  gbp::Dispatcher<gbp::x25519::Derive, Multibuffer> derive{cores};
  const auto secret =
      derive.call({hex<gbp::x25519::PrivateKey>(
                       "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a"),
                   {{9}}});
  CHECK(Multibuffer::is_available() == Multibuffer::last_error().empty());
  if (!Multibuffer::is_available()) {
    CHECK(secret.status() == Status::no_device);
    return skipped(Multibuffer::last_error());
  }
  CHECK(spells(*secret, "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a"));
  return 0;
}
