#include "gbp/crypto/x25519mlkem768.hpp"
#include "gbp/cuda_kernel.cuh"

GBP_CUDA_KERNEL(gbp::detail::hybrid::EncapsKernel);
