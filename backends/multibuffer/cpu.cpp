// Whether the CPU has the instructions that this back end needs, and wiping their registers.

#include <crypto_mb/cpu_features.h>

#if __has_include(<sys/platform/x86.h>)
#ifdef __clang__
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming): that header's
#define _Bool bool
#endif
#include <sys/platform/x86.h>
#endif

#include "eight_way.hpp"

namespace gbp::detail::multibuffer {

// This uses glibc's cached answer where there is one. Every load of the provider asks, and CPUID is
// slow in a virtual machine.
bool cpu_can_run() noexcept {
#ifdef CPU_FEATURE_ACTIVE
  return CPU_FEATURE_ACTIVE(AVX512_IFMA) && CPU_FEATURE_ACTIVE(AVX512_VBMI2) &&
         CPU_FEATURE_ACTIVE(AVX512BW) && CPU_FEATURE_ACTIVE(AVX512DQ) && CPU_FEATURE_ACTIVE(BMI2);
#else
  return (mbx_get_algo_info(MBX_ALGO_X25519) & MBX_WIDTH_MB8) != 0;  // which needs just those
#endif
}

[[gnu::target("avx512f")]] void wipe_vector_registers() noexcept {
  asm volatile(
      "vzeroall\n"
      ".irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"
      "vpxord %%zmm\\n, %%zmm\\n, %%zmm\\n\n"
      ".endr\n"
      ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
      "kxorw %%k\\n, %%k\\n, %%k\\n\n"
      ".endr"
      :
      :
      : "memory");  // a caller expects any call to clobber these registers
}

}  // namespace gbp::detail::multibuffer
