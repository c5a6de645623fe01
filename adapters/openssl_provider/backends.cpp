#include "backends.hpp"

namespace gbp::provider {

std::string Backends::description() const {
  const std::string* name = in_use_.find();
  return name == nullptr ? "none" : *name;
}

std::string Backends::name_started() {
#ifdef GBP_WITH_CUDA
  if (wants_cuda()) return std::string{Cuda::name} + " (" + cuda_.start()->name + ")";
#endif
  return std::string{Host::name};
}

std::string Backends::explain(Status failure) const {
  if (failure == Status::unsupported) {
    return choice_ == BackendChoice::automatic
               ? "this build has no GPU back end"
               : "this build has no " + std::string{name_of(choice_)} + " back end";
  }
  std::string text{describe(failure)};
#ifdef GBP_WITH_CUDA
  if (!cuda_.last_error().empty()) text.append(" (").append(cuda_.last_error()).append(")");
#endif
  return text;
}

}  // namespace gbp::provider
