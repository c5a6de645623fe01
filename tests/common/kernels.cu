#include "curve_kernels.hpp"
#include "gbp/cuda_kernel.cuh"
#include "kernels.hpp"
#include "spread_kernel.hpp"

GBP_CUDA_KERNEL(gbp::test::SquareKernel);
GBP_CUDA_KERNEL(gbp::test::LanesKernel);
GBP_CUDA_KERNEL(gbp::test::StagedKernel);
GBP_CUDA_KERNEL(gbp::test::PartsKernel);
GBP_CUDA_KERNEL(gbp::test::ReverseKernel);
GBP_CUDA_KERNEL(gbp::test::TokenKernel);
GBP_CUDA_KERNEL(gbp::test::FieldKernel);
GBP_CUDA_KERNEL(gbp::test::PublicKeyKernel);
GBP_CUDA_KERNEL(gbp::test::ResidueKernel<gbp::detail::nistp256::Prime>);
GBP_CUDA_KERNEL(gbp::test::ResidueKernel<gbp::detail::nistp256::Order>);
GBP_CUDA_KERNEL(gbp::test::ResidueKernel<gbp::detail::eddsa::Order>);
GBP_CUDA_KERNEL(gbp::test::ChosenScalarKernel);
GBP_CUDA_KERNEL(gbp::test::SpreadKernel<gbp::test::EvenFloatSpread>);
GBP_CUDA_KERNEL(gbp::test::SpreadKernel<gbp::test::OddFloatSpread>);
GBP_CUDA_KERNEL(gbp::test::SpreadKernel<gbp::test::FullIntegerSpread>);
GBP_CUDA_KERNEL(gbp::test::SpreadKernel<gbp::test::WideIntegerSpread>);
