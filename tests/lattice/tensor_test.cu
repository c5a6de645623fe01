// The benchmarks' transform on tensor cores, against the library's.

#include <cstdio>
#include <random>

#include "../../bench/tensor_ntt.cuh"

using namespace gbp::bench::tensor;
using namespace gbp::detail::fips203;

namespace {

constexpr int cases = 4096;

struct Work {
  Matrices matrices;
  i32 small[cases][4][degree];
  i32 large[cases][4][degree];
  int agreeing;
};

__global__ void compare(Work* work) {
  const Warp warp{threadIdx.x};
  const auto load = [&](const i32(&polynomials)[4][degree]) {
    Four four;
    for (unsigned i = 0; i < 32; ++i)
      four[i / 8].own[i % 8] = polynomials[i / 8][8 * threadIdx.x + i % 8];
    return four;
  };
  Four small = load(work->small[blockIdx.x]);
  Four large = load(work->large[blockIdx.x]);
  const Four forward = transform<true>(work->matrices.forward, small);
  const Four inverse = transform<false>(work->matrices.inverse, large);
  for (unsigned j = 0; j < 4; ++j) {
    ntt(warp, small[j]);
    inverse_ntt(warp, large[j]);
    remove_gain(warp, large[j], {});
    for (unsigned i = 0; i < 8; ++i) {
      const bool agrees =
          canonical(small[j].own[i]) == forward[j].own[i] && large[j].own[i] == inverse[j].own[i];
      atomicAdd(&work->agreeing, agrees ? 1 : 0);
    }
  }
}

// The first two cases are all at one end of the range.
void fill(i32 (&polynomials)[cases][4][degree], i32 least, i32 most) {
  std::mt19937 random{3};
  std::uniform_int_distribution<i32> any{least, most};
  for (int n = 0; n < cases; ++n) {
    for (auto& polynomial : polynomials[n]) {
      for (i32& x : polynomial) x = n >= 2 ? any(random) : n == 0 ? least : most;
    }
  }
}

}  // namespace

int main() {
  if (int cards = 0; cudaGetDeviceCount(&cards) != cudaSuccess || cards == 0) {
    std::puts("skipped: no usable card");
    return 77;
  }
  Work* work = nullptr;
  if (cudaMallocManaged(&work, sizeof *work) != cudaSuccess) return 1;
  work->matrices.build();
  fill(work->small, -3, 3);
  fill(work->large, -q / 8, 9 * q / 8 - 1);
  work->agreeing = 0;
  compare<<<cases, 32>>>(work);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  constexpr int all = cases * 4 * degree;
  std::printf("%d of %d coefficients agree in both directions\n", work->agreeing, all);
  return work->agreeing == all ? 0 : 1;
}
