#include "target.h"

#include <string.h>

enum {
    MAX_THREADS = 1 << 20,
    MAX_DESCRIBED_OFFSET = 1 << 16,
    /* A thread's list links and its id lie within this many bytes, so one read gets them. */
    MAX_ENTRY_SIZE = 64,
    TID_SIZE = 4,
    /* Half of the smallest stack. */
    MAX_PREFETCH = 8192,
};

/* A list_t, counted in pointers. */
enum direction { NEXT, PREV };

/* ---- Finding the lists ---- */

static ompd_rc_t find_in_libc(struct gompd_target *target, const char *name, ompd_addr_t *address)
{
    ompd_rc_t rc = gompd_export_near(target, target->threads.libc, name, address);
    /* Before glibc 2.34 these are all local symbols, which only the tool can find. */
    if (rc == ompd_rc_unavailable && target->threads.in_libpthread) {
        TRY(gompd_tool_lookup(target, "libpthread.so.0", name, address));
        return gompd_same_module(target, *address, target->threads.libc) ? ompd_rc_ok : rc;
    }
    return rc;
}

/* A descriptor is three 32-bit words: bits, elements, offset. */
static ompd_rc_t described_offset(struct gompd_target *target, const char *name, uint64_t *offset)
{
    ompd_addr_t descriptor;
    TRY(find_in_libc(target, name, &descriptor));
    TRY(gompd_read_integer(target, descriptor + 2 * sizeof(uint32_t), 4, offset));
    return *offset < MAX_DESCRIBED_OFFSET ? ompd_rc_ok : ompd_rc_unavailable;
}

static ompd_rc_t find_named_lists(struct gompd_target *target, const char *user, const char *used)
{
    TRY(find_in_libc(target, user, &target->threads.user_list));
    return find_in_libc(target, used, &target->threads.used_list);
}

static ompd_rc_t find_lists_in_linker(struct gompd_target *target)
{
    struct gompd_threads *threads = &target->threads;
    ompd_addr_t rtld_global;
    ompd_rc_t rc = find_in_libc(target, "__nptl_rtld_global", &rtld_global);
    if (rc == ompd_rc_ok)
        TRY(gompd_read_pointer(target, rtld_global, 0, &rtld_global));
    else if (rc == ompd_rc_unavailable) /* glibc 2.33 */
        TRY(gompd_any_export(target, "_rtld_global", &rtld_global));
    else
        return rc;
    if (!rtld_global)
        return ompd_rc_unavailable;
    TRY(described_offset(target, "_thread_db_rtld_global__dl_stack_user", &threads->user_list));
    TRY(described_offset(target, "_thread_db_rtld_global__dl_stack_used", &threads->used_list));
    threads->user_list += rtld_global;
    threads->used_list += rtld_global;
    return ompd_rc_ok;
}

static ompd_rc_t find_lists(struct gompd_target *target)
{
    ompd_rc_t rc = ompd_rc_unavailable;
    if (target->threads.in_libpthread)
        rc = find_named_lists(target, "__stack_user", "stack_used");
    if (rc == ompd_rc_unavailable)
        rc = find_lists_in_linker(target);
    if (rc == ompd_rc_unavailable) { /* a static program has no dynamic linker */
        rc = find_named_lists(target, "_dl_stack_user", "_dl_stack_used");
        target->facts.is_static = true;
    }
    return rc;
}

static ompd_rc_t describe_threads(struct gompd_target *target)
{
    static const char list_descriptor[] = "_thread_db_pthread_list";
    struct gompd_threads *threads = &target->threads;
    ompd_rc_t rc = gompd_search_modules(target, list_descriptor, &threads->libc);
    threads->in_libpthread = rc == ompd_rc_unavailable;
    if (threads->in_libpthread)
        rc = gompd_tool_lookup(target, "libpthread.so.0", list_descriptor, &threads->libc);
    /* A static program has no such file, and some tools look nowhere else. */
    if (rc == ompd_rc_unavailable)
        rc = gompd_tool_lookup(target, NULL, list_descriptor, &threads->libc);
    TRY(rc);
    TRY(described_offset(target, list_descriptor, &threads->list_offset));
    TRY(described_offset(target, "_thread_db_pthread_tid", &threads->tid_offset));
    if (threads->tid_offset - threads->list_offset > MAX_ENTRY_SIZE - TID_SIZE
        || threads->tid_offset < threads->list_offset + 2 * (uint64_t)target->facts.pointer_size)
        return ompd_rc_unavailable;
    TRY(gompd_optional(
        described_offset(target, "_thread_db_pthread_cancelhandling", &threads->flags_offset)));
    TRY(gompd_optional(find_in_libc(target, "__nptl_nthreads", &threads->counter)));
    return find_lists(target);
}

