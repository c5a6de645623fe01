// A back end of your own, which gives each batch a thread, and its trial by the conformance suite.

#include <chrono>
#include <cstdint>
#include <future>
#include <gbp/conformance.hpp>
#include <gbp/dispatcher.hpp>
#include <iostream>
#include <memory>
#include <vector>

#include "collatz.hpp"

namespace {

template <class K>
class ThreadChannel final : public gbp::Channel {
 public:
  // Staging must start as zeros.
  explicit ThreadChannel(gbp::Extent capacity)
      : in_(capacity.items),
        out_(capacity.items),
        status_(capacity.items),
        input_arena_(capacity.input_bytes),
        output_arena_(capacity.output_bytes),
        staging_{in_.data(), out_.data(), status_.data(), input_arena_.data(),
                 output_arena_.data()} {}

  [[nodiscard]] gbp::Staging staging() const noexcept override { return staging_; }

  void launch(gbp::Extent extent, gbp::Shape /*shape*/) noexcept override {
    try {
      batch_ = std::async(std::launch::async, [this, extent] {
        for (std::uint32_t i = 0; i < extent.items; ++i) {
          status_[i] = K::run(in_[i], out_[i]);
          if (status_[i] != gbp::Status::ok) out_[i] = {};
        }
      });
    } catch (const std::exception&) {
      batch_ = {};  // for poll() to report
    }
  }

  [[nodiscard]] gbp::Status poll() noexcept override {
    if (!batch_.valid()) return gbp::Status::no_resources;
    const bool is_over = batch_.wait_for(std::chrono::seconds{0}) == std::future_status::ready;
    return is_over ? gbp::Status::ok : gbp::Status::pending;
  }

 private:
  std::vector<typename K::In> in_;
  std::vector<typename K::Out> out_;
  std::vector<gbp::Status> status_;
  std::vector<std::uint8_t> input_arena_;
  std::vector<std::uint8_t> output_arena_;
  gbp::Staging staging_;
  std::future<void> batch_;  // last, as its destructor waits for a running batch
};

// It declines a kernel that is made of stages.
struct ThreadPerBatch {
  template <gbp::Kernel K>
  gbp::Result<std::unique_ptr<gbp::Channel>> open(const gbp::ChannelOptions& options) {
    if constexpr (requires { &K::run; }) {
      return {std::make_unique<ThreadChannel<K>>(options.capacity)};
    } else {
      return gbp::Status::unsupported;
    }
  }
};

}  // namespace

int main() try {
  ThreadPerBatch backend;
  const gbp::Conformance found = gbp::check_conformance<Collatz>(backend);
  std::cout << found << ".\n";

  gbp::Dispatcher<Collatz, ThreadPerBatch> collatz{backend};
  std::cout << "97 takes " << *collatz.call(97U) << " steps.\n";
  return found ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
