// ML-KEM-768's encapsulation with all seven transforms on tensor cores, and the rest as it ships.

#include "support/bare_launch.hpp"
#include "tensor_encaps.hpp"

#include "gbp/crypto/lattice/mlkem/kernels.hpp"
#include "tensor_ntt.cuh"

namespace gbp::bench::tensor {

struct Encrypt {
  static constexpr int lanes = 32;

  __device__ static Status run(auto warp, auto item) {
    using namespace detail::fips203;
    using P = MlKem<768>;
    const Key<P>& key = item.scratch().key;
    Session<P>& session = item.scratch().session;
    const auto noise = [&](u32 n) { return read_noise<2>(warp, session.noise[n].data()); };
    const auto reduced_sum = [](i32 x, i32 y) { return canonical(x + y); };

    const Four transformed = transform<true>(item.table().forward, {noise(0), noise(1), noise(2)});
    Multiplier<Warp, P::k> y{warp};
    GBP_UNROLL
    for (u32 j = 0; j < P::k; ++j) y.set(j, transformed[j]);
    const auto column = [&](u32 i) {
      return y.dot([&](u32 j) { return read_uniform(warp, key.matrix[P::k * j + i]); });
    };
    Four parts = transform<false>(item.table().inverse,
                                  {column(0), column(1), column(2), y.dot([&](u32 j) {
                                     return decode<12>(warp, element<12>(key.parts.public_key, j));
                                   })});
    GBP_UNROLL
    for (u32 i = 0; i < P::k; ++i) {
      combine(warp, parts[i], noise(P::k + i), reduced_sum);
      write_compressed<P::du>(warp, element<P::du>(session.ciphertext, i), parts[i]);
    }
    auto payload = read_compressed<1>(warp, session.message.data());
    add(warp, payload, noise(2 * P::k));
    combine(warp, parts[P::k], payload, reduced_sum);
    write_compressed<P::dv>(warp, element<P::du>(session.ciphertext, P::k), parts[P::k]);
    warp.sync();

    detail::copy_record(warp, item.out().ciphertext, session.ciphertext);
    release_secret(warp, session.ciphertext, session, item.out().secret.data());
    return is_reduced<P>(warp, key.parts.public_key) ? Status::ok : Status::invalid_input;
  }
};

struct EncapsKernel {
  using P = detail::fips203::MlKem<768>;
  using In = detail::fips203::EncapsInput<P>;
  using Out = detail::fips203::Encapsulation<P>;
  using Scratch = detail::fips203::Workspace<P>;
  using Table = Matrices;
  using Throughput = Stages<
      SideBySide<detail::fips203::HashForEncaps<P, 1>, detail::fips203::SampleGivenMatrix<P>>,
      Encrypt>;
};

}  // namespace gbp::bench::tensor

// The fastest of 1, 4, 5, 6 and 8 on an H100.
template <>
inline constexpr unsigned gbp::detail::blocks_per_multiprocessor<gbp::bench::tensor::Encrypt> = 4;

GBP_GPU_KERNEL(gbp::bench::tensor::EncapsKernel);

gbp::Status gbp::bench::enqueue_tensor_encaps(Cuda& gpu, const detail::Batch& batch, void* stream) {
  return detail::BareLaunch::enqueue<tensor::EncapsKernel>(gpu, batch, stream);
}