static ompd_rc_t refuse_libc(struct gompd_target *target)
{
    ompd_addr_t address;
    ompd_rc_t rc = gompd_any_export(target, "__libc_stack_end", &address);
    if (rc == ompd_rc_nomem)
        return rc;
    if (rc == ompd_rc_ok)
        return gompd_refuse(target,
                            "glibc's list of threads cannot be found; before glibc 2.34 that takes "
                            "libpthread's symbol table, so install glibc's debug symbols.",
                            NULL);
    return gompd_refuse(target,
                        "The program's C library is not glibc (musl, for instance), so its threads "
                        "cannot be listed; run it on a system with glibc.",
                        NULL);
}

ompd_rc_t gompd_threads_open(struct gompd_target *target)
{
    ompd_rc_t rc = describe_threads(target);
    return rc == ompd_rc_unavailable ? refuse_libc(target) : rc;
}

ompd_rc_t gompd_threads_place_state(struct gompd_target *target, uint64_t tls_offset)
{
    uint64_t dtv_offset = 0;
    ompd_rc_t rc = ompd_rc_ok;
    if (target->arch->tls_after_pthread)
        rc = described_offset(target, "_thread_db_pthread_dtvp", &dtv_offset);
    target->threads.state_offset = dtv_offset + target->arch->dtv_to_thread_pointer + tls_offset;
    return rc == ompd_rc_unavailable ? refuse_libc(target) : rc;
}

void gompd_threads_close(struct gompd_threads *threads)
{
    gompd_free(threads->items);
    gompd_map_clear(&threads->by_lwp);
    gompd_map_clear(&threads->by_pthread);
}

/* ---- Listing ---- */

/* The kernel clears the id when a thread ends, and joining sets it to -1. */
static gompd_lwp_t to_lwp(uint64_t tid)
{
    return tid <= INT32_MAX ? tid : 0;
}

static ompd_rc_t read_entry(struct gompd_target *target, ompd_addr_t entry, ompd_addr_t links[2],
                            struct gompd_native *native)
{
    const struct gompd_threads *threads = &target->threads;
    size_t word = target->facts.pointer_size;
    size_t tid_at = threads->tid_offset - threads->list_offset;
    uint8_t bytes[MAX_ENTRY_SIZE];
    uint64_t tid;
    TRY(gompd_read_bytes(target, entry, tid_at + TID_SIZE, bytes));
    TRY(gompd_to_host(target, bytes, word, &links[NEXT]));
    TRY(gompd_to_host(target, bytes + word, word, &links[PREV]));
    TRY(gompd_to_host(target, bytes + tid_at, TID_SIZE, &tid));
    ompd_addr_t pthread = entry - threads->list_offset;
    *native = (struct gompd_native){.pthread = pthread,
                                    .state = gompd_wrap(target, pthread + threads->state_offset),
                                    .lwp = to_lwp(tid)};
    return ompd_rc_ok;
}

static ompd_rc_t add_thread(struct gompd_threads *threads, const struct gompd_native *native)
{
    TRY(gompd_reserve(&threads->items, &threads->capacity, threads->count + 1, sizeof *native));
    TRY(gompd_map_put(&threads->by_pthread, native->pthread, threads->count));
    threads->items[threads->count++] = *native;
    return ompd_rc_ok;
}

/* Adds the threads from `head` on, until the list closes or meets one that is already known. */
static ompd_rc_t walk(struct gompd_target *target, ompd_addr_t head, enum direction direction)
{
    struct gompd_threads *threads = &target->threads;
    ompd_addr_t links[2];
    ompd_addr_t entry;
    TRY(gompd_read_pointer(target, head, direction, &entry));
    for (ompd_addr_t from = head; entry != head; from = entry, entry = links[direction]) {
        struct gompd_native native;
        TRY(read_entry(target, entry, links, &native));
        if (gompd_map_get(&threads->by_pthread, native.pthread, NULL)
            || threads->count == MAX_THREADS || !native.pthread)
            return ompd_rc_error;
        /* glibc changes one link at a time, so a stop may find either of them out of step.  A
           wild pointer leads to an entry with neither. */
        if (links[!direction] != from) {
            ompd_addr_t back;
            TRY(gompd_read_pointer(target, links[direction], !direction, &back));
            if (back != entry)
                return ompd_rc_error;
        }
        TRY(add_thread(threads, &native));
    }
    return ompd_rc_ok;
}

