// An operation whose requests and responses have any length: it writes each run of equal bytes as
// a count and that byte.

#include <cstdint>
#include <gbp/buffer.hpp>
#include <gbp/conformance.hpp>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <iostream>
#include <string>

namespace {

struct RunLengthKernel {
  struct In {
    gbp::Slice text;  // in the input arena
    gbp::Slice room;  // in the output arena
  };
  struct Out {
    gbp::Slice encoded;  // the part of the room that was used
    std::uint32_t runs;
  };

  struct Encode {
    static constexpr int lanes = 1;

    GBP_HD static gbp::Status run(auto /*group*/, auto item) {
      const auto text = item.input(item.in().text);
      const auto room = item.output(item.in().room);
      std::uint32_t used = 0;
      for (const std::uint8_t byte : text) {
        if (used == 0 || room[used - 1] != byte || room[used - 2] == 255) {
          used += 2;
          room[used - 1] = byte;
        }
        ++room[used - 2];  // the room starts as zeros
      }
      item.out() = {{item.in().room.offset, used}, used / 2};
      return gbp::Status::ok;
    }
  };
  using Throughput = gbp::Stages<Encode>;
};

struct RunLength {
  static constexpr std::string_view name = "run_length";
  static constexpr gbp::Dependency dependency = gbp::Dependency::full;
  using Kernel = RunLengthKernel;
  using Request = gbp::Buffer;
  using Response = gbp::Buffer;

  static gbp::Status screen(const Request& text) noexcept {
    return text.bytes().size() <= 65536 ? gbp::Status::ok : gbp::Status::too_large;
  }
  static gbp::Status pack(const Request& text, Kernel::In& in, gbp::Packer& packer) {
    in = {packer.input(text.bytes()), packer.output(2 * text.bytes().size())};
    return gbp::Status::ok;
  }
  static gbp::Status unpack(const Kernel::Out& out, gbp::Unpacker unpacker, const Request& /*text*/,
                            Response& encoded) {
    encoded = unpacker.output(out.encoded);
    return gbp::Status::ok;
  }

  struct SelfTest {
    static void pack(Kernel::In& in, gbp::Packer& packer) { RunLength::pack("aab", in, packer); }
    static bool check(const Kernel::Out& out, gbp::Unpacker /*unpacker*/) { return out.runs == 2; }
    static void vary(Kernel::In& in, gbp::Packer& packer, unsigned n) {
      RunLength::pack(std::string(std::size_t{100} * n, 'x'), in, packer);
    }
  };
};

}  // namespace

int main() try {
  gbp::Host backend;
  std::cout << gbp::check_conformance<RunLength>(backend) << ".\n";

  gbp::Dispatcher<RunLength, gbp::Host> encode{backend};
  const auto encoded = encode.call("wwwwbbw");
  const auto bytes = encoded->bytes();
  for (std::size_t i = 0; i < bytes.size(); i += 2)
    std::cout << int{bytes[i]} << static_cast<char>(bytes[i + 1]);
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
