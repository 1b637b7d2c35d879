/* SPDX-License-Identifier: MIT */
#include "gather.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ompstack/common/descriptors.h"
#include "ompstack/common/threads.h"
#include "probes.h"
#include "report/json/read.h"
#include "report/json/write.h"
#include "util/clock.h"
#include "util/hash.h"

#define TALLY_TIME (500 * NS_PER_MS)
/* On a full node, each has a share of a CPU for reading symbols. */
#define LOOK_TIME (20 * NS_PER_SECOND)
#define PULSE_TIME (5 * NS_PER_SECOND)
#define WRITING_TIME (5 * NS_PER_SECOND)
#define TURN_TIME (60 * NS_PER_SECOND)
#define TURN_INTERVAL (20 * NS_PER_MS)
#define LISTING_INTERVAL (5 * NS_PER_SECOND)

enum request_kind { ASK_TALLY, ASK_PULSES, ASK_LOOKS, TELL_OUTCOME };

struct request {
    enum request_kind kind;
    enum stopping stopping;
    uint64_t moment;
    struct outcome outcome;
    uint64_t destination; /* a hash of where and how the report was written */
};

static bool has_colleagues(const struct gatherer *gatherer, pid_t launcher)
{
    return gatherer->colleagues.fd >= 0 && launcher == gatherer->colleagues.launcher;
}

static uint64_t hash_destination(const struct options *options)
{
    char *directory = options->output && options->output[0] != '/' ? getcwd(NULL, 0) : NULL;
    uint64_t hash = hash_text(hash_text(options->format, options->output), directory);
    free(directory);
    return hash;
}

/* ---- This ompstack's own ranks ---- */

struct tally gather_own_tally(const struct gatherer *gatherer, pid_t launcher)
{
    struct tally tally = {0};
    FOR_EACH (process, gatherer->supervisor->all) {
        const struct pulse *pulse = &process->pulse;
        if (process->launcher != launcher || !pulse_is_of_rank(pulse) || process->is_dying
            || process->is_departing)
            continue;
        tally.ranks++;
        tally.size = MAX(tally.size, pulse->rank.size);
        if (pulse_is_held(pulse) || suspicion_exists(&process->suspicion)) {
            tally.held++;
            tally.waits += hash_number(hash_number(process->pid, pulse->rank.calls),
                                       pulse_is_held(pulse) ? 0 : process->suspicion.probe.waits);
        }
    }
    return tally;
}

static struct report *look_at_rank(const struct supervisor *supervisor, struct supervised *process,
                                   enum stopping stopping)
{
    if (supervisor->options->no_stop)
        stopping = STOP_NONE;
    if (stopping != STOP_ALL) {
        struct report *report = supervised_look(supervisor, process, INSPECT_NO_STOP);
        if (!report || stopping == STOP_NONE
            || !threads_can_stop_unnoticed((pid_t)process->pid, report))
            return report;
        report_free(report);
    }
    return supervised_look(supervisor, process, 0);
}

static void look_at_own(struct gatherer *gatherer, pid_t launcher, const struct request *request,
                        gathered_t *gathered)
{
    struct supervisor *supervisor = gatherer->supervisor;
    supervisor_list(supervisor); /* so that no stranger who has taken an id is stopped */
    FOR_EACH (process, supervisor->all) {
        if (process->launcher != launcher || !pulse_is_of_rank(&process->pulse) || process->is_dying
            || process->is_reported || process->is_departing)
            continue;
        struct report *report = look_at_rank(supervisor, process, request->stopping);
        if (!report)
            continue;
        pulse_confirm(&process->pulse, request->moment, report);
        departures_name_job(&gatherer->departures, launcher, report);
        VECTOR_ADD(*gathered, report);
    }
}

void gathered_free(gathered_t *gathered)
{
    FOR_EACH (report, *gathered)
        report_free(*report);
    free(gathered->items);
    *gathered = (gathered_t){0};
}

/* ---- Answering ---- */

/* Also sends the last reports that this ompstack has made and not yet written: it may be waiting
   for its own turn. */
