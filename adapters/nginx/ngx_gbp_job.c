// Runs functions inside OpenSSL's asynchronous jobs, which are coroutines that a provider can
// pause, and resumes them from nginx's event loop.
//
// OpenSSL gives a job 32 KiB of stack, with no guard page. nginx's callbacks can need far more, for
// regular expressions, scripts, or keys that are loaded during the handshake. So each job first
// moves to a large stack of its own. It then runs one function after another, and pauses itself
// between them, so that moving there is paid for only once.
//
// The worker has one descriptor for all of its jobs. If the provider has threads, that is an
// eventfd, which they signal when the first of a batch's answers arrives. With gbpd it is a timer,
// which says when to poll the provider for answers.

#include "ngx_gbp.h"

// After nginx's headers, which must come first.
#include <openssl/async.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <ucontext.h>

// Only the pages that are used take memory.
static const size_t ngx_gbp_stack_size = (size_t)8 << 20;
static const size_t ngx_gbp_guard_size = (size_t)256 << 10;
static const ngx_uint_t ngx_gbp_most_idle_jobs = 256;
static const ngx_msec_t ngx_gbp_retry_delay = 1;
static const int64_t ngx_gbp_nanoseconds_per_second = 1000000000;

typedef struct ngx_gbp_job_s {
  struct ngx_gbp_job_s* next_idle;
  struct ngx_gbp_job_s* next_answered;
  atomic_bool is_answered;  // it is in that list
  bool is_destroyed;        // only this record is left, for that list's reader to free
  ngx_event_t retry;        // a timer, for a pause that no callback will end
  ASYNC_JOB* job;
  ASYNC_WAIT_CTX* wait_context;
  u_char* mapping;  // the guard, and above it the stack

  ngx_gbp_work_pt work;  // null once it has returned; a job that is resumed without any ends
  ngx_gbp_done_pt done;
  ngx_connection_t* connection;
  ngx_int_t result;
} ngx_gbp_job_t;

static struct {
  struct gbp_event_loop provider;
  pthread_t main_thread;
  int descriptor;
  ngx_event_t resume;  // posted when there may be answers to collect
  int64_t timer_due;   // on the monotonic clock; zero if the timer is not set
  ngx_gbp_job_t* idle;
  ngx_uint_t idle_count;
  ngx_gbp_job_t* starting;  // makecontext() cannot pass a pointer
  ngx_uint_t is_stopped;
  _Atomic(ngx_gbp_job_t*) answered;  // newest first; the provider's threads add to it
} ngx_gbp_jobs;

static void ngx_gbp_job_loop(void) {
  ngx_gbp_job_t* job = ngx_gbp_jobs.starting;
  while (job->work != NULL) {
    job->result = job->work(job->connection);
    job->work = NULL;
    ASYNC_pause_job();
  }
}

// The function that OpenSSL starts. It returns at once if it cannot move to the job's own stack.
static int ngx_gbp_job_main(void* unused) {
  ucontext_t on_small_stack;
  ucontext_t on_large_stack;
  if (getcontext(&on_large_stack) != 0) return 0;
  on_large_stack.uc_link = &on_small_stack;
  on_large_stack.uc_stack.ss_sp = ngx_gbp_jobs.starting->mapping + ngx_gbp_guard_size;
  on_large_stack.uc_stack.ss_size = ngx_gbp_stack_size;
  makecontext(&on_large_stack, ngx_gbp_job_loop, 0);
  return swapcontext(&on_small_stack, &on_large_stack) == 0;
}

// Starts or resumes the job. False if it has ended, or could not start.
static int ngx_gbp_job_enter(ngx_gbp_job_t* job) {
  int ignored = 0;
  ngx_gbp_jobs.starting = job;
  return ASYNC_start_job(&job->job, job->wait_context, &ignored, ngx_gbp_job_main, NULL, 0) ==
         ASYNC_PAUSE;
}

static void ngx_gbp_post_resume(void) {
  if (!ngx_gbp_jobs.is_stopped) {
    ngx_post_event(&ngx_gbp_jobs.resume, &ngx_posted_events);
  }
}

