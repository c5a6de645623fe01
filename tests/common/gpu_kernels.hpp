// The tests' own kernels, for a file that has defined GBP_TEST_KERNEL as its vendor's macro.
#pragma once

#include "curve_kernels.hpp"
#include "kernels.hpp"
#include "spread_kernel.hpp"

GBP_TEST_KERNEL(gbp::test::SquareKernel);
GBP_TEST_KERNEL(gbp::test::LanesKernel);
GBP_TEST_KERNEL(gbp::test::StagedKernel);
GBP_TEST_KERNEL(gbp::test::PartsKernel);
GBP_TEST_KERNEL(gbp::test::ReverseKernel);
GBP_TEST_KERNEL(gbp::test::TokenKernel);
GBP_TEST_KERNEL(gbp::test::FieldKernel);
GBP_TEST_KERNEL(gbp::test::PublicKeyKernel);
GBP_TEST_KERNEL(gbp::test::ResidueKernel<gbp::detail::nistp256::Prime>);
GBP_TEST_KERNEL(gbp::test::ResidueKernel<gbp::detail::nistp256::Order>);
GBP_TEST_KERNEL(gbp::test::ResidueKernel<gbp::detail::eddsa::Order>);
GBP_TEST_KERNEL(gbp::test::ChosenScalarKernel);
GBP_TEST_KERNEL(gbp::test::SpreadKernel<gbp::test::EvenFloatSpread>);
GBP_TEST_KERNEL(gbp::test::SpreadKernel<gbp::test::OddFloatSpread>);
GBP_TEST_KERNEL(gbp::test::SpreadKernel<gbp::test::FullIntegerSpread>);
GBP_TEST_KERNEL(gbp::test::SpreadKernel<gbp::test::WideIntegerSpread>);
