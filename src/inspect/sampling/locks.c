/* SPDX-License-Identifier: MIT */
#include "locks.h"

#include <linux/futex.h>
#include <string.h>

#include "inspect/capture/waits.h"
#include "inspect/libc/frame_memory.h"
#include "inspect/libc/streams.h"
#include "report/frames.h"
#include "util/hash.h"
#include "util/text.h"

enum {
    NAMED_LIMIT = 4096, /* pairs of a lock and a call; further ones are not looked up */
    SEARCH_LIMIT = 32   /* for the names of locks on the heap, which are slow to find */
};

/* The word of a lock that is passed on quickly has changed by the time it is read.  But only its
   locks make the C library use this kind of futex call. */
void locks_recognize(const struct session *session, const struct seen_thread *thread,
                     const struct report_thread *reported)
{
    struct report_wait *wait = reported->wait;
    if (wait->kind != WAIT_FUTEX && wait->kind != WAIT_SYSTEM_LOCK)
        return;
    /* A futex of the program's own may serve for anything. */
    if (thread->wait.futex_op != FUTEX_WAIT || wait->timed || !is_in_c_library(session, thread->pc)
        || same_text(reported->frames.items[0]->function, "syscall"))
        wait->kind = WAIT_FUTEX;
    else if (frames_find(reported, "mutex_lock"))
        wait->kind = WAIT_MUTEX;
    else if (thread->wait.is_shared == 0)
        wait->kind = WAIT_SYSTEM_LOCK;
}

/* The function of the C library that the program has called, such as rand. */
static const char *library_function(const struct report_thread *thread)
{
    const char *name = NULL;
    for (size_t i = 0;
         i < thread->frames.count && module_is_c_library(thread->frames.items[i]->module); i++)
        name = thread->frames.items[i]->function;
    if (!name || strstr(name, "lll_"))
        return NULL;
    static const char *const prefixes[] = {"GI_", "libc_", ""};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        name += strspn(name, "_");
        name += starts_with(name, prefixes[i]) ? strlen(prefixes[i]) : 0;
    }
    return name;
}

static const char *name_variable(struct tick *tick, struct report_wait *wait)
{
    struct lore *lore = tick->lore;
    /* Another variable may have had this address. */
    map_clear(&lore->symbolizer.variables, NULL);
    waits_describe_one(&tick->snapshot, &lore->symbolizer, wait);
    const char *name = wait->name;
    if (!name && wait_kind_has(wait->kind, IS_VARIABLE) && lore->lock_searches < SEARCH_LIMIT) {
        lore->lock_searches++;
        (void)ASK_HOST(tick->snapshot.session, find_lock_paths, 1, &wait->address, &name);
    }
    return name;
}

static const struct sampled_lock *find_variable(struct tick *tick, struct report_wait *wait,
                                                ompd_addr_t site)
{
    struct map *known = &tick->lore->locks;
    uint64_t key = hash_number(hash_number(wait->kind, wait->address), site);
    if (!map_get(known, key) && known->count < NAMED_LIMIT)
        map_put(known, key,
                (void *)catalog_lock(tick->catalog, wait->kind, name_variable(tick, wait)));
    const struct sampled_lock *lock = map_get(known, key);
    return lock ? lock : catalog_lock(tick->catalog, wait->kind, wait->name);
}

const struct sampled_lock *locks_awaited(struct tick *tick, const struct report_thread *thread)
{
    struct report_wait *wait = thread->wait;
    const char *guarded = NULL;
    /* A stream's lock that was free for the moment has not been recognized as that. */
    if (wait->kind == WAIT_SYSTEM_LOCK) {
        struct stream_lock lock = streams_read_lock(&tick->snapshot, NULL, wait->address);
        wait->kind = lock.is_streams ? WAIT_STDIO : wait->kind;
        wait->name = streams_name(tick->snapshot.report, lock.descriptor);
    }
    if (wait->kind == WAIT_ALLOCATOR)
        guarded = "malloc";
    else if (wait->kind == WAIT_SYSTEM_LOCK)
        guarded = library_function(thread);
    else if (wait->kind == WAIT_STDIO)
        guarded = wait->name;
    if (guarded)
        return catalog_lock(tick->catalog, wait->kind,
                            report_format(tick->snapshot.report, "the lock of %s", guarded));
    const struct report_frame *site = frames_top(thread);
    return find_variable(tick, wait, site ? site->pc : 0);
}

const struct sampled_lock *locks_of_call(struct tick *tick, struct entry_call call)
{
    struct report_wait wait = {.kind = call.entry->lock,
                               .address = call.site ? entries_subject(tick->lore, call.site) : 0};
    if (wait.address)
        return find_variable(tick, &wait, call.site);
    bool is_unnamed_section = wait.kind == WAIT_CRITICAL && !call.entry->has_subject;
    return catalog_lock(tick->catalog, wait.kind, is_unnamed_section ? "critical" : NULL);
}
