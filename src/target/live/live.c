#include "live.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "image.h"
#include "refusal.h"
#include "target/host.h"
#include "target/process/rank.h"
#include "tracer.h"
#include "util/text.h"

enum {
    PAGES_PER_THREAD = 3, /* its stack, its thread-local storage and its part of a team */
    PAGES_PER_PROCESS = 16,
    SPARE_PAGES = 12288 /* for tasks: enough for 200,000 queued, or 50,000 nested */
};

static bool identify(struct live *live, pid_t id, struct failure *failure)
{
    struct proc_status status;
    struct proc_stat stat;
    if (!proc_read_status(id, id, &status) || !proc_read_stat(id, id, &stat)) {
        if (access("/proc/self/stat", R_OK) != 0)
            return failure_set(failure, FAILURE_OTHER,
                               "cannot read a live process without /proc. Mount it.");
        return failure_set(failure, FAILURE_GONE,
                           "no such process: %d. Find the id with ps or pgrep, on the host and in "
                           "the container where the program runs.",
                           id);
    }
    if (stat.is_kernel || status.pid == getpid())
        return failure_set(failure, FAILURE_NO_RUNTIME,
                           "process %d is %s, and has no OpenMP runtime. Check the id with ps.", id,
                           stat.is_kernel ? "a kernel thread" : "ompstack itself");
    live->target.process.pid = (uint64_t)status.pid;
    live->pid = live->reader = status.pid;
    live->in_namespace = status.inner_lwp != 0;
    return true;
}

/* The auxiliary vector is all that tells the width without reading a file, which may be denied:
   read in 64-bit words, a 32-bit one has impossible types. */
static bool read_architecture(struct live *live, struct failure *failure)
{
    enum { TYPE_LIMIT = 256 };
    struct target *target = &live->target;
    bool big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    struct headers wanted = {.word_size = 8};
    for (size_t at = 0; at + 16 <= live->auxv_size; at += 16)
        if (decode_unsigned(live->auxv + at, 8, big_endian) >= TYPE_LIMIT)
            wanted.word_size = 4;

    /* The linker defines this as ompstack's own ELF header. */
    extern const ElfW(Ehdr) __ehdr_start; /* NOLINT(bugprone-reserved-identifier) */
    bool is_i386 = __ehdr_start.e_machine == EM_X86_64 && wanted.word_size == 4;
    wanted.machine = is_i386 ? EM_386 : __ehdr_start.e_machine;
    target->arch = arch_for(&wanted);
    target->process.flags |= big_endian ? INSPECT_PROCESS_BIG_ENDIAN : 0;
    return target->arch
           || failure_set(failure, FAILURE_OTHER,
                          "process %d is of an architecture that ompstack cannot read. Rebuild the "
                          "program for 64 bits.",
                          live->pid);
}

static void read_identity(struct live *live)
{
    struct target *target = &live->target;
    char *link = text_format("/proc/%d/exe", live->reader);
    char path[PATH_MAX] = "";
    if (readlink(link, path, sizeof path - 1) > 0) {
        strip_deleted_mark(path);
        target->program = text_copy(path_base(path));
    }
    free(link);
    struct utsname system;
    if (uname(&system) == 0)
        target->host = text_copy(system.nodename);
    int64_t rank = rank_of_process(live->reader);
    if (rank != RANK_NONE) {
        target->process.flags |= INSPECT_PROCESS_HAS_RANK;
        target->process.rank = (uint64_t)rank;
    }
    target->search.root = text_format("/proc/%d/root", live->reader);
}

bool live_open(struct live *live, pid_t id, struct target_settings settings,
               struct failure *failure)
{
    *live = (struct live){0};
    struct target *target = &live->target;
    target_init(target, settings);
    target->source = (struct reader){image_read, live};
    if (!identify(live, id, failure))
        return false;
    live->auxv = image_read_entry(live, "auxv", &live->auxv_size);
    if (!live->auxv)
        return refusal_explain(live->pid, live->reader, errno, failure);
    if (!read_architecture(live, failure))
        return false;
    /* Yama lets /proc be read, but not memory. */
    char byte;
    errno = 0;
    uint64_t entry = target_auxv_value(target, (uint8_t *)live->auxv, live->auxv_size, AT_ENTRY);
    if (!image_read(live, entry, 1, &byte) && errno != EFAULT)
        return refusal_explain(live->pid, live->reader, errno == EPERM ? EACCES : errno, failure);
    read_identity(live);
    return true;
}

void live_close(struct live *live)
{
    target_release(&live->target);
    details_clear(&live->details);
    free(live->auxv);
}

/* Only its own threads change a process's program, mappings and signal handlers. */
static bool has_run(const struct live *live)
{
    return !live->refreshed_at || proc_cpu_time_ns(live->pid) != live->refreshed_at;
}

/* The addresses in the vector are chosen anew for each program. */
static bool has_other_auxv(struct live *live)
{
    size_t size;
    char *auxv = image_read_entry(live, "auxv", &size);
    bool same = auxv && size == live->auxv_size && memcmp(auxv, live->auxv, size) == 0;
    free(auxv);
    return !same;
}

bool live_is_replaced(struct live *live)
{
    return has_run(live) && has_other_auxv(live);
}

