/* An exit is reported at its very end.  Exit handlers and destructors may need the other threads,
   or crash, and so must run as they would without ompstack; the exiting thread's stack and the
   runtime's memory are still whole afterwards.
   SPDX-License-Identifier: MIT */
#include "exits.h"

#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#include "agent/mpi/records.h"
#include "freeze.h"
#include "openmp.h"
#include "preload.h"
#include "watcher.h"

enum { STATUS_MASK = 0xff };

static bool runtime_has_exited;
static pthread_t first_to_exit;
/* After a report, and in a child that was forked inside a region only to run another program. */
static bool is_silent;

static bool is_worth_reporting(int status)
{
    return (status & STATUS_MASK) != 0 && !is_silent
           && (runtime_has_exited || openmp_is_in_construct());
}

__attribute__((noinline)) static void before_exit(int status)
{
    if (!preload_is_active())
        return;
    bool is_reported = is_worth_reporting(status);
    if (!is_reported && !freeze_has_begun())
        return;
    ucontext_t context;
    sigset_t mask = block_signals();
    getcontext(&context);
    if (!is_reported) {
        freeze_join(&context); /* a thread that has crashed was first */
    } else if (freeze_process(&context)) {
        watcher_tell((struct notice){.kind = NOTICE_EXIT, .number = status & STATUS_MASK},
                     &context);
        freeze_release();
    }
    restore_signals(&mask);
}

extern struct records_descriptor gompd_mpi __attribute__((weak, visibility("default")));

/* Other ranks may still be waiting for this one. */
static void tell_of_rank_exit(void)
{
    if (!preload_is_active() || !&gompd_mpi || gompd_mpi.phase != RECORD_FINALIZED
        || !gompd_mpi.may_end_early || gompd_mpi.size < 2 || gompd_mpi.pid != (uint32_t)getpid())
        return;
    ucontext_t context;
    getcontext(&context);
    watcher_tell((struct notice){.kind = NOTICE_RANK_EXIT}, &context);
}

static void after_exit_handlers(int status, void *unused)
{
    (void)unused;
    before_exit(status);
    tell_of_rank_exit();
}

/* Handlers run in reverse order, and this is registered before the one that runs destructors. */
void exits_start(void)
{
    on_exit(after_exit_handlers, NULL);
}

void exits_after_fork(void)
{
    runtime_has_exited = false;
    first_to_exit = 0;
    is_silent = openmp_is_in_construct();
}

void gompd_run_note_abort(int status)
{
    if (!preload_is_active() || is_silent || !openmp_is_in_construct())
        return;
    ucontext_t context;
    getcontext(&context);
    watcher_tell((struct notice){.kind = NOTICE_MPI_ABORT, .number = status}, &context);
    is_silent = true;
}

/* The overriding functions have other names in C, because a compiler makes no tail call from a
   function that does not return, and they should leave no frame. */
EXPORT void override_exit(int status) __asm__("exit");
EXPORT void override_exit_at_once(int status) __asm__("_exit");
EXPORT void override_iso_exit_at_once(int status) __asm__("_Exit") __attribute__((alias("_exit")));

/* Often a whole team meets the same error.  A later thread would find the exit handlers taken, and
   end the process before the first had come to its report. */
__attribute__((noinline)) static void let_first_exit_finish(void)
{
    ucontext_t context;
    sigset_t mask = block_signals();
    getcontext(&context);
    freeze_expect(&context);
    restore_signals(&mask);
}

void override_exit(int status)
{
    if (preload_is_active()) {
        if (openmp_is_runtime_code(__builtin_return_address(0)))
            runtime_has_exited = true;
        pthread_t first = 0;
        if (is_worth_reporting(status)
            && !__atomic_compare_exchange_n(&first_to_exit, &first, pthread_self(), false,
                                            __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
            && first != pthread_self())
            let_first_exit_finish();
    }
    overridden()->exit(status);
}

void override_exit_at_once(int status)
{
    before_exit(status);
    overridden()->exit_at_once(status);
}
