// Compiles RSA's blinding for AVX-512 IFMA.

#include "blinding.hpp"

#include "ifma.hpp"

namespace gbp::detail::multibuffer {

template <int Bits>
[[gnu::flatten]] void raise_blinded_with_ifma(const EightModuli<Bits>& moduli,
                                              EightNumbers<Bits>& x, const EightNumbers<Bits>& r,
                                              RaiseBlinded<Bits> raise, void* context) {
  Blinding<Ifma, Bits> blinding;
  blinding.blind(moduli, x, r);
  raise(x, context);
  blinding.unblind(x);
}

template void raise_blinded_with_ifma<2048>(const EightModuli<2048>&, EightNumbers<2048>&,
                                            const EightNumbers<2048>&, RaiseBlinded<2048>, void*);
template void raise_blinded_with_ifma<3072>(const EightModuli<3072>&, EightNumbers<3072>&,
                                            const EightNumbers<3072>&, RaiseBlinded<3072>, void*);
template void raise_blinded_with_ifma<4096>(const EightModuli<4096>&, EightNumbers<4096>&,
                                            const EightNumbers<4096>&, RaiseBlinded<4096>, void*);

}  // namespace gbp::detail::multibuffer
