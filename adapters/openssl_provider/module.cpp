// The module's entry point, and the functions of the provider as a whole.

#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/params.h>
#include <strings.h>

#include <array>
#include <exception>
#include <string>

#include "context/provider.hpp"
#include "gbp/detail/os/log.hpp"
#include "gbp/detail/os/no_cancellation.hpp"
#include "gbp/version.hpp"
#include "glue/guard.hpp"
#include "process/logging.hpp"

namespace gbp::provider {
namespace {

constexpr const char* stats_parameter = "stats";
constexpr const char* backend_parameter = "backend";

const OSSL_PARAM* gettable_params(void* /*context*/) noexcept {
  static constexpr std::array<OSSL_PARAM, 7> list{{
      OSSL_PARAM_DEFN(OSSL_PROV_PARAM_NAME, OSSL_PARAM_UTF8_PTR, nullptr, 0),
      OSSL_PARAM_DEFN(OSSL_PROV_PARAM_VERSION, OSSL_PARAM_UTF8_PTR, nullptr, 0),
      OSSL_PARAM_DEFN(OSSL_PROV_PARAM_BUILDINFO, OSSL_PARAM_UTF8_PTR, nullptr, 0),
      OSSL_PARAM_DEFN(OSSL_PROV_PARAM_STATUS, OSSL_PARAM_INTEGER, nullptr, 0),
      OSSL_PARAM_DEFN(stats_parameter, OSSL_PARAM_UTF8_STRING, nullptr, 0),
      OSSL_PARAM_DEFN(backend_parameter, OSSL_PARAM_UTF8_STRING, nullptr, 0),
      OSSL_PARAM_END,
  }};
  return list.data();
}

// Answers with a copy or a pointer, as the caller asked. `parameter` is null if it did not ask.
bool set_text(OSSL_PARAM* parameter, const char* text) noexcept {
  if (parameter == nullptr) return true;
  return (parameter->data_type == OSSL_PARAM_UTF8_PTR
              ? OSSL_PARAM_set_utf8_ptr(parameter, text)
              : OSSL_PARAM_set_utf8_string(parameter, text)) == 1;
}

int get_params(void* context, OSSL_PARAM* parameters) noexcept {
  return guard([&] {
    Provider& provider = Provider::from(context);
    const auto find = [&](const char* name) { return OSSL_PARAM_locate(parameters, name); };
    const auto answer = [&](const char* name, auto make_text) {
      OSSL_PARAM* parameter = find(name);
      if (parameter == nullptr) return true;
      const std::string text = make_text();
      const bool by_pointer = parameter->data_type == OSSL_PARAM_UTF8_PTR;
      return set_text(parameter, by_pointer ? provider.keep_text(name, text) : text.c_str());
    };
    OSSL_PARAM* status = find(OSSL_PROV_PARAM_STATUS);
    OSSL_PARAM* event_loop = find(GBP_EVENT_LOOP_PARAMETER);
    const bool answered =
        set_text(find(OSSL_PROV_PARAM_NAME), "gbp") &&
        set_text(find(OSSL_PROV_PARAM_VERSION), GBP_VERSION) &&
        set_text(find(OSSL_PROV_PARAM_BUILDINFO),
                 GBP_VERSION " for OpenSSL " OPENSSL_VERSION_STR) &&
        answer(stats_parameter, [&] { return provider.offload().statistics(); }) &&
        answer(backend_parameter, [&] { return provider.offload().backend(); }) &&
        (event_loop == nullptr ||
         OSSL_PARAM_set_octet_ptr(event_loop, &provider.offload().event_loop(),
                                  sizeof(gbp_event_loop)) == 1) &&
        (status == nullptr || OSSL_PARAM_set_int(status, 1) == 1);
    return answered ? 1 : 0;
  });
}

const OSSL_ALGORITHM* query_operation(void* context, int operation, int* no_cache) noexcept {
  *no_cache = 0;
  return guard([&] { return Provider::from(context).offered(operation); });
}

// Having nothing to list must count as a success, because a failure here would fail SSL_CTX_new.
int get_capabilities(void* context, const char* capability, OSSL_CALLBACK* callback,
                     void* argument) noexcept {
  const Provider& provider = Provider::from(context);
  const auto is = [&](const char* name) { return ::strcasecmp(capability, name) == 0; };
  if (is("TLS-GROUP")) return provider.for_each_tls_group(callback, argument);
  return is("TLS-SIGALG") ? provider.for_each_tls_signature(callback, argument) : 1;
}

void teardown(void* context) noexcept { delete static_cast<Provider*>(context); }

template <class Function>
OSSL_DISPATCH entry(int id, std::type_identity_t<Function>* function) noexcept {
  return {id, reinterpret_cast<void (*)()>(function)};
}

const std::array functions{
    entry<OSSL_FUNC_provider_teardown_fn>(OSSL_FUNC_PROVIDER_TEARDOWN, &teardown),
    entry<OSSL_FUNC_provider_gettable_params_fn>(OSSL_FUNC_PROVIDER_GETTABLE_PARAMS,
                                                 &gettable_params),
    entry<OSSL_FUNC_provider_get_params_fn>(OSSL_FUNC_PROVIDER_GET_PARAMS, &get_params),
    entry<OSSL_FUNC_provider_query_operation_fn>(OSSL_FUNC_PROVIDER_QUERY_OPERATION,
                                                 &query_operation),
    entry<OSSL_FUNC_provider_get_capabilities_fn>(OSSL_FUNC_PROVIDER_GET_CAPABILITIES,
                                                  &get_capabilities),
    OSSL_DISPATCH{0, nullptr},
};

}  // namespace
}  // namespace gbp::provider

// OpenSSL silently skips a provider that fails to start, so the reason is logged here.
extern "C" GBP_EXPORT int OSSL_provider_init(const OSSL_CORE_HANDLE* handle,
                                             const OSSL_DISPATCH* in, const OSSL_DISPATCH** out,
                                             void** provctx) {
  using namespace gbp::provider;
  const gbp::detail::NoCancellation no_cancellation;
  try {
    const Core core{handle, in};
    set_log_destination(Settings::read_log([&](const char* name) { return core.parameter(name); }));
    core.require_same_major_version();
    *provctx = new Provider{core};
    *out = functions.data();
    return 1;
  } catch (const std::exception& error) {
    gbp::detail::log_line(error.what());
    return 0;
  }
}
