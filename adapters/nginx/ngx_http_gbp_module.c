// An nginx module that lets TLS handshakes pause, so that gbp's provider can send their signatures
// and key exchanges to a GPU while the worker serves other connections. It has no directives.

#include "ngx_gbp.h"

// After nginx's headers, which must come first.
#include <openssl/params.h>
#include <openssl/provider.h>

// Asks every provider, because a configuration may load gbp's under any name.
static int ngx_gbp_ask_provider(OSSL_PROVIDER* provider, void* found) {
  void* answer = NULL;
  OSSL_PARAM question[] = {OSSL_PARAM_octet_ptr(GBP_EVENT_LOOP_PARAMETER, (void*)&answer, 0),
                           OSSL_PARAM_END};
  if (OSSL_PROVIDER_get_params(provider, question) == 1 && answer != NULL) *(void**)found = answer;
  return 1;
}

// Null if OpenSSL has not loaded gbp's provider.
static const struct gbp_event_loop* ngx_gbp_find_provider(void) {
  void* found = NULL;
  ERR_set_mark();
  OSSL_PROVIDER_do_all(NULL, ngx_gbp_ask_provider, (void*)&found);
  ERR_pop_to_mark();
  return found;
}

// This runs in the master, and under `nginx -t`. The log of the configuration that is being read is
// not in use yet, so the message goes where nginx's own warnings about a configuration go.
static char* ngx_gbp_check_provider(ngx_cycle_t* cycle, void* conf) {
  if (ngx_process != NGX_PROCESS_SIGNALLER && ngx_gbp_find_provider() == NULL) {
    ngx_log_error(NGX_LOG_WARN, cycle->log, 0,
                  "ngx_http_gbp_module does nothing, because OpenSSL has not loaded gbp's "
                  "provider; start nginx with OPENSSL_CONF naming gbp's openssl.cnf");
  }
  return NGX_CONF_OK;
}

// A failure here costs only speed, so the worker serves all the same.
static ngx_int_t ngx_gbp_init_process(ngx_cycle_t* cycle) {
  if (ngx_process != NGX_PROCESS_WORKER && ngx_process != NGX_PROCESS_SINGLE) return NGX_OK;
  const struct gbp_event_loop* provider = ngx_gbp_find_provider();
  if (provider != NULL && (ngx_gbp_jobs_start(cycle, provider) != NGX_OK ||
                           ngx_gbp_handshakes_start(cycle->log) != NGX_OK)) {
    ngx_log_error(NGX_LOG_ALERT, cycle->log, 0, "gbp: this worker's handshakes will not pause");
  }
  return NGX_OK;
}

static void ngx_gbp_exit_process(ngx_cycle_t* cycle) { ngx_gbp_jobs_stop(); }

static ngx_core_module_t ngx_gbp_module_context = {ngx_string("gbp"), NULL, ngx_gbp_check_provider};

// NOLINTNEXTLINE(misc-use-internal-linkage): a file that nginx generates refers to it
ngx_module_t ngx_http_gbp_module = {
    NGX_MODULE_V1,
    &ngx_gbp_module_context,
    NULL,  // directives
    NGX_CORE_MODULE,
    NULL,  // init master
    NULL,  // init module
    ngx_gbp_init_process,
    NULL,  // init thread
    NULL,  // exit thread
    ngx_gbp_exit_process,
    NULL,  // exit master
    NGX_MODULE_V1_PADDING,
};
