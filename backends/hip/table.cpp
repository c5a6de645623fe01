// The one symbol that the provider and gbpd look up when they load libgbp_hip.

#include "gbp/detail/hip_runtime.hpp"
#include "gbp/detail/runtime_table.hpp"
#include "gbp/ops/detail/builtin.hpp"

namespace gbp::detail {

extern "C" GBP_EXPORT constexpr RuntimeTable gbp_hip_table =
    ShippedOperations::Apply<RuntimeTables>::of<HipRuntime>;

}  // namespace gbp::detail