static void reverse(struct gompd_native *items, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct gompd_native item = items[i];
        items[i] = items[count - 1 - i];
        items[count - 1 - i] = item;
    }
}

/* Adds one list's threads, oldest first.  Past damage, the rest is reached from the other end. */
static ompd_rc_t add_list(struct gompd_target *target, ompd_addr_t head)
{
    struct gompd_threads *threads = &target->threads;
    size_t first = threads->count;
    ompd_rc_t rc = walk(target, head, NEXT);
    if (rc != ompd_rc_ok && rc != ompd_rc_nomem) {
        size_t middle = threads->count;
        threads->status = ompd_rc_incomplete;
        rc = walk(target, head, PREV);
        reverse(threads->items + middle, threads->count - middle);
    }
    reverse(threads->items + first, threads->count - first);
    return rc == ompd_rc_nomem ? rc : ompd_rc_ok;
}

static ompd_rc_t index_threads(struct gompd_threads *threads)
{
    for (size_t i = 0; i < threads->count; i++) {
        TRY(gompd_map_put(&threads->by_pthread, threads->items[i].pthread, i));
        if (threads->items[i].lwp)
            TRY(gompd_map_put(&threads->by_lwp, threads->items[i].lwp, i));
    }
    return ompd_rc_ok;
}

static void forget(struct gompd_threads *threads)
{
    threads->count = 0;
    threads->mark.running = 0;
    gompd_map_clear(&threads->by_lwp);
    gompd_map_clear(&threads->by_pthread);
}

static bool is_listed(const struct gompd_target *target)
{
    return target->memory.holds && target->threads.listed_in == target->memory.hold;
}

/* `user_count` of the threads are from the first list.  There is no mark while one is ending, which
   makes the counter differ from the lists, nor while one has no id: it may be about to start, and
   would then make up in the counter for another's end. */
static void set_mark(struct gompd_target *target, size_t user_count)
{
    struct gompd_threads *threads = &target->threads;
    const size_t ends[] = {user_count, threads->count > user_count ? threads->count : 0};
    uint64_t running;
    if (threads->status != ompd_rc_ok || !threads->counter || !ends[0] || !ends[1]
        || threads->by_lwp.count != threads->count
        || gompd_read_integer(target, threads->counter, 4, &running) != ompd_rc_ok
        || running != threads->count)
        return;
    for (size_t list = 0; list < COUNT_OF(ends); list++) {
        const struct gompd_native *newest = &threads->items[ends[list] - 1];
        threads->mark.newest[list] = newest->pthread + threads->list_offset;
        threads->mark.newest_lwp[list] = newest->lwp;
    }
    threads->mark.running = running;
}

static ompd_rc_t list_threads(struct gompd_target *target)
{
    struct gompd_threads *threads = &target->threads;
    if (is_listed(target))
        return ompd_rc_ok;
    forget(threads);
    threads->status = ompd_rc_ok;
    ompd_rc_t rc = gompd_reserve(&threads->items, &threads->capacity, 1, sizeof *threads->items);
    if (rc == ompd_rc_ok)
        rc = add_list(target, threads->user_list);
    /* After a fork on another thread, that thread is the main one and the first list is empty. */
    size_t user_count = threads->count;
    bool main_is_first = threads->count || threads->status == ompd_rc_ok;
    if (rc == ompd_rc_ok)
        rc = add_list(target, threads->used_list);
    if (rc == ompd_rc_ok)
        rc = index_threads(threads);
    if (rc != ompd_rc_ok) {
        forget(threads);
        return rc;
    }
    threads->items[0].is_main = main_is_first;
    threads->listed_in = target->memory.hold;
    set_mark(target, user_count);
    return ompd_rc_ok;
}

ompd_rc_t gompd_native_list(struct gompd_target *target, const struct gompd_native **threads,
                            size_t *count)
{
    TRY(list_threads(target));
    *threads = target->threads.items;
    *count = target->threads.count;
    return target->threads.status;
}

/* ---- Finding one ---- */

/* A thread's record goes with its stack, which may be unmapped once it has ended, and some tools
   crash on a failed read.  So a thread of an earlier listing is read only with proof that it is
   still there. */

/* A tool that gives a context for no thread at all is not asked.  Nor is one for OpenMP 5.0: LLVM's
   plugin answers by listing every thread. */
