/* SPDX-License-Identifier: MIT */
#include "reader.h"

#include "mpich_queues.h"
#include "ob1_waits.h"
#include "report/frames.h"
#include "report/mpi_words.h"
#include "ucx.h"
#include "util/text.h"

static bool is_mpich(const struct session *session)
{
    return session->mpi_library && mpi_library_abi(session) != ABI_OPEN_MPI
           && mpi_library_is_like_mpich(session);
}

void mpi_prepare(struct session *session)
{
    session->mpich_world = session->mpich_pool = 0;
    session->environment = session->mpi_library ? mpi_find_environment(session) : 0;
    if (is_mpich(session))
        mpich_prepare(session);
}

static void read_arguments(const struct mpi_reading *reading)
{
    if (!reading->calls)
        return;
    FOR_EACH (call, *reading->calls) {
        arguments_fill_wait(reading, call);
        ucx_fill_wait(reading, call);
    }
}

/* A rank that runs on changes its lists while they are read. */
static bool can_read_lists(const struct mpi_reading *reading)
{
    return !reading->snapshot->report->torn;
}

static void read_open_mpi(struct mpi_reading *reading)
{
    struct open_mpi open_mpi;
    struct ob1 ob1 = {0};
    open_mpi_read(&open_mpi, reading->session, reading->report);
    if (open_mpi.major == 4)
        session_read(reading->session,
                     symbol_in(reading->session, reading->session->mpi_library, "mca_pml"), WORD,
                     COUNT_OF(reading->pml_functions), reading->pml_functions);
    if (can_read_lists(reading) && ob1_read(&ob1, &open_mpi)) {
        if (!reading->calls)
            ob1_keep_waits(&ob1, &open_mpi, reading);
        else if (ob1_link_waits(&ob1, &open_mpi, reading))
            ob1_publish(&ob1, reading->report);
        else
            reading->report->mpi->was_changing = true;
    }
    ob1_release(&ob1);
    open_mpi_release(&open_mpi);
    read_arguments(reading);
}

static void read_mpich(const struct mpi_reading *reading)
{
    struct mpich mpich;
    mpich_read(&mpich, reading);
    read_arguments(reading);
    if (can_read_lists(reading))
        mpich_read_queues(&mpich);
    free(mpich.communicators.items);
}

static void read_library(const struct snapshot *snapshot, struct report *report,
                         const pending_calls_t *calls, struct flow *flow)
{
    const struct session *session = snapshot->session;
    struct mpi_reading reading = {.snapshot = snapshot,
                                  .session = session,
                                  .report = report,
                                  .abi = mpi_library_abi(session),
                                  .calls = calls,
                                  .flow = flow};
    mpi_read_environment(session, report);
    if (reading.abi == ABI_OPEN_MPI)
        read_open_mpi(&reading);
    else if (is_mpich(session))
        read_mpich(&reading);
    else
        read_arguments(&reading);
    if (!report->mpi->library)
        report->mpi->library = report_copy(report, path_base(session->mpi_library->path));
}

/* It reads everything once for the host to keep, into a report that nobody sees. */
static void copy(const struct snapshot *snapshot)
{
    const struct session *session = snapshot->session;
    if (!session->mpi_library || snapshot->is_probe || !session->host.stop)
        return;
    struct report *scratch = report_new();
    mpi_new(scratch);
    read_library(snapshot, scratch, NULL, NULL);
    report_free(scratch);
}

static void describe(const struct snapshot *snapshot)
{
    if (!snapshot->session->mpi_library)
        return;
    mpi_new(snapshot->report);
    if (snapshot->is_probe)
        return;
    struct flow *flow = flow_open(snapshot->session);
    pending_calls_t calls = pending_calls_find(snapshot);
    read_library(snapshot, snapshot->report, &calls, flow);
    pending_calls_release(&calls);
    flow_warn(flow, snapshot->report);
    flow_close(flow);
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
