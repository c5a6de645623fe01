#pragma once

#include "gbp/ops/x25519.hpp"
#include "workload.hpp"

namespace gbp::bench {

const Workload<x25519::Derive>& derivations(Machine& machine);

}  // namespace gbp::bench
