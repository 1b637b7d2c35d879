/* SPDX-License-Identifier: MIT */
#include "descriptors.h"

#include "inspect/snapshot/memory.h"

enum { MAX_DESCRIPTOR_SIZE = 16 << 10, MAX_LISTED = 1 << 17 };

/* Int number `index` of one of the constants that glibc keeps for libthread_db. */
static bool read_constant(const struct session *session, const char *name, size_t index,
                          uint64_t *value)
{
    ompd_addr_t address = symbol_in(session, NULL, name);
    uint32_t constant;
    if (!address
        || !session_read(session, address + index * sizeof constant, sizeof constant, 1, &constant))
        return false;
    *value = constant;
    return true;
}

/* A member is described by its width, its count and its offset. */
bool descriptor_offset(const struct session *session, const char *name, uint64_t *offset)
{
    return read_constant(session, name, 2, offset);
}

bool descriptor_layout_read(const struct session *session, struct descriptor_layout *layout)
{
    return read_constant(session, "_thread_db_sizeof_pthread", 0, &layout->size)
           && layout->size <= MAX_DESCRIPTOR_SIZE
           && descriptor_offset(session, "_thread_db_pthread_tid", &layout->id)
           && descriptor_offset(session, "_thread_db_pthread_list", &layout->links);
}

const struct seen_thread *descriptor_thread(const struct snapshot *snapshot,
                                            const struct descriptor_layout *layout,
                                            ompd_addr_t address)
{
    const struct session *session = snapshot->session;
    uint32_t id;
    if (!session_read(session, address + layout->id, sizeof id, 1, &id))
        return NULL;
    const struct seen_thread *thread = snapshot_thread(snapshot, id);
    if (!thread)
        return NULL;
    /* The id could be chance.  That its neighbours in a list point back to it is not. */
    ompd_addr_t links = address + layout->links;
    ompd_addr_t next = word_at(session, links);
    ompd_addr_t previous = word_at(session, links + session->pointer_size);
    bool is_linked = next && previous && next != links
                     && word_at(session, next + session->pointer_size) == links
                     && word_at(session, previous) == links;
    return is_linked ? thread : NULL;
}

/* The list has moved from libpthread to the loader, in glibc 2.34. */
static ompd_addr_t find_list(const struct session *session)
{
    ompd_addr_t address = symbol_in(session, NULL, "__nptl_rtld_global");
    uint64_t offset;
    if (address && descriptor_offset(session, "_thread_db_rtld_global__dl_stack_used", &offset))
        return word_at(session, address) + offset;
    return ASK_HOST(session, lookup_symbol, "stack_used", "libpthread.so.0", &address) ? address
                                                                                       : 0;
}

struct descriptor_walk descriptor_walk_start(const struct snapshot *snapshot,
                                             const struct descriptor_layout *layout)
{
    ompd_addr_t head = find_list(snapshot->session);
    return (struct descriptor_walk){
        .snapshot = snapshot, .layout = layout, .head = head, .links = head};
}

bool descriptor_walk_next(struct descriptor_walk *walk)
{
    /* Threads that have ended stay in the list until they are joined. */
    while (walk->links && walk->steps++ < MAX_LISTED) {
        walk->links = word_at(walk->snapshot->session, walk->links);
        if (!walk->links || walk->links == walk->head)
            break;
        walk->descriptor = walk->links - walk->layout->links;
        walk->thread = descriptor_thread(walk->snapshot, walk->layout, walk->descriptor);
        if (walk->thread)
            return true;
    }
    return false;
}

ompd_addr_t descriptor_find(const struct snapshot *snapshot, const struct descriptor_layout *layout,
                            const struct seen_thread *thread)
{
    struct descriptor_walk walk = descriptor_walk_start(snapshot, layout);
    while (descriptor_walk_next(&walk))
        if (walk.thread == thread)
            return walk.descriptor;
    return 0;
}
