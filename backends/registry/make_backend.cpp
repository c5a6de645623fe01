// Makes a back end by its name. All that depends on which ones the build has is here and in
// presence.cpp.

#include "gbp/version.hpp"
#include "registry/adapters.hpp"

#ifdef GBP_WITH_CUDA
#include "gbp/cuda.hpp"
#endif
#ifdef GBP_WITH_MULTIBUFFER
#include "gbp/multibuffer.hpp"
#endif

namespace gbp::registry {

#ifdef GBP_WITH_MULTIBUFFER
namespace {

class MultibufferBackend final : public Adapter<Multibuffer> {
 public:
  using Adapter::Adapter;

  bool start() override { return Multibuffer::is_available(); }
  [[nodiscard]] bool runs(KernelId kernel) const noexcept override {
    return detail::ShippedOperations::Apply<Runs>::by_id[kernel];
  }

 private:
  template <class... Op>
  struct Runs {
    static constexpr std::array by_id{Multibuffer::runs<detail::KernelOf<Op>>...};
  };
};

}  // namespace
#endif

std::optional<TableRuntime> gpu_runtime([[maybe_unused]] BackendChoice choice,
                                        [[maybe_unused]] const BackendOptions& options) {
#ifdef GBP_WITH_CUDA
  if (choice == BackendChoice::cuda) {
    return TableRuntime{
        detail::ShippedOperations::Apply<detail::RuntimeTables>::of<detail::CudaRuntime>};
  }
#endif
#ifdef GBP_WITH_HIP
  if (choice == BackendChoice::hip) {
    const std::string folder{options.library_folder};
    return TableRuntime{"$ORIGIN/" + folder + "/libgbp_hip.so." GBP_VERSION};
  }
#endif
  return std::nullopt;
}

std::unique_ptr<DynamicBackend> make_backend(BackendChoice choice, const BackendOptions& options) {
  choice = resolve(choice);
#ifdef GBP_WITH_MULTIBUFFER
  if (choice == BackendChoice::multibuffer) {
    return std::make_unique<MultibufferBackend>(entry_of(choice).kind, options);
  }
#endif
  return make_adapter(choice, options, gpu_runtime(choice, options));
}

}  // namespace gbp::registry
