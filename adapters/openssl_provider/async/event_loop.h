// What the provider offers to a server's event loop, so that paused jobs need no descriptor each.
// It is in C, for gbp's nginx module.
//
// A server normally has its jobs woken through a callback (ASYNC_WAIT_CTX_set_callback), which one
// of the provider's threads calls. With gbpd the provider has no thread, so the server's own thread
// must collect the answers, by calling `poll`.
#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): this header is C

// The provider's parameter, of type OSSL_PARAM_OCTET_PTR, that points to its gbp_event_loop. The
// two sides may be of different releases, so a struct with another layout gets another name.
#define GBP_EVENT_LOOP_PARAMETER "event_loop_v1"

struct gbp_event_loop {
  // Launches waiting requests, and calls the callbacks of those that have ended. Returns the
  // nanoseconds until it must be called again, or -1 if no request is in flight.
  //
  // A thread that has called it once may pause jobs that have a callback. It must then call it
  // after jobs have paused and before it sleeps, and again when the returned time has passed.
  //
  // Null if the provider has threads of its own, and needs no polling.
  int64_t (*poll)(void* provider);
  void* provider;
};