static void send_looks(struct gatherer *gatherer, const struct request *request, int channel)
{
    gathered_free(&gatherer->sent);
    look_at_own(gatherer, gatherer->colleagues.launcher, request, &gatherer->sent);
    char *text;
    size_t size;
    size_t count = 0;
    FILE *stream = must_have(open_memstream(&text, &size));
    json_report_begin(stream);
    FOR_EACH (report, gatherer->sent)
        json_report_add(stream, *report, count++);
    FOR_EACH (report, gatherer->reports->kept) {
        struct supervised *process = supervisor_find(gatherer->supervisor, (pid_t)(*report)->pid);
        if ((*report)->mpi && process && (process->is_dying || process->is_reported)) {
            json_report_add(stream, *report, count++);
            process->was_sent = true;
        }
    }
    json_report_end(stream, NULL);
    fclose(stream);
    ssize_t sent = 1;
    for (size_t done = 0; done < size && sent > 0; done += (size_t)sent)
        sent = send(channel, text + done, size - done, MSG_NOSIGNAL);
    free(text);
}

void gather_serve(struct gatherer *gatherer)
{
    struct request request;
    int channel = colleagues_accept(&gatherer->colleagues, &request, sizeof request);
    if (channel < 0)
        return;
    if (request.kind == ASK_PULSES)
        supervisor_take_pulses(gatherer->supervisor);
    struct tally tally = gather_own_tally(gatherer, gatherer->colleagues.launcher);
    if (request.kind == ASK_LOOKS) {
        send_looks(gatherer, &request, channel);
    } else if (request.kind != TELL_OUTCOME) {
        send(channel, &tally, sizeof tally, MSG_NOSIGNAL);
    } else if (!gatherer->outcome.is_final) {
        gatherer->outcome = request.outcome;
        gatherer->outcome.has_come = true;
        gatherer->outcome.is_written =
            request.destination == hash_destination(gatherer->reports->options);
        if (gatherer->teller >= 0)
            close(gatherer->teller);
        gatherer->teller = channel;
        return;
    }
    close(channel);
}

void gather_acknowledge(struct gatherer *gatherer)
{
    if (gatherer->teller < 0)
        return;
    close(gatherer->teller);
    gatherer->teller = -1;
    /* A launcher may kill all ranks once one has ended, so none ends before all have written. */
    uint64_t deadline = clock_ns() + WRITING_TIME;
    while (gatherer->outcome.is_ending && !colleagues_take_turn(&gatherer->colleagues)
           && clock_ns() < deadline)
        sleep_ns(TURN_INTERVAL);
    gather_end_turn(gatherer);
}

/* ---- Asking ---- */

/* A signal to pass on, or a notice.  SIGCHLD does not count: each stop of the program sends it. */
static bool has_urgent_work(const struct gatherer *gatherer)
{
    sigset_t pending;
    sigemptyset(&pending);
    sigpending(&pending);
    sigdelset(&pending, SIGCHLD);
    return !sigisemptyset(&pending) || descriptors_await(&gatherer->notices, 1, 0);
}

/* Two may be asking each other, so requests are answered meanwhile. */
static bool await_answer(struct gatherer *gatherer, int channel, uint64_t deadline, bool is_last)
{
    int sources[] = {channel, gatherer->colleagues.fd};
    while (channel >= 0) {
        descriptors_await(sources, COUNT_OF(sources), MIN(deadline, clock_ns() + TURN_INTERVAL));
        if (descriptors_await(&channel, 1, 0))
            return true;
        if (clock_ns() >= deadline || (!is_last && has_urgent_work(gatherer)))
            break;
        gather_serve(gatherer);
    }
    return false;
}

/* Gives a channel, or -1, for each colleague. */
static numbers_t ask_all(struct gatherer *gatherer, pid_t launcher, const struct request *request)
{
    numbers_t channels = {0};
    if (has_colleagues(gatherer, launcher))
        FOR_EACH (colleague, gatherer->colleagues.others)
            VECTOR_ADD(channels,
                       colleagues_ask(&gatherer->colleagues, colleague, request, sizeof *request));
    return channels;
}

static void close_all(numbers_t channels)
{
    FOR_EACH (channel, channels)
        if (*channel >= 0)
            close((int)*channel);
    free(channels.items);
}

static void await_all(struct gatherer *gatherer, numbers_t channels, uint64_t time)
{
    uint64_t deadline = clock_ns() + time;
    FOR_EACH (channel, channels)
        await_answer(gatherer, (int)*channel, deadline, true);
    close_all(channels);
}