// The provider calls this once for each request, on any thread. That may be before the job pauses,
// and if the program has forbidden pauses for a while, the job does not pause at all.
static int ngx_gbp_on_answer(void* data) {
  ngx_gbp_job_t* job = data;
  if (atomic_exchange(&job->is_answered, true)) return 1;
  ngx_gbp_job_t* newest = atomic_load(&ngx_gbp_jobs.answered);
  do {
    job->next_answered = newest;
  } while (!atomic_compare_exchange_weak(&ngx_gbp_jobs.answered, &newest, job));

  if (pthread_equal(pthread_self(), ngx_gbp_jobs.main_thread)) {
    ngx_gbp_post_resume();
  } else if (newest == NULL && ngx_gbp_jobs.provider.poll == NULL) {
    eventfd_write(ngx_gbp_jobs.descriptor, 1);
  }
  return 1;
}

static void ngx_gbp_job_destroy(ngx_gbp_job_t* job) {
  if (job->job != NULL) ngx_gbp_job_enter(job);
  ASYNC_WAIT_CTX_free(job->wait_context);
  if (job->mapping != MAP_FAILED) munmap(job->mapping, ngx_gbp_guard_size + ngx_gbp_stack_size);
  // Rarely, a job ends before its answer is taken from the list, which then still points here.
  job->is_destroyed = true;
  if (!job->is_answered) ngx_free(job);
}

static void ngx_gbp_on_retry(ngx_event_t* event);

// An idle job, or a new one. Null if there is no memory for that.
static ngx_gbp_job_t* ngx_gbp_job_acquire(ngx_log_t* log) {
  ngx_gbp_job_t* job = ngx_gbp_jobs.idle;
  if (job != NULL) {
    ngx_gbp_jobs.idle = job->next_idle;
    ngx_gbp_jobs.idle_count--;
    return job;
  }
  job = ngx_calloc(sizeof(ngx_gbp_job_t), log);
  if (job == NULL) return NULL;
  job->wait_context = ASYNC_WAIT_CTX_new();
  job->mapping = mmap(NULL, ngx_gbp_guard_size + ngx_gbp_stack_size, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (job->wait_context == NULL || job->mapping == MAP_FAILED ||
      mprotect(job->mapping + ngx_gbp_guard_size, ngx_gbp_stack_size, PROT_READ | PROT_WRITE) !=
          0) {
    ngx_gbp_job_destroy(job);
    ERR_clear_error();
    return NULL;
  }
  // A huge page would turn the few kilobytes that are used into two megabytes.
  madvise(job->mapping + ngx_gbp_guard_size, ngx_gbp_stack_size, MADV_NOHUGEPAGE);
  job->retry = (ngx_event_t){.data = job, .handler = ngx_gbp_on_retry, .log = ngx_cycle->log};
  ASYNC_WAIT_CTX_set_callback(job->wait_context, ngx_gbp_on_answer, job);
  return job;
}

// Looking is much cheaper than clearing.
static void ngx_gbp_clear_errors(void) {
  if (ERR_peek_error() != 0) ERR_clear_error();
}

static void ngx_gbp_after_pause(ngx_gbp_job_t* job) {
  // All jobs share the thread's error queue. An entry that this one left there, as from a client's
  // bad certificate, would make OpenSSL report another connection's handshake as failed.
  ngx_gbp_clear_errors();
  // Another provider or engine may have paused the job, and not support callbacks.
  if (ASYNC_WAIT_CTX_get_status(job->wait_context) != ASYNC_STATUS_OK) {
    ngx_add_timer(&job->retry, ngx_gbp_retry_delay);
  }
  if (ngx_gbp_jobs.provider.poll != NULL) ngx_gbp_post_resume();
}

static void ngx_gbp_job_continue(ngx_gbp_job_t* job) {
  if (job->retry.timer_set) {
    ngx_del_timer(&job->retry);
  }
  ASYNC_WAIT_CTX_set_status(job->wait_context, ASYNC_STATUS_UNSUPPORTED);
  const int is_alive = ngx_gbp_job_enter(job);
  if (is_alive && job->work != NULL) {
    ngx_gbp_after_pause(job);
    return;
  }

  const ngx_gbp_done_pt done = job->done;
  ngx_connection_t* c = job->connection;
  if (!is_alive) {  // it never started, so its work is still to do
    ERR_clear_error();
    job->result = job->work(c);
    job->work = NULL;
  }
  const ngx_int_t result = job->result;
  if (is_alive && ngx_gbp_jobs.idle_count < ngx_gbp_most_idle_jobs) {
    job->next_idle = ngx_gbp_jobs.idle;
    ngx_gbp_jobs.idle = job;
    ngx_gbp_jobs.idle_count++;
  } else {
    ngx_gbp_job_destroy(job);
  }
  done(c, result);
}

// Other code may have left errors in the queue during the pause: see ngx_gbp_after_pause().
static void ngx_gbp_job_resume(ngx_gbp_job_t* job) {
  ngx_gbp_clear_errors();
  ngx_gbp_job_continue(job);
}

static void ngx_gbp_on_retry(ngx_event_t* event) { ngx_gbp_job_resume(event->data); }

void ngx_gbp_job_run(ngx_connection_t* c, ngx_gbp_work_pt work, ngx_gbp_done_pt done) {
  ngx_gbp_job_t* job = ngx_gbp_job_acquire(c->log);
  if (job == NULL) {
    done(c, work(c));
    return;
  }
  job->work = work;
  job->done = done;
  job->connection = c;
  ngx_gbp_job_continue(job);
}

// Makes the timer fire in `delay` nanoseconds, unless it will by then anyway.
static void ngx_gbp_set_timer(int64_t delay) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  const int64_t due = now.tv_sec * ngx_gbp_nanoseconds_per_second + now.tv_nsec + delay;
  if (ngx_gbp_jobs.timer_due != 0 && ngx_gbp_jobs.timer_due <= due) return;
  const struct itimerspec once = {
      .it_value = {due / ngx_gbp_nanoseconds_per_second, due % ngx_gbp_nanoseconds_per_second}};
  timerfd_settime(ngx_gbp_jobs.descriptor, TFD_TIMER_ABSTIME, &once, NULL);
  ngx_gbp_jobs.timer_due = due;
}

