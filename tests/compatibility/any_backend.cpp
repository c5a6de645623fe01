#include <gbp/any_backend.hpp>

#include <memory>

#include "check.hpp"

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

struct Idle final : gbp::Channel {
  [[nodiscard]] gbp::Staging staging() const noexcept override { return {}; }
  void launch(gbp::Extent /*extent*/, gbp::Shape /*shape*/) noexcept override {}
  [[nodiscard]] Status poll() noexcept override { return Status::ok; }
};

struct Answers {
  template <gbp::Kernel K>
  gbp::Result<std::unique_ptr<gbp::Channel>> open(const gbp::ChannelOptions& /*options*/) {
    if (answer != Status::ok) return answer;
    return {std::make_unique<Idle>()};
  }
  Status answer;
};

static_assert(gbp::Backend<gbp::AnyBackend<Answers>, Copy>);

}  // namespace

int main() {
  Answers first{Status::ok};
  Answers second{Status::ok};
  gbp::AnyBackend both{&first, &second};
  for (const Status passed_over : {Status::unsupported, Status::no_device, Status::forked}) {
    first.answer = passed_over;
    CHECK(both.open<Copy>({}));
  }
  first.answer = Status::no_resources;
  CHECK(both.open<Copy>({}).status() == Status::no_resources);

  gbp::AnyBackend<Answers, Answers> one{nullptr, &second};
  CHECK(one.open<Copy>({}));
  gbp::AnyBackend<Answers, Answers> none{nullptr, nullptr};
  CHECK(none.open<Copy>({}).status() == Status::unsupported);
  return 0;
}
