/* The recorders of calls that wait for requests or test them.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_MPI_COMPLETIONS_H
#define AGENT_MPI_COMPLETIONS_H

#include "requests.h"

enum { FEW_REQUESTS = 4 };

/* A wait or a test in progress.  The library overwrites the handles of the requests that it
   completes, so they are copied, and only those are looked up afterwards. */
struct completion {
    void *handles; /* a block, which also holds any statuses that the program does not want */
    size_t block_size;
    int count;
    word statuses; /* or 0 */
    uint64_t time;
};

/* A call of memcpy would take longer than all the rest. */
INLINE void copy_handles(void *copy, word requests, int count)
{
    if (count > FEW_REQUESTS)
        memcpy(copy, (void *)requests, (size_t)count * records.handle_size);
    else if (library.abi.handle_is_int)
        for (int i = 0; i < count; i++)
            ((volatile uint32_t *)copy)[i] = ((const uint32_t *)requests)[i];
    else
        for (int i = 0; i < count; i++)
            ((volatile uintptr_t *)copy)[i] = ((const uintptr_t *)requests)[i];
}

/* Whether the call is recorded.  Its last argument may be changed to statuses of our own. */
INLINE bool begin_completion(struct completion *completion, const struct call *call, word *a)
{
    int count = count_of_requests(call, a);
    if (count <= 0 || !a[call->is.request] || !may_record())
        return false;
    if (UNLIKELY(count > RECORDS_MAX_AWAITED)) {
        doubt(DOUBT_FULL);
        return false;
    }
    begin_update();
    word *statuses = &a[call->is.arguments];
    size_t handles_size = (size_t)count * sizeof(uint64_t);
    bool has_statuses = *statuses != library.abi.status_ignore;
    bool lends_statuses = !has_statuses && status_needs;
    size_t size = handles_size + (lends_statuses ? (size_t)count * sizeof(struct status) : 0);
    char *block = take_block(size);
    if (block && lends_statuses)
        *statuses = (word)block + handles_size;
    *completion = (struct completion){
        block, size, count, has_statuses || lends_statuses ? *statuses : 0, records.calls};
    if (block) {
        copy_handles(block, a[call->is.request], count);
        self.record->operation.call = call->id;
        self.record->operation.flags = 0;
        self.record->operation.communicator = NULL;
        self.record->awaited = block;
        self.record->awaited_count = (uint32_t)count;
        records.calls += call->is.class != CALL_OTHER;
    }
    end_update();
    return block;
}

INLINE void complete(const struct completion *completion, int index, int status_index)
{
    if (index < 0 || index >= completion->count) /* MPI_UNDEFINED: none was active */
        return;
    uint64_t handle = handle_at((word)completion->handles, index);
    struct request_record **link = request_find(handle, completion->time);
    if (!link || (*link)->operation.flags & REQUEST_INACTIVE)
        return;
    struct operation_record *operation = &(*link)->operation;
    size_t offset = (size_t)status_index * library.abi.status_size * sizeof(int);
    word status = completion->statuses ? completion->statuses + offset : 0;
    bool has_message = true;
    if (UNLIKELY(operation->flags & REQUEST_CANCELLED) && status) {
        has_message = !request_was_cancelled(status);
        if (!(link = request_find(handle, completion->time)))
            return;
        operation = &(*link)->operation;
    }
    if (has_message)
        count_receive(operation, status);
    status_needs -= needs_status(operation);
    if (operation->flags & REQUEST_PERSISTENT)
        operation->flags = (operation->flags | REQUEST_INACTIVE) & ~REQUEST_CANCELLED;
    else
        request_remove(link);
}

/* `count` requests are complete: those at `indexes`, or the first if that is 0. */
INLINE int end_completion(const struct completion *completion, int error, int count, word indexes)
{
    begin_update();
    note_return(error);
    records.calls += count > 0;
    for (int i = 0; i < count; i++)
        complete(completion, indexes ? ((const int *)indexes)[i] : i, i);
    give_block(completion->handles, completion->block_size);
    end_update();
    return error;
}

/* A test has a flag before its statuses. */
INLINE bool has_completed(const struct call *call, const word *a, int error)
{
    return !error && (call->is.class != CALL_OTHER || *(const int *)a[call->is.arguments - 1]);
}

INLINE int record_all(const struct call *call, word *a)
{
    struct completion completion;
    if (!begin_completion(&completion, call, a))
        return forward(call, a);
    int error = forward(call, a);
    return end_completion(&completion, error, has_completed(call, a, error) ? completion.count : 0,
                          0);
}

/* count, requests, index */
INLINE int record_any(const struct call *call, word *a)
{
    struct completion completion;
    if (!begin_completion(&completion, call, a))
        return forward(call, a);
    int error = forward(call, a);
    return end_completion(&completion, error, has_completed(call, a, error) ? 1 : 0, a[3]);
}

/* count, requests, how many, indexes */
INLINE int record_some(const struct call *call, word *a)
{
    struct completion completion;
    if (!begin_completion(&completion, call, a))
        return FORWARD(5);
    int error = FORWARD(5);
    return end_completion(&completion, error, error ? 0 : *(const int *)a[3], a[4]);
}

#endif
