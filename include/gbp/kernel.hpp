// All that a kernel is written with: GBP_HD, Status, the parts of records, stages, lane groups
// and Rng. Unlike the other public headers, nvcc and hipcc can compile it for a card.
#pragma once

#include "gbp/base/kernel.hpp"
#include "gbp/base/random.hpp"
