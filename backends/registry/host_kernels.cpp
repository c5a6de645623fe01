// Compiles the CPU form of every built-in kernel. It must not include registry/host_kernels.hpp,
// whose declarations would prevent that.

#include <array>

#include "gbp/host.hpp"
#include "gbp/ops/detail/builtin.hpp"

namespace gbp::registry {
namespace {

template <class... Op>
struct OnCpu {
  static constexpr std::array functions{&detail::run_on_cpu<detail::KernelOf<Op>>...};
};

// Keeping their addresses makes the compiler emit the functions, for other files to link with.
[[gnu::used]] constexpr auto host_kernels = detail::ShippedOperations::Apply<OnCpu>::functions;

}  // namespace
}  // namespace gbp::registry
