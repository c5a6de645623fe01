// Moves nginx's handshakes into jobs, without a patch to nginx.
//
// nginx calls ngx_ssl_handshake() itself for a new connection, outside any job. So that first call
// is made to find nothing to read. nginx then sets its timer, and waits for the socket. In the same
// turn of the event loop, this file replaces the connection's event handlers with its own, which
// calls the same ngx_ssl_handshake() inside a job. Errors, their log levels, OCSP and kernel TLS
// are therefore all still handled by nginx's own code.

#include "ngx_gbp.h"

typedef struct {
  ngx_event_t take_over;               // posted by nginx's first call
  ngx_event_handler_pt nginx_handler;  // what nginx would have called for the socket's events
  ngx_uint_t is_in_job;
} ngx_gbp_handshake_t;

// How soon a timeout is looked at again, if it struck while the handshake was paused.
static const ngx_msec_t ngx_gbp_timeout_delay = 100;

// Under this index, an SSL object holds its ngx_gbp_handshake_t.
static int ngx_gbp_handshake_index = -1;

static void ngx_gbp_on_socket_event(ngx_event_t* event);

static ngx_gbp_handshake_t* ngx_gbp_handshake_of(ngx_connection_t* c) {
  return SSL_get_ex_data(c->ssl->connection, ngx_gbp_handshake_index);
}

static void ngx_gbp_set_handlers(ngx_connection_t* c, ngx_event_handler_pt handler) {
  c->read->handler = handler;
  c->write->handler = handler;
}

// Ends the handshake, as nginx's own handler does after a success, a failure or a timeout.
static void ngx_gbp_end_handshake(ngx_connection_t* c) {
  ngx_gbp_set_handlers(c, ngx_gbp_handshake_of(c)->nginx_handler);
  c->ssl->handler(c);
}

static void ngx_gbp_after_job(ngx_connection_t* c, ngx_int_t result) {
  ngx_gbp_handshake_of(c)->is_in_job = 0;
  if (result != NGX_AGAIN || c->read->timedout || c->write->timedout) {
    ngx_gbp_end_handshake(c);
  } else if (!c->ssl->in_ocsp) {
    // ngx_ssl_handshake() has put its handlers back. While it waits for an OCSP responder they may
    // stay, as OpenSSL's part is over.
    ngx_gbp_set_handlers(c, ngx_gbp_on_socket_event);
  }
}

static void ngx_gbp_on_socket_event(ngx_event_t* event) {
  ngx_connection_t* c = event->data;
  ngx_gbp_handshake_t* handshake = ngx_gbp_handshake_of(c);
  if (handshake->is_in_job) {
    // Closing the connection now would abandon the job, which OpenSSL cannot free. The job will
    // find new data or a reset by itself, and a timeout is acted on after it. The timer is set
    // again, because a worker that is shutting down exits once it has no timers.
    if (event->timedout) ngx_add_timer(event, ngx_gbp_timeout_delay);
  } else if (event->timedout) {
    ngx_gbp_end_handshake(c);
  } else {
    handshake->is_in_job = 1;
    ngx_gbp_job_run(c, ngx_ssl_handshake, ngx_gbp_after_job);
  }
}

static void ngx_gbp_take_over(ngx_event_t* event) {
  ngx_connection_t* c = event->data;
  BIO_set_callback_ex(SSL_get_rbio(c->ssl->connection), NULL);
  ngx_gbp_handshake_of(c)->nginx_handler = c->read->handler;
  ngx_gbp_set_handlers(c, ngx_gbp_on_socket_event);
  ngx_gbp_on_socket_event(c->read);
}

static long ngx_gbp_refuse_read(BIO* bio, int operation, const char* data, size_t size, int argi,
                                long argl, int result, size_t* processed) {
  if (operation != BIO_CB_READ) return result;
  BIO_set_retry_read(bio);
  return -1;
}

// For a connection that closes before it has been taken over.
static void ngx_gbp_cancel_take_over(void* data) {
  ngx_gbp_handshake_t* handshake = data;
  if (handshake->take_over.posted) {
    ngx_delete_posted_event(&handshake->take_over);
  }
}

static void ngx_gbp_on_handshake_start(SSL* ssl) {
  // QUIC, connections to upstream servers, and other modules' own SSL objects are left alone.
  ngx_connection_t* c = ngx_ssl_get_connection(ssl);
  if (c == NULL || c->type != SOCK_STREAM || !SSL_is_server(ssl) || c->ssl == NULL ||
      c->ssl->connection != ssl || BIO_get_callback_ex(SSL_get_rbio(ssl)) != NULL) {
    return;
  }
  ngx_pool_cleanup_t* cleanup = ngx_pool_cleanup_add(c->pool, sizeof(ngx_gbp_handshake_t));
  if (cleanup == NULL || SSL_set_ex_data(ssl, ngx_gbp_handshake_index, cleanup->data) != 1) return;

  ngx_gbp_handshake_t* handshake = cleanup->data;
  *handshake =
      (ngx_gbp_handshake_t){.take_over = {.data = c, .handler = ngx_gbp_take_over, .log = c->log}};
  cleanup->handler = ngx_gbp_cancel_take_over;
  BIO_set_callback_ex(SSL_get_rbio(ssl), ngx_gbp_refuse_read);
  ngx_post_event(&handshake->take_over, &ngx_posted_events);
}

// An SSL object's callback hides that of its context, which is nginx's. So this passes every call
// on, and removes itself as soon as the handshake starts.
static void ngx_gbp_info_callback(const SSL* ssl, int where, int result) {
  void (*nginx_callback)(const SSL*, int, int) = SSL_CTX_get_info_callback(SSL_get_SSL_CTX(ssl));
  if (nginx_callback != NULL) nginx_callback(ssl, where, result);
  if (where & SSL_CB_HANDSHAKE_START) {
    SSL_set_info_callback((SSL*)ssl, NULL);
    ngx_gbp_on_handshake_start((SSL*)ssl);
  }
}

// OpenSSL calls this from every SSL_new(). That reaches all servers, of http, stream and mail,
// without this module having to know their configurations.
static void ngx_gbp_on_new_ssl(void* ssl, void* data, CRYPTO_EX_DATA* all_data, int index,
                               long argl, void* argp) {
  SSL_set_info_callback(ssl, ngx_gbp_info_callback);
}

ngx_int_t ngx_gbp_handshakes_start(ngx_log_t* log) {
  ngx_gbp_handshake_index = SSL_get_ex_new_index(0, NULL, ngx_gbp_on_new_ssl, NULL, NULL);
  if (ngx_gbp_handshake_index != -1) return NGX_OK;
  ngx_ssl_error(NGX_LOG_ALERT, log, 0, "SSL_get_ex_new_index() failed");
  return NGX_ERROR;
}
