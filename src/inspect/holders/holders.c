/* SPDX-License-Identifier: MIT */
#include "holders.h"

#include "inspect/flow/flow.h"
#include "inspect/snapshot/memory.h"
#include "inspect/snapshot/runtimes.h"
#include "util/text.h"

enum { MAX_FRAMES = 4096, MAX_CLAIMS_PER_THREAD = 64 };

/* A thread's code says that it has taken a lock. */
struct claim {
    const struct seen_thread *thread;
    struct flow_lock lock;
};

struct search {
    const struct snapshot *snapshot;
    struct symbolizer *symbolizer;
    struct flow *flow;
    VECTOR(struct claim) claims; /* each thread's are together, outermost last */
    struct map answers;          /* a wait that has been answered, by its lock's address */
    bool has_checked_pairing;
    bool unsets_are_paired;
};

static bool is_user_lock(enum wait_kind kind)
{
    return kind == WAIT_LOCK || kind == WAIT_NEST_LOCK;
}

static bool records_no_holder(enum wait_kind kind)
{
    return kind == WAIT_CRITICAL || kind == WAIT_ATOMIC || kind == WAIT_LOCK;
}

static bool needs_code_search(const struct report_wait *wait)
{
    if (!wait || !wait->address || wait->absent_holder || wait->held_from)
        return false;
    /* A nest lock records its holder, but not where it was set. */
    return wait->kind == WAIT_NEST_LOCK
           || (!wait->holder && (records_no_holder(wait->kind) || wait->kind == WAIT_ONCE));
}

static void add_claims(struct search *search, const struct seen_thread *thread)
{
    const struct session *session = search->snapshot->session;
    size_t limit = search->claims.count + MAX_CLAIMS_PER_THREAD;
    gompd_frame_t frame;
    for (uint64_t index = 0; index < MAX_FRAMES && search->claims.count < limit
                             && session_frame(session, thread->lwp, index, &frame);
         index++) {
        const struct loaded_file *file = file_at(session, frame.pc);
        if (!file || file->origin == ORIGIN_SYSTEM || file->origin == ORIGIN_OPENMP)
            continue;
        struct flow_lock locks[FLOW_MAX_LOCKS];
        for (size_t count = flow_locks(search->flow, thread->lwp, index, locks); count > 0; count--)
            VECTOR_ADD(search->claims, (struct claim){thread, locks[count - 1]});
    }
}

/* The unnamed section and the lock behind atomics belong to a runtime, and a process may have
   several.  With one, a tool may stand between it and the program. */
static bool is_in_runtime_of(const struct search *search, const struct flow_lock *lock,
                             const struct report_wait *wait)
{
    const struct session *session = search->snapshot->session;
    const struct loaded_file *file = file_at(session, wait->address);
    return session->runtimes.count == 1 || (file && file == file_at(session, lock->callee));
}

/* A static program has its named sections' locks in the same file as the unnamed one's. */
static bool is_for_unnamed_section(const struct search *search, const struct seen_thread *waiter)
{
    const struct loaded_file *file = file_at(search->snapshot->session, waiter->wait.address);
    struct flow_callee callee;
    return (file && file->origin == ORIGIN_OPENMP)
           || (flow_callee(search->flow, waiter->wait.call_site, &callee)
               && same_text(callee.name, "GOMP_critical_start"));
}

/* The lock's own address, as a wait has it; or 0. */
static ompd_addr_t address_of(const struct search *search, const struct flow_lock *lock)
{
    ompd_addr_t address = lock->address;
    if (lock->kind == FLOW_FORTRAN_NEST_LOCK
        && !session_read(search->snapshot->session, lock->address, sizeof address, 1, &address))
        return 0;
    return address;
}

/* Copies of one call are told from different calls by their line. */
static const struct report_frame *site_of(const struct search *search, const struct flow_lock *lock)
{
    const struct report_frame *first = NULL;
    FOR_EACH (address, lock->sites) {
        const struct report_frame *site = symbolizer_call(search->symbolizer, *address);
        if (first
            && (!site->line || site->line != first->line || !same_text(site->file, first->file)))
            return NULL;
        first = first ? first : site;
    }
    return first;
}

static bool is_claim_on(const struct search *search, const struct flow_lock *lock,
                        const struct report_wait *wait, bool is_unnamed)
{
    switch (lock->kind) {
    case FLOW_CRITICAL:
        return is_unnamed && is_in_runtime_of(search, lock, wait);
    case FLOW_ATOMIC:
        return wait->kind == WAIT_ATOMIC && is_in_runtime_of(search, lock, wait);
    case FLOW_NAMED_CRITICAL:
        return wait->kind == WAIT_CRITICAL && lock->address == wait->address;
    case FLOW_GUARD:
        return wait->kind == WAIT_ONCE && lock->address == wait->address;
    case FLOW_LOCK:
        return wait->kind == WAIT_LOCK && lock->address == wait->address;
    default:
        return wait->kind == WAIT_NEST_LOCK && address_of(search, lock) == wait->address;
    }
}

/* The outermost claim on the lock, if all are one thread's. */
static const struct claim *only_claim(const struct search *search, const struct seen_thread *waiter,
                                      const struct report_wait *wait)
{
    bool is_unnamed = wait->kind == WAIT_CRITICAL && is_for_unnamed_section(search, waiter);
    const struct claim *found = NULL;
    FOR_EACH (claim, search->claims) {
        if (!is_claim_on(search, &claim->lock, wait, is_unnamed))
            continue;
        if (found && found->thread != claim->thread)
            return NULL;
        found = claim;
    }
    return found;
}

