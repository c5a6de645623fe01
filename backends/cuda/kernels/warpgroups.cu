// The kernels' forms for Hopper's tensor cores. See HasWarpgroupForm.

#include "gbp/crypto/rsa/rsa.hpp"
#include "gbp/detail/cuda_launch.cuh"

namespace gbp::detail {

// Its shared memory is given at the launch, as a kernel may declare only 48 KiB.
template <class Wave, class K, BlockStage Stage>
__global__ void __launch_bounds__(Stage::waves* block_wave_width, Stage::blocks)
    warpgroup_stage_entry(const Batch batch) {
  extern __shared__ __align__(128) unsigned char shared[];
  static_assert(alignof(typename Stage::Shared) <= 128);
  Stage::template run<K>(ThreadBlock<Wave, Stage::waves>{},
                         *reinterpret_cast<typename Stage::Shared*>(shared), batch,
                         blockIdx.x * Stage::items);
}

template <HasWarpgroupForm K>
std::optional<Outcome> launch_on_warpgroups(const Batch& batch, Stream stream) noexcept {
  using Stage = typename K::OnTensorCores::OnWarpgroups;
  constexpr auto entry = &warpgroup_stage_entry<CudaWave, K, Stage>;
  constexpr std::size_t shared_bytes = sizeof(typename Stage::Shared);
  if (!CudaWave::check_local_memory<entry>()) return std::nullopt;
  static_cast<void>(CudaWave::take_last_error());  // forgets this thread's earlier failures
  cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
  if (const Outcome allowed = CudaWave::take_last_error(); !allowed) return allowed;
  return launch_entry<CudaWave, entry, shared_bytes>(
      (batch.count - 1) / Stage::items + 1, Stage::waves * block_wave_width, stream, batch);
}

template std::optional<Outcome> launch_on_warpgroups<pkcs1::PrivateKernel<2048>>(const Batch&,
                                                                                 Stream) noexcept;
template std::optional<Outcome> launch_on_warpgroups<pkcs1::PrivateKernel<3072>>(const Batch&,
                                                                                 Stream) noexcept;

}  // namespace gbp::detail
