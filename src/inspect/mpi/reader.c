/* SPDX-License-Identifier: MIT */
#include "reader.h"

#include "library.h"
#include "ob1_waits.h"
#include "report/frames.h"
#include "report/mpi_words.h"

/* A rank that runs on changes its lists while they are read. */
static bool can_read_lists(const struct snapshot *snapshot)
{
    return !snapshot->report->torn;
}

/* `calls` is NULL during the stop. */
static void read_open_mpi(const struct snapshot *snapshot, struct report *report,
                          const pending_calls_t *calls)
{
    struct open_mpi open_mpi;
    struct ob1 ob1 = {0};
    open_mpi_read(&open_mpi, snapshot->session, report);
    if (can_read_lists(snapshot) && ob1_read(&ob1, &open_mpi) && calls
        && ob1_link_waits(&ob1, &open_mpi, calls))
        ob1_publish(&ob1, report);
    ob1_release(&ob1);
    open_mpi_release(&open_mpi);
}

static void read_library(const struct snapshot *snapshot, struct report *report,
                         const pending_calls_t *calls)
{
    mpi_read_environment(snapshot->session, report);
    if (mpi_library_abi(snapshot->session) == ABI_OPEN_MPI)
        read_open_mpi(snapshot, report, calls);
}

/* It reads everything once for the host to keep, into a report that nobody sees. */
static void copy(const struct snapshot *snapshot)
{
    const struct session *session = snapshot->session;
    if (!session->mpi_library || snapshot->is_probe || !session->host.stop)
        return;
    struct report *scratch = report_new();
    mpi_new(scratch);
    read_library(snapshot, scratch, NULL);
    report_free(scratch);
}

static void describe(const struct snapshot *snapshot)
{
    if (!snapshot->session->mpi_library)
        return;
    mpi_new(snapshot->report);
    if (snapshot->is_probe)
        return;
    pending_calls_t calls = pending_calls_find(snapshot);
    read_library(snapshot, snapshot->report, &calls);
    pending_calls_release(&calls);
}

const struct inspect_reader mpi_reader = {copy, describe};

void mpi_describe_waits(struct report *report)
{
    FOR_EACH (thread, report->threads) {
        if (!thread_waits(thread, WAIT_MPI))
            continue;
        report_index_t caller = frames_top_index(thread);
        if (!thread->wait->site && caller >= 0)
            thread->wait->site = thread->frames.items[caller];
        thread->wait->description = mpi_wait_words(report, thread);
    }
}