static void read_settings(struct live *live)
{
    static const char stack_key[] = "\nMax stack size";
    inspect_process_t *process = &live->target.process;
    process->local_pid = (uint64_t)live->reader;
    struct proc_status status;
    if (proc_read_status(live->pid, live->reader, &status)) {
        process->flags |= INSPECT_PROCESS_HAS_HANDLERS;
        process->handlers = status.handlers;
    }
    char *limits = proc_read(live->pid, live->reader, "limits", NULL);
    const char *line = limits ? strstr(limits, stack_key) : NULL;
    process->stack_limit = line ? strtoull(line + strlen(stack_key), NULL, 10) : 0;
    free(limits);
}

bool live_refresh(struct live *live, struct failure *failure)
{
    struct target *target = &live->target;
    target->mode = READ_DIRECT;
    target->process.pause_ns = 0;
    target_forget_warnings(target);
    if (has_run(live)) {
        uint64_t cpu_time = proc_cpu_time_ns(live->pid);
        if (!image_update(live))
            return refusal_explain(live->pid, live->reader, errno, failure);
        read_settings(live);
        live->refreshed_at = cpu_time;
    }
    target_finish_modules(target);
    FOR_EACH (placed, target->modules) {
        const struct module *module = placed->module;
        if (!module->file && module->path[0] == '/')
            target_warn(target, false,
                        "%s has been deleted or replaced, or cannot be opened, so its local names "
                        "and source lines may be missing. Run ompstack as root to read the "
                        "original.",
                        module->path);
    }
    return true;
}

static bool list_running_threads(struct live *live)
{
    struct target *target = &live->target;
    lwps_t lwps = {0};
    proc_list_threads(live->pid, &lwps);
    FOR_EACH (lwp, lwps) {
        struct thread thread = {.lwp = *lwp};
        struct proc_stat stat;
        if (!proc_read_registers(live->pid, (pid_t)*lwp, target->arch, &thread.registers)
            && (!proc_read_stat(live->pid, (pid_t)*lwp, &stat) || proc_has_ended(&stat)))
            thread.flags = INSPECT_THREAD_EXITED;
        if (!thread.flags || (pid_t)*lwp == live->pid)
            VECTOR_ADD(target->threads, thread);
    }
    /* A listing can skip a thread when another ends meanwhile. */
    if (proc_count_threads(live->pid) != lwps.count)
        target->process.flags |= INSPECT_PROCESS_THREADS_MISSING;
    free(lwps.items);
    target_unpark_threads(target);
    return target->threads.count || refusal_ended(live->pid, &live->failure);
}

static void resume(void *context)
{
    struct live *live = context;
    live->target.mode = live->tracer ? READ_COPIED : READ_KEPT;
    if (live->tracer)
        live->target.process.pause_ns = tracer_release(live->tracer);
    live->tracer = NULL;
}

static bool stop_threads(struct live *live)
{
    struct target *target = &live->target;
    if (live->how == inspect_stop_full) {
        details_remember(&live->details, live->pid, live->in_namespace);
        pages_reserve(&target->pages,
                      PAGES_PER_PROCESS + PAGES_PER_THREAD * proc_count_threads(live->pid));
    }
    live->tracer = tracer_stop(target, &live->failure);
    if (!live->tracer)
        return false;
    if (has_other_auxv(live) || (live->how == inspect_stop_full && !image_update(live))) {
        live->refreshed_at = 0;
        resume(live);
        return refusal_ended(live->pid, &live->failure);
    }
    target_unpark_threads(target);
    if (live->how == inspect_stop_full)
        image_copy_stacks(live);
    return true;
}

static ompd_rc_t stop(void *context, uint64_t how)
{
    struct live *live = context;
    struct target *target = &live->target;
    live->how = (inspect_stop_t)how;
    target_forget_threads(target);
    pages_clear(&target->pages);
    target->mode = READ_KEPT;
    target->spare_pages = SPARE_PAGES;
    target->process.flags &= ~(uint64_t)INSPECT_PROCESS_THREADS_MISSING;
    target->process.time = (uint64_t)time(NULL);
    if (how == inspect_stop_none)
        details_clear(&live->details);
    if (!(how == inspect_stop_none ? list_running_threads(live) : stop_threads(live)))
        return ompd_rc_error;
    FOR_EACH (thread, target->threads)
        if (live->in_namespace)
            thread->inner_lwp = details_inner_lwp(&live->details, live->pid, (pid_t)thread->lwp);
    return ompd_rc_ok;
}

static uint64_t keep_reads(void *context, uint64_t keep)
{
    struct target *target = context;
    target->mode = keep ? READ_KEPT : READ_CACHED;
    return pages_are_all_kept(&target->pages);
}

static ompd_rc_t get_thread_details(void *context, gompd_lwp_t lwp,
                                    inspect_thread_details_t *details)
{
    struct live *live = context;
    return details_get(&live->details, live->pid, (pid_t)lwp, details) ? ompd_rc_ok
                                                                       : ompd_rc_unavailable;
}

static ompd_rc_t get_signal_mask(void *context, gompd_lwp_t lwp, uint64_t *mask)
{
    const struct live *live = context;
    struct proc_status status;
    if (!proc_read_status(live->pid, (pid_t)lwp, &status))
        return ompd_rc_unavailable;
    *mask = status.blocked;
    return ompd_rc_ok;
}

inspect_host_t live_host(struct live *live)
{
    inspect_host_t host = target_host(&live->target);
    host.stop = stop;
    host.resume = resume;
    host.keep_reads = keep_reads;
    host.get_thread_details = get_thread_details;
    host.get_signal_mask = get_signal_mask;
    return host;
}
