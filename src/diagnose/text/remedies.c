/* SPDX-License-Identifier: MIT */
#include "remedies.h"

#include <inttypes.h>

#include "util/text.h"

const char *remedy_cpu_quota(struct arena *arena, double cpus)
{
    return arena_format(arena,
                        "Set OMP_NUM_THREADS=%" PRId64 ", or raise the quota (docker --cpus, a "
                        "Kubernetes CPU limit, systemd's CPUQuota). libgomp sizes its teams by the "
                        "CPUs that it sees, and knows nothing of a quota.",
                        threads_for_quota(cpus));
}

const char *remedy_idle_spinning(void)
{
    return "Set OMP_WAIT_POLICY=passive, or a small GOMP_SPINCOUNT such as 10000, so that idle "
           "workers sleep. Spinning pays only if the next region comes within milliseconds.";
}

static bool writes_to_stream(const char *call)
{
    return call
           && text_matches(call, "*(_)?(IO_)@(?(v)?(f)printf|?(f)put[sc]|putchar|fwrite|fflush)"
                                 "?(_chk)");
}

const char *remedy_contention(enum wait_kind kind, const char *call)
{
    if (call_draws_random_numbers(call))
        return "Give each thread a generator of its own: rand_r, random_r, erand48, or an engine "
               "of C++'s <random>. rand and random have one state, behind one lock.";
    /* A stream's lock that changes hands quickly is known only as one of the C library's. */
    switch (kind == WAIT_SYSTEM_LOCK && writes_to_stream(call) ? WAIT_STDIO : kind) {
    case WAIT_ALLOCATOR:
        return "Allocate outside the loop and reuse the memory, and free it in the thread that "
               "allocated it. If MALLOC_ARENA_MAX is set, raise it; or preload an allocator such "
               "as jemalloc.";
    case WAIT_STDIO:
    case WAIT_FORTRAN_IO:
        return "Have each thread collect its output in a buffer or a file of its own, and write "
               "that in large pieces, or after the region.";
    case WAIT_CRITICAL:
        return "Do less inside the critical section, or enter it less often: use a reduction or "
               "`omp atomic`, or collect results in each thread and merge them once. Sections "
               "that guard different data can have different names.";
    case WAIT_ATOMIC:
        return "One lock serves every `omp atomic` that the processor cannot do, and merges the "
               "reductions of arrays or of several variables. For an atomic, use a reduction or a "
               "type of at most 8 bytes. For a reduction, reduce less data, or less often.";
    case WAIT_GIL:
        return "Only one thread runs Python at a time. Call into Python less often from the "
               "region, or move that code out of it.";
    case WAIT_DOACROSS:
        return "Iterations wait for earlier ones. Move work that does not need those before the "
               "depend(sink), and work that later ones do not need after the depend(source).";
    case WAIT_ORDERED:
        return "Iterations wait for earlier ones. Do less in the ordered part, or store the "
               "results and go through them in order after the loop. If the loop has large chunks, "
               "the threads can only take turns: try schedule(static,1).";
    case WAIT_SYSTEM_LOCK:
    case WAIT_LOADER:
        return "Move that call out of the loop, or use a form of it that keeps its state in the "
               "caller's memory.";
    default:
        return "Hold the lock for less time or take it less often, or give each part of the data "
               "a lock of its own.";
    }
}

static const char *thread_variable_of(const char *library)
{
    static const char *const variables[][2] = {{"OpenBLAS", "OPENBLAS_NUM_THREADS"},
                                               {"BLIS", "BLIS_NUM_THREADS"},
                                               {"MKL", "MKL_NUM_THREADS"}};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (same_text(library, variables[i][0]))
            return variables[i][1];
    return NULL;
}

const char *remedy_oversubscribed(struct arena *arena, const char *library)
{
    const char *variable = thread_variable_of(library);
    if (!variable)
        return "Use no more threads than CPUs (OMP_NUM_THREADS), counting nested teams and every "
               "pool, or give the process more CPUs.";
    return arena_format(arena,
                        "%s has a pool of its own beside OpenMP's. Set %s=1 if it is called from "
                        "parallel regions; else keep that and OMP_NUM_THREADS together within the "
                        "CPUs, or use a build of it that runs on OpenMP.",
                        library, variable);
}

const char *remedy_crowded_host(struct arena *arena, int64_t processes, int64_t cpus)
{
    if (processes > cpus)
        return arena_format(arena,
                            "Start at most %" PRId64 " of these processes here, each with "
                            "OMP_NUM_THREADS=1, or give them more CPUs.",
                            cpus);
    return arena_format(arena,
                        "Set OMP_NUM_THREADS=%" PRId64 " for each process, or bind each to CPUs of "
                        "its own. By default, each makes a thread for every CPU that it may use.",
                        cpus / processes);
}

const char *remedy_straggler(enum lateness activity)
{
    switch (activity) {
    case LATE_STATIC_LOOP:
        return "The loop's schedule is static, so each thread has a fixed share of it. If the "
               "iterations differ in cost, use schedule(dynamic) or schedule(guided). If there "
               "are fewer iterations than threads, collapse it with an inner loop.";
    case LATE_DYNAMIC_LOOP:
        return "The loop already hands out its iterations as threads become free, and the last "
               "ones take long. Use smaller chunks if it has a chunk size. Else start with the "
               "dearest iterations, or split them: a team needs many more of them than it has "
               "threads.";
    case LATE_SINGLE:
        return "One thread runs this part, as in a single or master construct. Divide it among "
               "the team, or let the others go on with work that does not need it (nowait). If it "
               "makes tasks, move more of its work into them.";
    case LATE_TASK:
        return "The late threads run tasks, and there is none left for the others. Split the "
               "longest tasks, start them first, or shorten the chain of dependences.";
    case LATE_SECTION:
        return "Each section is run by one thread. Split the longest section, or put it first.";
    case LATE_ASLEEP:
        return "A late thread sleeps in the kernel, so sharing the work differently will not help. "
               "See what it waits for, and move that out of the region if you can.";
    case LATE_IO:
        return "A late thread waits for input or output. Do that outside the region, or let the "
               "others go on meanwhile (nowait, or a task).";
    case LATE_MPI:
        return "A late thread is in MPI. See which rank it waits for, or overlap the "
               "communication with the other threads' work.";
    case LATE_GIL:
        return "A late thread waits for the GIL, which lets one thread run Python at a time. Call "
               "into Python less often from the region, or have the thread that holds the GIL "
               "release it.";
    case LATE_WAIT:
        return "A late thread is itself waiting. See what keeps the thread or process that it "
               "waits for.";
    default:
        return "See why the late threads have more to do, and divide that work among the team.";
    }
}