static void ngx_gbp_resume_jobs(ngx_event_t* event) {
  if (ngx_gbp_jobs.provider.poll != NULL) {
    const int64_t delay = ngx_gbp_jobs.provider.poll(ngx_gbp_jobs.provider.provider);
    if (delay >= 0) ngx_gbp_set_timer(delay);
  }
  // The list is turned round, so that jobs go on in the order of their answers.
  ngx_gbp_job_t* oldest = NULL;
  for (ngx_gbp_job_t *job = atomic_exchange(&ngx_gbp_jobs.answered, NULL), *next; job; job = next) {
    next = job->next_answered;
    job->next_answered = oldest;
    oldest = job;
  }
  for (ngx_gbp_job_t *job = oldest, *next; job != NULL; job = next) {
    next = job->next_answered;
    job->is_answered = false;
    if (job->is_destroyed) {
      ngx_free(job);
    } else if (job->work != NULL) {
      ngx_gbp_job_resume(job);
    }
  }
}

static void ngx_gbp_on_descriptor(ngx_event_t* event) {
  uint64_t count = 0;
  if (read(ngx_gbp_jobs.descriptor, &count, sizeof count) > 0) ngx_gbp_jobs.timer_due = 0;
  ngx_gbp_post_resume();
}

ngx_int_t ngx_gbp_jobs_start(ngx_cycle_t* cycle, const struct gbp_event_loop* provider) {
  ngx_gbp_jobs.provider = *provider;
  ngx_gbp_jobs.main_thread = pthread_self();
  ngx_gbp_jobs.resume.handler = ngx_gbp_resume_jobs;
  ngx_gbp_jobs.resume.log = cycle->log;
  ngx_gbp_jobs.descriptor = provider->poll != NULL
                                ? timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)
                                : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (ngx_gbp_jobs.descriptor == -1) {
    ngx_log_error(NGX_LOG_ALERT, cycle->log, ngx_errno, "gbp: no descriptor to wake jobs with");
    return NGX_ERROR;
  }
  // This is how nginx watches the socket to its master, which also stays open until the exit.
  if (ngx_add_channel_event(cycle, ngx_gbp_jobs.descriptor, NGX_READ_EVENT,
                            ngx_gbp_on_descriptor) != NGX_OK) {
    return NGX_ERROR;
  }
  if (provider->poll != NULL) provider->poll(provider->provider);  // tells it that we will poll
  return NGX_OK;
}

// After a fast shutdown some jobs may still be paused. The provider answers them as the process
// exits, by which time nginx has freed the log that posting an event writes to.
void ngx_gbp_jobs_stop(void) { ngx_gbp_jobs.is_stopped = 1; }
