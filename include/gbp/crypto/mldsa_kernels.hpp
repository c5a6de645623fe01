// All of ML-DSA's kernels.
#pragma once

#include "gbp/crypto/mldsa_keygen.hpp"
#include "gbp/crypto/mldsa_sign.hpp"
#include "gbp/crypto/mldsa_verify.hpp"