static void list_colleagues(struct gatherer *gatherer)
{
    colleagues_list(&gatherer->colleagues);
    gatherer->listed = clock_ns();
}

bool gather_tallies(struct gatherer *gatherer, pid_t launcher, struct tally *tally)
{
    if (!has_colleagues(gatherer, launcher))
        return true;
    if (!gatherer->listed || clock_ns() >= gatherer->listed + LISTING_INTERVAL)
        list_colleagues(gatherer);
    const struct request request = {.kind = ASK_TALLY};
    FOR_EACH (colleague, gatherer->colleagues.others) {
        int channel = colleagues_ask(&gatherer->colleagues, colleague, &request, sizeof request);
        if (channel < 0)
            continue;
        struct tally other;
        bool has_answered = await_answer(gatherer, channel, clock_ns() + TALLY_TIME, false)
                            && recv(channel, &other, sizeof other, MSG_WAITALL) == sizeof other;
        close(channel);
        if (!has_answered || (other.held && colleague->rank < gatherer->colleagues.own.rank))
            return false;
        *tally = (struct tally){tally->ranks + other.ranks, tally->held + other.held,
                                MAX(tally->size, other.size), tally->waits + other.waits};
    }
    return true;
}

bool gather_take_turn(struct gatherer *gatherer, pid_t launcher, bool is_last)
{
    if (!has_colleagues(gatherer, launcher))
        return true;
    for (uint64_t deadline = clock_ns() + TURN_TIME; clock_ns() < deadline;) {
        bool has_turn = colleagues_take_turn(&gatherer->colleagues);
        /* The one before has told its outcome before it gave up the turn. */
        while (descriptors_await(&gatherer->colleagues.fd, 1, 0) && clock_ns() < deadline)
            gather_serve(gatherer);
        if (gatherer->outcome.is_final || (!has_turn && !is_last)) {
            gather_end_turn(gatherer);
            return false;
        }
        if (has_turn)
            break;
        descriptors_await(&gatherer->colleagues.fd, 1, clock_ns() + TURN_INTERVAL);
    }
    list_colleagues(gatherer);
    return true;
}

void gather_end_turn(struct gatherer *gatherer)
{
    colleagues_end_turn(&gatherer->colleagues);
}

uint64_t gather_pulses(struct gatherer *gatherer, pid_t launcher)
{
    numbers_t channels = ask_all(gatherer, launcher, &(struct request){.kind = ASK_PULSES});
    supervisor_take_pulses(gatherer->supervisor);
    await_all(gatherer, channels, PULSE_TIME);
    return clock_ns();
}

static void keep_report(struct report *process, void *data)
{
    struct report *kept = report_new();
    struct report empty = *kept;
    *kept = *process;
    *process = empty;
    VECTOR_ADD(*(gathered_t *)data, kept);
}

gathered_t gather_looks(struct gatherer *gatherer, pid_t launcher, enum stopping stopping,
                        uint64_t moment, bool is_last)
{
    const struct request request = {.kind = ASK_LOOKS, .stopping = stopping, .moment = moment};
    numbers_t channels = ask_all(gatherer, launcher, &request);
    gathered_t gathered = {0};
    look_at_own(gatherer, launcher, &request, &gathered);
    uint64_t deadline = clock_ns() + LOOK_TIME;
    FOR_EACH (channel, channels) {
        FILE *answer = await_answer(gatherer, (int)*channel, deadline, is_last)
                           ? fdopen((int)*channel, "r")
                           : NULL;
        if (!answer)
            continue;
        struct failure ignored; /* its ranks are then missing, and the job's report says so */
        read_reports(answer, keep_report, &gathered, &ignored);
        fclose(answer);
        *channel = -1;
    }
    close_all(channels);
    return gathered;
}

void gather_tell(struct gatherer *gatherer, pid_t launcher, struct outcome outcome)
{
    struct request request = {.kind = TELL_OUTCOME,
                              .outcome = outcome,
                              .destination = hash_destination(gatherer->reports->options)};
    await_all(gatherer, ask_all(gatherer, launcher, &request), outcome.is_final ? WRITING_TIME : 0);
}
