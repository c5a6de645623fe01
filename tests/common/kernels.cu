#include "curve_kernels.hpp"
#include "gbp/gpu_kernel.cuh"
#include "kernels.hpp"
#include "spread_kernel.hpp"

GBP_GPU_KERNEL(gbp::test::SquareKernel);
GBP_GPU_KERNEL(gbp::test::LanesKernel);
GBP_GPU_KERNEL(gbp::test::StagedKernel);
GBP_GPU_KERNEL(gbp::test::PartsKernel);
GBP_GPU_KERNEL(gbp::test::ReverseKernel);
GBP_GPU_KERNEL(gbp::test::TokenKernel);
GBP_GPU_KERNEL(gbp::test::FieldKernel);
GBP_GPU_KERNEL(gbp::test::PublicKeyKernel);
GBP_GPU_KERNEL(gbp::test::ResidueKernel<gbp::detail::nistp256::Prime>);
GBP_GPU_KERNEL(gbp::test::ResidueKernel<gbp::detail::nistp256::Order>);
GBP_GPU_KERNEL(gbp::test::ResidueKernel<gbp::detail::eddsa::Order>);
GBP_GPU_KERNEL(gbp::test::ChosenScalarKernel);
GBP_GPU_KERNEL(gbp::test::SpreadKernel<gbp::test::EvenFloatSpread>);
GBP_GPU_KERNEL(gbp::test::SpreadKernel<gbp::test::OddFloatSpread>);
GBP_GPU_KERNEL(gbp::test::SpreadKernel<gbp::test::FullIntegerSpread>);
GBP_GPU_KERNEL(gbp::test::SpreadKernel<gbp::test::WideIntegerSpread>);
GBP_GPU_KERNEL(gbp::test::SpreadKernel<gbp::test::WideFloatSpread>);
GBP_GPU_KERNEL(gbp::test::SpreadKernel<gbp::test::LongIntegerSpread>);
GBP_GPU_KERNEL(gbp::test::SpreadKernel<gbp::test::LongFloatSpread>);
