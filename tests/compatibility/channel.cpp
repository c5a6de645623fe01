#include <gbp/channel.hpp>

#include <array>
#include <memory>

#include "check.hpp"

using gbp::Priority;
using gbp::Status;

static_assert(count_from_zero(Priority::foreground, Priority::background, Priority::confined));

namespace {

// Negates up to two numbers. conformance.cpp has a whole back end.
class Negator final : public gbp::Channel {
 public:
  [[nodiscard]] gbp::Staging staging() const noexcept override { return staging_; }
  void launch(gbp::Extent extent, gbp::Shape /*shape*/) noexcept override { left_ = extent.items; }
  [[nodiscard]] Status poll() noexcept override {
    if (left_ == 0) return Status::ok;
    --left_;
    out_[left_] = -in_[left_];
    status_[left_] = Status::ok;
    return Status::pending;
  }

 private:
  std::array<int, 2> in_{};
  std::array<int, 2> out_{};
  std::array<Status, 2> status_{};
  gbp::Staging staging_{.in = in_.data(), .out = out_.data(), .status = status_.data()};
  std::uint32_t left_ = 0;
};

}  // namespace

int main() {
  const std::unique_ptr<gbp::Channel> channel = std::make_unique<Negator>();
  const gbp::Staging staging = channel->staging();
  static_cast<int*>(staging.in)[1] = 7;
  channel->launch({.items = 2}, gbp::Shape::automatic);
  while (channel->poll() == Status::pending) {
  }
  CHECK(static_cast<int*>(staging.out)[1] == -7 && staging.status[1] == Status::ok);

  std::uint8_t input = 0;
  std::uint8_t output = 0;
  for (const gbp::Staging& made :
       {gbp::Staging{staging.in, staging.out, staging.status, &input, &output},
        {.in = staging.in, .out = staging.out, .input_arena = &input, .output_arena = &output}}) {
    CHECK(made.in == staging.in && made.out == staging.out);
    CHECK(made.input_arena == &input && made.output_arena == &output);
  }
  for (const gbp::ChannelOptions& options :
       {gbp::ChannelOptions{{1, 2, 3}, Priority::confined, true},
        {.capacity = {.items = 1, .input_bytes = 2, .output_bytes = 3},
         .priority = Priority::confined,
         .is_for_long_requests = true}}) {
    const gbp::Extent capacity = options.capacity;
    CHECK(capacity.items == 1 && capacity.input_bytes == 2 && capacity.output_bytes == 3);
    CHECK(options.priority == Priority::confined && options.is_for_long_requests);
  }
  CHECK(gbp::ChannelOptions{}.priority == Priority::foreground);
  return 0;
}