static bool is_locked(const struct search *search, const struct report_wait *wait)
{
    uint32_t word;
    return session_read(search->snapshot->session, wait->address, sizeof word, 1, &word) && word;
}

/* Its first byte is set once the static is initialized. */
static bool guard_is_pending(const struct search *search, ompd_addr_t guard)
{
    uint8_t is_done;
    return session_read(search->snapshot->session, guard, 1, 1, &is_done) && !is_done;
}

/* libgomp lets any thread unset a simple lock, so having set one does not prove holding it. */
static bool proves_holding(struct search *search, const struct claim *claim)
{
    if (claim->lock.kind == FLOW_GUARD)
        return guard_is_pending(search, claim->lock.address);
    if (claim->lock.kind != FLOW_LOCK)
        return claim->lock.kind != FLOW_NEST_LOCK && claim->lock.kind != FLOW_FORTRAN_NEST_LOCK;
    if (!search->has_checked_pairing)
        search->unsets_are_paired = flow_unsets_are_paired(search->flow);
    search->has_checked_pairing = true;
    return search->unsets_are_paired;
}

static void find_holder(struct search *search, const struct seen_thread *waiter,
                        struct report_wait *wait)
{
    const struct claim *claim = only_claim(search, waiter, wait);
    if (!claim)
        return;
    if (!wait->holder && is_locked(search, wait) && proves_holding(search, claim)) {
        wait->holder = (report_lwp_t)claim->thread->lwp;
        wait->holder_source = HOLDER_FROM_CODE;
    }
    if (wait->holder == claim->thread->lwp)
        wait->held_from = site_of(search, &claim->lock);
}

/* In stripped code, libompd tells a named section from a lock by the call, and cannot follow one
   through a register. */
static void correct_kind(const struct search *search, const struct seen_thread *waiter)
{
    struct report_thread *reported = reported_thread(search->snapshot, waiter);
    struct flow_callee callee;
    if (reported->wait->kind == WAIT_LOCK
        && flow_callee(search->flow, waiter->wait.call_site, &callee)
        && same_text(callee.name, "GOMP_critical_name_start")) {
        reported->wait->kind = WAIT_CRITICAL;
        reported->state = STATE_WAIT_CRITICAL;
    }
}

/* Many threads may wait for one lock, so each answer is kept. */
static void find_holder_once(struct search *search, const struct seen_thread *waiter,
                             struct report_wait *wait)
{
    const struct report_wait *answer = map_get(&search->answers, wait->address);
    if (answer && answer->kind == wait->kind) {
        wait->holder = answer->holder;
        wait->holder_source = answer->holder_source;
        wait->held_from = answer->held_from;
    } else {
        find_holder(search, waiter, wait);
        map_put(&search->answers, wait->address, wait);
    }
}

static void list_set_locks(const struct search *search)
{
    struct report *report = search->snapshot->report;
    FOR_EACH (claim, search->claims) {
        enum flow_lock_kind kind = claim->lock.kind;
        if (kind != FLOW_LOCK && kind != FLOW_NEST_LOCK && kind != FLOW_FORTRAN_NEST_LOCK)
            continue;
        LIST_ADD(&report->arena, reported_thread(search->snapshot, claim->thread)->set_locks,
                 (struct report_set_lock){.kind = kind == FLOW_LOCK ? WAIT_LOCK : WAIT_NEST_LOCK,
                                          .address = address_of(search, &claim->lock),
                                          .site = site_of(search, &claim->lock)});
    }
}

static void search_code(const struct snapshot *snapshot, struct symbolizer *symbolizer)
{
    struct report *report = snapshot->report;
    struct search search = {snapshot, symbolizer, .flow = flow_open(snapshot->session)};
    FOR_EACH (thread, snapshot->threads)
        if (!thread->not_stopped)
            add_claims(&search, thread);
    bool lacks_lock_holder = false;
    FOR_EACH (thread, snapshot->threads) {
        struct report_wait *wait = reported_thread(snapshot, thread)->wait;
        if (!needs_code_search(wait))
            continue;
        correct_kind(&search, thread);
        find_holder_once(&search, thread, wait);
        lacks_lock_holder |= is_user_lock(wait->kind) && !wait->holder;
    }
    if (lacks_lock_holder)
        list_set_locks(&search);
    flow_warn(search.flow, report);
    flow_close(search.flow);
    free(search.claims.items);
    map_clear(&search.answers, NULL);
}

void holders_find(const struct snapshot *snapshot, struct symbolizer *symbolizer)
{
    bool is_needed = false;
    FOR_EACH (thread, snapshot->threads) {
        struct report_wait *wait = reported_thread(snapshot, thread)->wait;
        if (wait && (wait->holder || wait->absent_holder))
            wait->holder_source = thread->wait.held_from || records_no_holder(wait->kind)
                                      ? HOLDER_FROM_AGENT
                                      : HOLDER_FROM_MEMORY;
        is_needed |= needs_code_search(wait);
    }
    /* Without a stop, the stacks are not all of one moment. */
    if (is_needed && !snapshot->is_probe && !snapshot->report->torn)
        search_code(snapshot, symbolizer);
}
