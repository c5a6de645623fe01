#include "curve_kernels.hpp"
#include "gbp/gpu_kernel.cuh"
#include "kernels.hpp"
#include "lane_bigint_kernel.hpp"

GBP_GPU_KERNEL(gbp::test::SquareKernel);
GBP_GPU_KERNEL(gbp::test::LanesKernel);
GBP_GPU_KERNEL(gbp::test::StagedKernel);
GBP_GPU_KERNEL(gbp::test::PartsKernel);
GBP_GPU_KERNEL(gbp::test::ReverseKernel);
GBP_GPU_KERNEL(gbp::test::TokenKernel);
GBP_GPU_KERNEL(gbp::test::ScaledKernel);
GBP_GPU_KERNEL(gbp::test::BelowKernel);
GBP_GPU_KERNEL(gbp::test::RandomKernel);
GBP_GPU_KERNEL(gbp::test::FieldKernel);
GBP_GPU_KERNEL(gbp::test::PublicKeyKernel);
GBP_GPU_KERNEL(gbp::test::ResidueKernel<gbp::detail::nist::P256::Prime>);
GBP_GPU_KERNEL(gbp::test::ResidueKernel<gbp::detail::nist::P256::Order>);
GBP_GPU_KERNEL(gbp::test::ResidueKernel<gbp::detail::eddsa::Order>);
GBP_GPU_KERNEL(gbp::test::ChosenScalarKernel);
GBP_GPU_KERNEL(gbp::test::LaneProductKernel<gbp::test::FullLayout>);
GBP_GPU_KERNEL(gbp::test::LaneProductKernel<gbp::test::WideLayout>);
GBP_GPU_KERNEL(gbp::test::LaneProductKernel<gbp::test::LongLayout>);
GBP_GPU_KERNEL(gbp::test::LaneProductKernel<gbp::test::WidestLayout>);
