// What the parts of the module offer each other. All of it is for a worker's main thread.
#pragma once

#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>

#include <ngx_channel.h>

#include "event_loop.h"

// ngx_gbp_job.c: runs a function so that the provider can pause it, and resumes it from nginx's
// event loop once the answer is there.

typedef ngx_int_t (*ngx_gbp_work_pt)(ngx_connection_t* c);
typedef void (*ngx_gbp_done_pt)(ngx_connection_t* c, ngx_int_t result);

ngx_int_t ngx_gbp_jobs_start(ngx_cycle_t* cycle, const struct gbp_event_loop* provider);
void ngx_gbp_jobs_stop(void);

// Calls work(c) inside a job, and then done(c, its result) outside, at once or after a pause. The
// connection must stay open until then. If no job can be made, the work runs without pausing.
void ngx_gbp_job_run(ngx_connection_t* c, ngx_gbp_work_pt work, ngx_gbp_done_pt done);

// ngx_gbp_handshake.c: from here on, every handshake with a client runs in such a job.

ngx_int_t ngx_gbp_handshakes_start(ngx_log_t* log);
