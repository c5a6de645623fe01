#include "gbp/detail/loaded_hip.hpp"

namespace gbp::detail {
namespace {

template <class... Op>
struct TableOf {
  using R = HipRuntime;
  static constexpr HipTable table{
      &R::start, &R::select, &R::allocate, &R::release,     &R::pin,
      &R::unpin, &R::create, &R::destroy,  &R::upload,      &R::download,
      &R::zero,  &R::mark,   &R::reached,  &R::synchronize, {&R::launch<KernelOf<Op>>...}};
};

}  // namespace

extern "C" GBP_EXPORT const HipTable gbp_hip_table = ShippedOperations::Apply<TableOf>::table;

}  // namespace gbp::detail
