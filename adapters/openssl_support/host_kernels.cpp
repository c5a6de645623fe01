// Defines what support/host_kernels.hpp declares, and so must not include it.

#include <array>

#include "gbp/host.hpp"
#include "gbp/ops/detail/builtin.hpp"

namespace gbp::support {
namespace {

template <class... Op>
struct OnCpu {
  static constexpr std::array functions{&detail::run_on_cpu<detail::KernelOf<Op>>...};
};

// A function whose address is kept is compiled, for any file to link with.
[[gnu::used]] constexpr auto host_kernels = detail::ShippedOperations::Apply<OnCpu>::functions;

}  // namespace
}  // namespace gbp::support
