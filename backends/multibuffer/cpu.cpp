#include <crypto_mb/cpu_features.h>

#include "eight.hpp"

namespace gbp::detail::multibuffer {

// Of the CPUs that crypto_mb knows, only those with AVX-512 IFMA have its X25519.
bool cpu_can_run() noexcept { return (mbx_get_algo_info(MBX_ALGO_X25519) & MBX_WIDTH_MB8) != 0; }

[[gnu::target("avx512f")]] void wipe_vector_registers() noexcept {
  asm volatile(
      "vzeroall\n"
      ".irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"
      "vpxord %%zmm\\n, %%zmm\\n, %%zmm\\n\n"
      ".endr"
      :
      :
      : "memory");  // a call clobbers them all
}

}  // namespace gbp::detail::multibuffer
