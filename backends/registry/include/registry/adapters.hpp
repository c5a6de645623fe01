// The classes that present the library's back ends as a DynamicBackend. Only this folder needs
// them, and tests that make a back end of their own.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "gbp/cards.hpp"
#include "registry/dynamic_backend.hpp"
#include "registry/table_runtime.hpp"

namespace gbp::registry {

// Owns a back end of type B, and turns a kernel's id into a call of its open<K>().
template <class B>
class Adapter : public DynamicBackend {
 public:
  // The further arguments go to B's constructor.
  template <class... Arguments>
  Adapter(BackendKind kind, const BackendOptions& options, const Arguments&... arguments)
      : DynamicBackend{kind, options}, backend{arguments...} {}

  bool start() override { return true; }
  [[nodiscard]] std::string name() override { return std::string{B::name}; }
  [[nodiscard]] std::string_view last_error() const noexcept override {
    if constexpr (requires { backend.last_error(); }) return backend.last_error();
    return {};
  }

  B backend;

 protected:
  OpenedChannel open_channel(KernelId kernel, const ChannelOptions& options) override {
    return (backend.*detail::ShippedOperations::Apply<OpenFunctions>::by_id.at(kernel))(options);
  }

 private:
  template <class... Op>
  struct OpenFunctions {
    static constexpr std::array by_id{&B::template open<detail::KernelOf<Op>>...};
  };
};

// The cards that `options.devices` lists, on the runtime R.
template <detail::Runtime R>
class GpuBackend : public Adapter<Cards<Gpu<R>>> {
 public:
  explicit GpuBackend(const BackendOptions& options, const R& runtime = {},
                      std::string_view vendor = R::name)
      : Adapter<Cards<Gpu<R>>>{BackendKind::card, options, options.devices, runtime},
        vendor_{vendor} {}

  [[nodiscard]] Cards<Gpu<R>>& cards() noexcept { return this->backend; }

  bool start() override {
    return std::ranges::count(cards().start(), Status::ok, &Result<DeviceInfo>::status) != 0;
  }

  [[nodiscard]] std::string name() override {
    std::string names;
    for (const Result<DeviceInfo>& card : cards().start()) {
      names.append(names.empty() ? "" : ", ").append(card ? card->name : "unusable");
    }
    return std::string{vendor_} + " (" + names + ")";
  }

 private:
  const std::string_view vendor_;
};

// The part of make_backend() that is the same in every configuration of the build: cards on
// `runtime` if there is one, the daemon or the host. Any other choice gives a missing back end.
std::unique_ptr<DynamicBackend> make_adapter(BackendChoice choice, const BackendOptions& options,
                                             const std::optional<TableRuntime>& runtime = {});

}  // namespace gbp::registry
