#include <gbp/conformance.hpp>

#include <memory>
#include <sstream>
#include <string_view>
#include <vector>

#include "check.hpp"

using gbp::Status;

namespace {

struct Halve {
  static constexpr std::string_view name = "halve";
  static constexpr gbp::Dependency dependency = gbp::Dependency::full;
  struct Kernel {
    using In = int;
    using Out = int;
    GBP_HD static Status run(const In& in, Out& out) {
      out = in / 2;
      return in % 2 == 0 ? Status::ok : Status::invalid_input;
    }
  };
  using Request = int;
  using Response = int;

  struct SelfTest {
    static void pack(int& in, gbp::Packer& /*packer*/) { in = 8; }
    static bool check(const int& out, gbp::Unpacker /*unpacker*/) { return out == 4; }
    static void pack_bad(int& in, gbp::Packer& /*packer*/) { in = 3; }
    static void vary(int& in, gbp::Packer& /*packer*/, unsigned n) {
      in += 2 * static_cast<int>(n);
    }
  };
};

template <class K>
class AtOnce final : public gbp::Channel {
 public:
  AtOnce(gbp::Extent capacity, bool zeroes_failures)
      : in_(capacity.items),
        out_(capacity.items),
        status_(capacity.items),
        input_(capacity.input_bytes),
        output_(capacity.output_bytes),
        staging_{in_.data(), out_.data(), status_.data(), input_.data(), output_.data()},
        zeroes_failures_{zeroes_failures} {}

  [[nodiscard]] gbp::Staging staging() const noexcept override { return staging_; }
  void launch(gbp::Extent extent, gbp::Shape /*shape*/) noexcept override {
    for (std::uint32_t i = 0; i < extent.items; ++i) {
      status_[i] = K::run(in_[i], out_[i]);
      if (status_[i] != Status::ok && zeroes_failures_) out_[i] = {};
    }
  }
  [[nodiscard]] Status poll() noexcept override { return Status::ok; }

 private:
  std::vector<typename K::In> in_;
  std::vector<typename K::Out> out_;
  std::vector<Status> status_;
  std::vector<std::uint8_t> input_;
  std::vector<std::uint8_t> output_;
  gbp::Staging staging_;
  bool zeroes_failures_;
};

struct OwnBackend {
  template <gbp::Kernel K>
  gbp::Result<std::unique_ptr<gbp::Channel>> open(const gbp::ChannelOptions& options) {
    if (declines) return Status::unsupported;
    return {std::make_unique<AtOnce<K>>(options.capacity, zeroes_failures)};
  }
  bool declines = false;
  bool zeroes_failures = true;
};

}  // namespace

int main() {
  OwnBackend backend;
  const gbp::Conformance good = gbp::check_conformance<Halve, Halve>(backend);
  CHECK(good && good.passed.size() == 2 && good.passed.front() == "halve");

  backend.zeroes_failures = false;
  const gbp::Conformance bad = gbp::check_conformance<Halve>(backend);
  CHECK(!bad && bad.failed.size() == 1 && bad.failed.front().starts_with("halve"));
  std::ostringstream text;
  text << bad;
  CHECK(text.str().find(bad.failed.front()) != std::string::npos);

  backend.declines = true;
  const gbp::Conformance idle = gbp::check_conformance<Halve>(backend);
  CHECK(!idle && idle.declined.size() == 1 && idle.failed.empty());

  CHECK(gbp::Conformance{{"a"}, {"b"}, {}} && !gbp::Conformance{{"a"}, {}, {"c"}});
  CHECK(gbp::Conformance{.passed = {"a"}, .declined = {"b"}, .failed = {}});
  return 0;
}
