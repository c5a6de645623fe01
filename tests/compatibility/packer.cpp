#include <gbp/packer.hpp>

#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <memory>
#include <span>
#include <vector>

#include "check.hpp"

using gbp::Status;

namespace {

// Adds a shared number to each byte, and gives the item's draw back.
struct ShiftKernel {
  struct In {
    gbp::Slice shift, text, shifted;
    gbp::Draw draw;
  };
  using Out = In;
  struct Only {
    static constexpr int lanes = 1;
    GBP_HD static Status run(auto /*group*/, auto item) {
      const In& in = item.in();
      for (std::uint32_t i = 0; i < in.text.size; ++i) {
        item.output(in.shifted)[i] = item.input(in.text)[i] + item.input(in.shift)[0];
      }
      item.out() = in;
      return Status::ok;
    }
  };
  using Throughput = gbp::Stages<Only>;
};

struct Shift {
  static constexpr gbp::Dependency dependency = gbp::Dependency::full;
  using Kernel = ShiftKernel;
  struct Request {
    std::shared_ptr<const std::uint8_t> shift;
    std::vector<std::uint8_t> text;
  };
  struct Response {
    std::vector<std::uint8_t> text;
    gbp::Draw draw{};
  };

  static Status pack(const Request& request, Kernel::In& in, gbp::Packer& packer) {
    in.shift = packer.shared_input(request.shift);
    in.text = packer.input(request.text);
    in.shifted = packer.output(request.text.size());
    packer.draw(in.draw);
    return Status::ok;
  }

  static Status unpack(const Kernel::Out& out, gbp::Unpacker unpacker, const Request& /*request*/,
                       Response& response) {
    const std::span<const std::uint8_t> text = unpacker.output(out.shifted);
    response = {{text.begin(), text.end()}, out.draw};
    return Status::ok;
  }
};

}  // namespace

int main() {
  gbp::Host host;
  gbp::Dispatcher<Shift, gbp::Host> shift{host, {.arena_bytes = 1024}};
  const auto one = std::make_shared<const std::uint8_t>(1);
  const auto first = shift.call({one, ascii("HAL")});
  const auto second = shift.call({one, {}});
  CHECK(first->text == ascii("IBM") && second->text.empty());
  CHECK(first->draw.seed != second->draw.seed || first->draw.index != second->draw.index);
  CHECK(shift.call({one, std::vector<std::uint8_t>(2000)}).status() == Status::too_large);

  const std::vector<std::uint8_t> arena = hex("010203");
  const gbp::Unpacker unpacker{arena};
  CHECK(spells(unpacker.output({1, 2}), "0203") && unpacker.output({2, 2}).empty());
  return 0;
}
