/* SPDX-License-Identifier: MIT */
#include "requests.h"

uint32_t request_count;
uint32_t status_needs;

static void start_all(word requests, int count)
{
    if (!requests || !may_record())
        return;
    begin_update();
    records.calls++;
    for (int i = 0; i < count; i++) {
        struct request_record **link = request_find(handle_at(requests, i), UINT64_MAX);
        struct operation_record *operation = link ? &(*link)->operation : NULL;
        if (operation && operation->flags & REQUEST_INACTIVE) {
            operation->flags &= ~REQUEST_INACTIVE;
            status_needs += needs_status(operation);
            count_send(operation);
        }
    }
    end_update();
}

static uint64_t sum_of_handles(word requests, int count)
{
    uint64_t sum = 0;
    for (int i = 0; requests && i < count; i++)
        sum += handle_at(requests, i);
    return sum;
}

/* Open MPI may put another request in the place of one that is started. */
int record_start(const struct call *call, word *a)
{
    word requests = a[call->is.request];
    int count = count_of_requests(call, a);
    uint64_t before = sum_of_handles(requests, count);
    start_all(requests, count);
    int error = forward(call, a);
    if (error || before != sum_of_handles(requests, count))
        doubt(error ? DOUBT_FAILED : DOUBT_UNSEEN);
    return error;
}

static void cancel(struct request_record **link)
{
    struct operation_record *operation = &(*link)->operation;
    if (operation->flags & REQUEST_INACTIVE)
        return;
    if (operation->flags & REQUEST_SEND)
        doubt(DOUBT_UNSEEN);
    status_needs -= needs_status(operation);
    operation->flags |= REQUEST_CANCELLED;
    status_needs += needs_status(operation);
}

/* A send goes on, and has been counted.  Whether a receive completes will never be known. */
static void abandon(struct request_record **link)
{
    const struct operation_record *operation = &(*link)->operation;
    if (operation->flags & REQUEST_RECEIVE && !(operation->flags & REQUEST_INACTIVE)) {
        status_needs -= needs_status(operation);
        doubt(DOUBT_UNSEEN);
    }
    request_remove(link);
}

int record_release(const struct call *call, word *a)
{
    if (a[1] && may_record()) {
        begin_update();
        records.calls++;
        struct request_record **link = request_find(handle_at(a[1], 0), UINT64_MAX);
        if (link && call->id == ID_Cancel)
            cancel(link);
        else if (link)
            abandon(link);
        end_update();
    }
    return FORWARD(1);
}

bool request_was_cancelled(word status)
{
    int flag = 0;
    end_update();
    library.ask.test_cancelled((void *)status, &flag);
    begin_update();
    return flag;
}
