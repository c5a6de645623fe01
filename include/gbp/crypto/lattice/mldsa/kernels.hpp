// All of ML-DSA's kernels.
#pragma once

#include "gbp/crypto/lattice/mldsa/keygen.hpp"
#include "gbp/crypto/lattice/mldsa/sign.hpp"
#include "gbp/crypto/lattice/mldsa/verify.hpp"
