// ML-KEM's kernels. Hashing and arithmetic are separate stages: a lane for each sponge, then 32 for
// each item. In the latency shape a long chain of hashes gets 32 too, as its stage's `Sponge`.
//
// A small batch lies in the host's memory, so a stage copies a large input to scratch, whole,
// before it works on it, and its output back in the same way.
#pragma once

#include "gbp/crypto/lattice/mlkem/decaps.hpp"
#include "gbp/crypto/lattice/mlkem/encaps.hpp"
#include "gbp/crypto/lattice/mlkem/keygen.hpp"
