// The suite must catch each way of breaking the rules.

#include <functional>
#include <memory>
#include <utility>

#include "gbp/ops/conformance.hpp"
#include "registry/host_kernels.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

using Agreement = detail::Varied<p256::Derive>;
using Secret = p256::SharedSecret;

// The host, with something done to each batch's results.
struct Meddler {
  std::function<void(Secret* out, Status* status, std::uint32_t items, Shape)> meddle;
  Status ending = Status::ok;
  bool starts_dirty = false;
  Host host{};

  struct Meddling final : Channel {
    Meddling(Meddler& meddler, std::unique_ptr<Channel> real)
        : owner{meddler}, inner{std::move(real)} {
      if (owner.starts_dirty) inner->staging().input_arena[100] = 1;
    }
    [[nodiscard]] Staging staging() const noexcept override { return inner->staging(); }
    void launch(Extent extent, Shape wanted) noexcept override {
      items = extent.items;
      shape = wanted;
      inner->launch(extent, shape);
    }
    [[nodiscard]] Status poll() noexcept override {
      if (inner->poll() == Status::pending) return Status::pending;
      if (owner.meddle)
        owner.meddle(static_cast<Secret*>(staging().out), staging().status, items, shape);
      return owner.ending;
    }

    Meddler& owner;
    std::unique_ptr<Channel> inner;
    std::uint32_t items = 0;
    Shape shape{};
  };

  template <class K>
  Result<std::unique_ptr<Channel>> open(const ChannelOptions& options) {
    if constexpr (!std::is_same_v<K, Agreement::Kernel>) return Status::unsupported;
    return {std::make_unique<Meddling>(*this, std::move(*host.open<K>(options)))};
  }
};

struct Refused : Agreement {
  struct SelfTest : Agreement::SelfTest {
    static void pack_bad(Request& in, Packer& /*packer*/) { in = {}; }
  };
};

std::string complaint(Meddler backend) {
  const Conformance found = check_conformance<Refused>(backend);
  CHECK(static_cast<bool>(found) == found.failed.empty());
  return found.failed.empty() ? "" : found.failed.front();
}

TEST_SUITE("suite") {
  TEST_CASE("the conformance suite names the rule that a back end breaks") {
    const auto says = [](const std::string& text, const char* words) {
      INFO(text);
      CHECK(text.find(words) != std::string::npos);
    };
    CHECK(complaint({}).empty());
    says(complaint({.starts_dirty = true}), "p256_ecdh: staging is not zero at first");
    says(complaint({.ending = Status::device_error}), "a batch ended as: the device failed");
    says(complaint({[](Secret* out, auto, auto items, auto) {
           if (items > 64) std::swap(out[60], out[61]);
         }}),
         "item 60 in a full batch has a wrong output");
    says(complaint({[](Secret* out, auto, auto items, auto) {
           if (items > 1) out[1][0] = 1;
         }}),
         "item 1 in a full batch failed, but has an output");
    says(complaint({[](auto, Status* status, auto items, Shape shape) {
           if (shape == Shape::latency) status[items - 1] = Status::pending;
         }}),
         "item 8 in the latency shape is \"not finished\"");
    says(complaint({[](Secret* out, auto, auto items, auto) {
           if (items == 1) out[7] = out[0];
         }}),
         "written beyond the batch");
  }

  TEST_CASE("declining is no failure, but declining everything is no pass") {
    Meddler backend;
    const Conformance some = check_conformance<x25519::Derive, Agreement>(backend);
    CHECK(static_cast<bool>(some));
    CHECK(some.declined == std::vector<std::string>{"x25519_derive"});
    CHECK_FALSE(static_cast<bool>(check_conformance<x25519::Derive>(backend)));
  }
}

}  // namespace
}  // namespace gbp::test
