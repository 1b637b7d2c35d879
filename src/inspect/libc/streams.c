/* SPDX-License-Identifier: MIT */
#include "streams.h"

#include <inttypes.h>

#include "inspect/snapshot/memory.h"

enum { MAX_STREAMS = 1024 };
enum { LOCK_OWNER = 8 /* after the awaited word and a count */ };

/* Offsets in a FILE, which are part of glibc's interface. */
struct file_layout {
    uint64_t chain;
    uint64_t descriptor;
    uint64_t lock;
};

static void find_stream(const struct session *session, ompd_addr_t address,
                        struct stream_lock *lock)
{
    static const struct file_layout wide = {104, 112, 136};
    static const struct file_layout narrow = {52, 56, 72};
    const struct file_layout *layout = session->pointer_size == sizeof(uint64_t) ? &wide : &narrow;
    ompd_addr_t file = word_at(session, symbol_in(session, NULL, "_IO_list_all"));
    for (size_t i = 0; file && i < MAX_STREAMS; i++) {
        if (word_at(session, file + layout->lock) == address) {
            lock->is_streams = session_read(session, file + layout->descriptor,
                                            sizeof lock->descriptor, 1, &lock->descriptor);
            return;
        }
        file = word_at(session, file + layout->chain);
    }
}

struct stream_lock streams_read_lock(const struct snapshot *snapshot,
                                     const struct descriptor_layout *layout, ompd_addr_t address)
{
    struct stream_lock lock = {.descriptor = REPORT_NONE};
    ompd_addr_t owner = word_at(snapshot->session, address + LOCK_OWNER);
    if (owner && layout)
        lock.holder = descriptor_thread(snapshot, layout, owner);
    find_stream(snapshot->session, address, &lock);
    return lock;
}

const char *streams_name(struct report *report, int32_t descriptor)
{
    static const char *const standard[] = {"stdin", "stdout", "stderr"};
    if (descriptor < 0)
        return NULL;
    return (size_t)descriptor < COUNT_OF(standard)
               ? standard[descriptor]
               : report_format(report, "the stream of descriptor %" PRId32, descriptor);
}
