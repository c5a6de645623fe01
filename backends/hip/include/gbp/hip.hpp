// The back end for AMD cards. Any C++ compiler reads this; link with gbp::hip.
#pragma once

#include "gbp/detail/hip_runtime.hpp"
#include "gbp/gpu.hpp"

namespace gbp {

using Hip = Gpu<detail::HipRuntime>;

}  // namespace gbp
