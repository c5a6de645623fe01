// A vendor's runtime as a table of function pointers, for a program that chooses the vendor at run
// time. It is not a stable interface: a program must load the libgbp_hip of its own release.
#pragma once

#include <array>

#include "gbp/concepts.hpp"
#include "gbp/detail/runtime.hpp"

namespace gbp::detail {

struct RuntimeTable {
  using Launch = Outcome (*)(const Batch&, Shape, const DeviceInfo&, Stream) noexcept;
  using Signatures = VendorRuntime<void>;

  Outcome (*start_card)(int device, DeviceInfo& info) = nullptr;
  decltype(&Signatures::select) select = nullptr;
  decltype(&Signatures::allocate) allocate = nullptr;
  decltype(&Signatures::release) release = nullptr;
  decltype(&Signatures::pin) pin = nullptr;
  decltype(&Signatures::unpin) unpin = nullptr;
  decltype(&Signatures::create) create = nullptr;
  decltype(&Signatures::destroy) destroy = nullptr;
  decltype(&Signatures::upload) upload = nullptr;
  decltype(&Signatures::download) download = nullptr;
  decltype(&Signatures::zero) zero = nullptr;
  decltype(&Signatures::mark) mark = nullptr;
  decltype(&Signatures::reached) reached = nullptr;
  decltype(&Signatures::synchronize) synchronize = nullptr;
  decltype(&Signatures::store) store = nullptr;
  const Launch* launches = nullptr;  // one for each operation's kernel, in the order of the list
};

// RuntimeTables<Op...>::of<R> is the table of the runtime R, with the kernels of those operations.
template <class... Op>
struct RuntimeTables {
  template <class R>
  static constexpr std::array launches{&R::template launch<KernelOf<Op>>...};

  template <class R>
  static constexpr RuntimeTable of{&R::start,   &R::select,      &R::allocate, &R::release,
                                   &R::pin,     &R::unpin,       &R::create,   &R::destroy,
                                   &R::upload,  &R::download,    &R::zero,     &R::mark,
                                   &R::reached, &R::synchronize, &R::store,    launches<R>.data()};
};

}  // namespace gbp::detail
