#include "gbp/crypto/x25519mlkem768.hpp"
#include "gbp/hip_kernel.hpp"

GBP_HIP_KERNEL(gbp::detail::hybrid::EncapsKernel);
