#include "core.hpp"

#include <dlfcn.h>
#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/params.h>

#include <array>

#include "dispatch_table.hpp"
#include "gbp/detail/log.hpp"

namespace gbp::provider {
namespace {

constexpr Entry<OSSL_FUNC_CORE_GET_PARAMS, OSSL_FUNC_core_get_params_fn> core_get_params;

// Where the program or shared library that holds the address begins, or null.
const void* object_holding(const void* address) noexcept {
  Dl_info found{};
  return ::dladdr(address, &found) != 0 ? found.dli_fbase : nullptr;
}

}  // namespace

const char* Core::parameter(const char* name) const noexcept {
  const auto ask = DispatchTable{upcalls_}[core_get_params];
  char* value = nullptr;
  std::array wanted{OSSL_PARAM_construct_utf8_ptr(name, &value, 0), OSSL_PARAM_construct_end()};
  return ask != nullptr && ask(handle_, wanted.data()) == 1 ? value : nullptr;
}

support::LibraryContext Core::make_child() const noexcept {
  return support::LibraryContext{OSSL_LIB_CTX_new_child(handle_, upcalls_)};
}

// The version is a constant in the library, and so its address says which copy that is.
void Core::warn_if_foreign() const noexcept {
  const char* theirs = parameter(OSSL_PROV_PARAM_CORE_VERSION);
  const char* ours = OpenSSL_version(OPENSSL_VERSION_STRING);
  if (theirs == nullptr || theirs == ours || object_holding(theirs) == object_holding(ours)) return;
  detail::log_line("this program has a libcrypto of its own (", theirs, ", and gbp's is ", ours,
                   "), so gbp cannot pause its jobs; link the program with the shared one");
}

}  // namespace gbp::provider
