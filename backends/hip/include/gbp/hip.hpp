// The back end for AMD cards. Any C++ compiler reads this; link with gbp::hip.
#pragma once

#include "gbp/gpu.hpp"
#include "gbp/hip_runtime.hpp"

namespace gbp {

using Hip = Gpu<HipRuntime>;

}  // namespace gbp
