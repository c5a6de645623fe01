#pragma once

#include "gbp/crypto/lattice/mldsa/keygen.hpp"
#include "gbp/crypto/lattice/mldsa/sign.hpp"
#include "gbp/crypto/lattice/mldsa/verify.hpp"
#include "gbp/gpu_kernel.cuh"

namespace gbp::detail {

// Three blocks leave a thread 168 registers. With four, an H200 makes keys and verifies 3% faster,
// but some sets spill.
template <class P>
inline constexpr unsigned blocks_per_multiprocessor<fips204::MakeKey<P>> = 3;
template <class P>
inline constexpr unsigned blocks_per_multiprocessor<fips204::RecoverCommitment<P>> = 3;
template <class P>
inline constexpr unsigned blocks_per_multiprocessor<fips204::SignStage<P>> = 3;

}  // namespace gbp::detail