static bool tool_has_thread(const struct gompd_target *target, gompd_lwp_t lwp)
{
    ompd_callback_get_thread_context_for_thread_id_fn_t ask =
        gompd_tool.standard.get_thread_context_for_thread_id;
    const uint64_t nobody = INT32_MAX;
    ompd_thread_context_t *found;
    return ask && gompd_tool.api_version > GOMPD_OPENMP_5_0
           && ask(target->facts.context, OMPD_THREAD_ID_LWP, sizeof lwp, &lwp, &found) == ompd_rc_ok
           && ask(target->facts.context, OMPD_THREAD_ID_LWP, sizeof nobody, &nobody, &found)
                  != ompd_rc_ok;
}

static bool has_lwp(struct gompd_target *target, ompd_addr_t pthread, gompd_lwp_t lwp)
{
    uint64_t tid;
    return gompd_read_integer(target, pthread + target->threads.tid_offset, TID_SIZE, &tid)
               == ompd_rc_ok
           && tid == lwp;
}

/* Fills the hold's cache with one read, unless the range is long or the hold reads whole pages. */
static void prefetch(struct gompd_target *target, ompd_addr_t start, ompd_addr_t end)
{
    uint8_t bytes[MAX_PREFETCH];
    if (target->memory.holds && !target->memory.bulk_holds && end - start <= sizeof bytes)
        (void)gompd_read_bytes(target, start, end - start, bytes);
}

static bool lists_show_thread(struct gompd_target *target, const struct gompd_native *native)
{
    const struct gompd_threads *threads = &target->threads;
    const struct gompd_list_mark *mark = &threads->mark;
    const ompd_addr_t heads[] = {threads->user_list, threads->used_list};
    ompd_addr_t newest[COUNT_OF(heads)];
    /* Since glibc 2.33 the heads lie side by side. */
    size_t head_size = 2 * (size_t)target->facts.pointer_size;
    if (threads->used_list + head_size == threads->user_list)
        prefetch(target, threads->used_list, threads->user_list + head_size);
    for (size_t list = 0; list < COUNT_OF(heads); list++) {
        ompd_addr_t oldest;
        ompd_addr_t entry = native->pthread + threads->list_offset;
        if (gompd_read_pointer(target, heads[list], NEXT, &newest[list]) != ompd_rc_ok
            || gompd_read_pointer(target, heads[list], PREV, &oldest) != ompd_rc_ok)
            return false;
        if (entry == newest[list] || entry == oldest)
            return true;
    }

    uint64_t running;
    if (!mark->running || gompd_read_integer(target, threads->counter, 4, &running) != ompd_rc_ok
        || running != mark->running)
        return false;
    for (size_t list = 0; list < COUNT_OF(heads); list++) {
        bool is_main =
            list == 0 && newest[list] == threads->items[0].pthread + threads->list_offset;
        if (newest[list] != mark->newest[list]
            || (!is_main
                && !has_lwp(target, newest[list] - threads->list_offset, mark->newest_lwp[list])))
            return false;
    }
    return true;
}

static bool is_mapped(struct gompd_target *target, const struct gompd_native *native)
{
    const struct gompd_threads *threads = &target->threads;
    if (native->is_main
        || (threads->vouched == native->pthread && threads->vouched_in == target->memory.hold))
        return true;
    return tool_has_thread(target, native->lwp) || lists_show_thread(target, native);
}

void gompd_native_vouch(struct gompd_target *target, const struct gompd_native *native)
{
    target->threads.vouched = native->pthread;
    target->threads.vouched_in = target->memory.hold;
}

bool gompd_native_tool_has(struct gompd_target *target, const struct gompd_native *native)
{
    return is_listed(target) || tool_has_thread(target, native->lwp);
}

bool gompd_native_near(struct gompd_target *target, const struct gompd_native *native,
                       ompd_addr_t address)
{
    if (native->is_main || !native->lwp || native->state - address > MAX_PREFETCH)
        return false;
    target->threads.near_state = native->state;
    target->threads.near = address;
    return true;
}

/* Whether a thread of an earlier listing is still the same. */
static bool still_runs(struct gompd_target *target, const struct gompd_native *native)
{
    const struct gompd_threads *threads = &target->threads;
    if (!native->lwp || !is_mapped(target, native))
        return false;
    gompd_native_vouch(target, native);

    /* Where the gomp_thread lies near the id, one read brings both. */
    ompd_addr_t tid = native->pthread + threads->tid_offset;
    ompd_addr_t start = native->state < tid ? native->state : tid;
    ompd_addr_t end =
        native->state < tid ? tid + TID_SIZE : native->state + gompd_sizeof(target, F_THREAD);
    if (threads->near_state == native->state && threads->near < start
        && end - threads->near <= MAX_PREFETCH)
        start = threads->near;
    prefetch(target, start, end);
    return has_lwp(target, native->pthread, native->lwp);
}

static ompd_rc_t find_thread(struct gompd_target *target, const struct gompd_map *index,
                             uint64_t key, struct gompd_native *native)
{
    const struct gompd_threads *threads = &target->threads;
    uint64_t i;
    if (is_listed(target) || !gompd_map_get(index, key, &i)
        || !still_runs(target, &threads->items[i])) {
        TRY(list_threads(target));
        if (!gompd_map_get(index, key, &i))
            return threads->status == ompd_rc_ok ? ompd_rc_unavailable : ompd_rc_error;
    }
    *native = threads->items[i];
    return ompd_rc_ok;
}

ompd_rc_t gompd_native_by_lwp(struct gompd_target *target, gompd_lwp_t lwp,
                              struct gompd_native *native)
{
    return find_thread(target, &target->threads.by_lwp, lwp, native);
}

ompd_rc_t gompd_native_by_pthread(struct gompd_target *target, ompd_addr_t pthread,
                                  struct gompd_native *native)
{
    return find_thread(target, &target->threads.by_pthread, pthread, native);
}

ompd_rc_t gompd_native_by_state(struct gompd_target *target, ompd_addr_t state,
                                struct gompd_native *native)
{
    return gompd_native_by_pthread(target, gompd_wrap(target, state - target->threads.state_offset),
                                   native);
}

ompd_rc_t gompd_native_get_values(struct gompd_target *target, const struct gompd_native *native,
                                  const struct gompd_slot *slots, size_t count)
{
    struct gompd_native now;
    ompd_rc_t rc = gompd_native_by_pthread(target, native->pthread, &now);
    if (rc == ompd_rc_unavailable || (rc == ompd_rc_ok && now.lwp != native->lwp))
        return ompd_rc_stale_handle;
    TRY(rc);
    return gompd_get_values(target, slots, count);
}

bool gompd_native_has_exited(struct gompd_target *target, ompd_addr_t state)
{
    enum { EXITING = 0x10 };
    const struct gompd_threads *threads = &target->threads;
    ompd_addr_t address = gompd_wrap(target, state - threads->state_offset + threads->flags_offset);
    uint64_t flags;
    return threads->flags_offset && gompd_read_integer(target, address, 4, &flags) == ompd_rc_ok
           && (flags & EXITING);
}

/* To unwind a thread, glibc fills in the exception that follows `nextevent` in its descriptor.  It
   does not clear that when it gives the stack, with the descriptor, to another thread. */
enum gompd_stack_past gompd_native_stack_past(struct gompd_target *target, ompd_addr_t state)
{
    enum { EXCEPTION_SIZE = 32 };
    static const uint8_t unused[EXCEPTION_SIZE];
    const struct gompd_threads *threads = &target->threads;
    ompd_addr_t pthread = gompd_wrap(target, state - threads->state_offset);
    /* A free stack is in a list too, that of glibc's cache. */
    ompd_addr_t entry = pthread + threads->list_offset;
    ompd_addr_t next = 0;
    ompd_addr_t back = 0;
    if (gompd_read_pointer(target, entry, NEXT, &next) != ompd_rc_ok || !next
        || gompd_read_pointer(target, next, PREV, &back) != ompd_rc_ok || back != entry)
        return GOMPD_PAST_UNKNOWN;

    uint64_t offset;
    uint8_t exception[EXCEPTION_SIZE];
    if (described_offset(target, "_thread_db_pthread_nextevent", &offset) != ompd_rc_ok
        || gompd_read_bytes(target, pthread + offset + target->facts.pointer_size, sizeof exception,
                            exception)
               != ompd_rc_ok)
        return GOMPD_PAST_UNKNOWN;
    return memcmp(exception, unused, sizeof unused) == 0 ? GOMPD_PAST_NEVER_UNWOUND
                                                         : GOMPD_PAST_UNWOUND;
}

/* PTHREAD_STACK_MIN is two pages where a page may have 64 kB. */
uint64_t gompd_native_min_stack(const struct gompd_target *target)
{
    return target->arch == &gompd_aarch64 || target->arch == &gompd_ppc64le ? 1 << 17 : 1 << 14;
}
