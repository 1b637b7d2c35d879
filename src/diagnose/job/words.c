/* SPDX-License-Identifier: MIT */
#include "words.h"

#include <inttypes.h>

#include "diagnose/text/say.h"
#include "misaddressed.h"
#include "parties.h"
#include "traffic.h"

enum { MAX_LISTED_WORLDS = 4, MAX_MISSING_PER_PRESENT = 64 };

struct speaker {
    const struct job *job;
    struct job_report *result;
    struct report *report; /* for its arena */
    struct parties parties;
};

static void note(struct speaker *speaker, const char *sentence)
{
    report_append(speaker->report, &speaker->result->notes, say_capital(speaker->report, sentence));
}

static report_strings_t take_lines(struct speaker *speaker)
{
    report_strings_t lines = speaker->parties.lines;
    speaker->parties.lines = (report_strings_t){0};
    return lines;
}

static void note_lines(struct speaker *speaker)
{
    struct report *report = speaker->report;
    report_strings_t lines = take_lines(speaker);
    FOR_EACH (line, lines)
        note(speaker, SAY("%s.", *line));
}

/* ---- Each kind of cause ---- */

/* What the calls of some ranks have in common. */
struct survey {
    bool all_send;
    bool any_collective;
    bool all_collective;
    bool any_held_lock;
    bool same_call;
    const struct call *first;
};

static struct survey survey_calls(const processes_t *ranks)
{
    struct survey survey = {.all_send = true,
                            .all_collective = true,
                            .same_call = true,
                            .first = ranks->items[0]->mpi->calls.items};
    FOR_EACH (process, *ranks) {
        survey.any_held_lock |= (*process)->mpi->holds_up_lock;
        FOR_EACH (call, (*process)->mpi->calls) {
            survey.all_send &= call->send != NULL;
            survey.any_collective |= call_is_collective(call);
            survey.all_collective &= call_is_collective(call);
            survey.same_call &= call->collective && survey.first->collective
                                    ? call->collective->call == survey.first->collective->call
                                    : call->name == survey.first->name;
        }
    }
    return survey;
}

static void word_cycle(struct speaker *speaker, const struct cause *cause, struct wording *wording)
{
    struct report *report = speaker->report;
    struct survey survey = survey_calls(&cause->ranks);
    const char *who = say_processes(speaker->job, &cause->ranks);
    if (cause->ranks.count == cause->count)
        wording->headline = SAY(
            "%s %s", who, by_count(cause->count, "waits for itself", "each wait for themselves"));
    else if (cause->count > 1)
        wording->headline =
            SAY("%s wait for each other, in %zu separate cycles", who, cause->count);
    else
        wording->headline = SAY("%s wait for each other", who);
    if (survey.any_held_lock)
        wording->remedy =
            "A thread waits in MPI while other threads of its rank wait for a critical section or "
            "lock. If one of those is to send or receive what the others lack, leave it before the "
            "MPI call, or start the call there without blocking and wait for it outside.";
    else if (survey.all_send)
        wording->remedy =
            "A send may wait until its receive is posted, as a large or synchronous one does. Post "
            "the receives first with MPI_Irecv, or use MPI_Sendrecv.";
    else if (survey.all_collective)
        wording->remedy =
            "Ranks that share several communicators must call their collectives in "
            "one order. Check too that each call names the communicator that is meant.";
    else if (survey.any_collective)
        wording->remedy =
            "A collective may wait for all members, so none of them can wait for a message that "
            "another sends or receives only after it. Look for a send, receive or collective under "
            "a condition that differs between ranks.";
    else
        wording->remedy =
            "One of these ranks must send before it waits. Look for a send that was skipped or "
            "went to another rank; if they are all to exchange messages, use MPI_Sendrecv, or "
            "MPI_Irecv before the sends.";
}

static void word_near_miss(struct speaker *speaker, const struct cause *cause,
                           struct wording *wording)
{
    struct report *report = speaker->report;
    processes_t receivers = {0};
    bool on_other_comm = false;
    FOR_EACH (process, cause->ranks)
        FOR_EACH (call, (*process)->mpi->calls)
            if (call->near_miss) {
                on_other_comm |= !comms_may_be_same(call->near_miss->comm, call->receive->comm);
                VECTOR_ADD(receivers, *process);
                break;
            }
    wording->headline = SAY("%s %s that %s", say_processes(speaker->job, &receivers),
                            by_count(receivers.count, "waits for a message", "wait for messages"),
                            cause->grade == GRADE_PROVEN
                                ? "will never match"
                                : by_count(receivers.count, "does not match", "do not match"));
    wording->remedy =
        SAY("A receive takes only a message with its own tag, on its own communicator. If the one "
            "that was sent is meant for it, make the %s agree; if not, see why the other was not "
            "sent.",
            on_other_comm ? "communicators" : "tags");
    free(receivers.items);
}

static void word_ended(struct speaker *speaker, const struct cause *cause, struct wording *wording)
{
    struct report *report = speaker->report;
    struct survey survey = survey_calls(&cause->ranks);
    size_t count = cause->ranks.count;
    wording->headline =
        SAY("%s %s %s, and %s %s reached MPI_Finalize", say_processes(speaker->job, &cause->ranks),
            by_count(count, "waits", "wait"),
            survey.all_send ? "to send a message that nobody receives"
                            : "for a message that was not sent",
            cause->ended.count ? say_processes(speaker->job, &cause->ended) : "its peer",
            by_count(MAX(cause->ended.count, 1), "has", "have"));
    wording->remedy = "Each send needs a receive, and each receive a send, before MPI_Finalize. "
                      "Compare the conditions, counts and peers on the two sides.";
}

static void word_mismatch(struct speaker *speaker, const struct cause *cause,
                          struct wording *wording)
{
    struct report *report = speaker->report;
    struct survey survey = survey_calls(&cause->ranks);
    const struct collective *collective = survey.first->collective;
    const char *comm = call_comm(survey.first)->name;
    const char *on = comm ? SAY(" on %s", comm) : "";
    const char *name = collective && collective->call ? collective->call->name : "a collective";
    const char *who = say_processes(speaker->job, &cause->ranks);
    wording->remedy =
        "Every member of a communicator must call the same collectives on it, in the same order. "
        "Look for one under a condition, or after a return or an exception, that differs between "
        "ranks.";
    if (!survey.same_call) {
        wording->headline = SAY("%s are in different collectives%s", who, on);
    } else if (cause->ended.count) {
        wording->headline = SAY("%s %s reached MPI_Finalize, while %s %s in %s%s",
                                say_processes(speaker->job, &cause->ended),
                                by_count(cause->ended.count, "has", "have"), who,
                                by_count(cause->ranks.count, "waits", "wait"), name, on);
    } else {
        wording->headline = SAY("%s %s in %s%s, and their calls do not match", who,
                                by_count(cause->ranks.count, "is", "are"), name, on);
        wording->remedy = "All members must give a collective the same root and matching counts, "
                          "and must have called the same collectives before it.";
    }
}

static void word_misaddressed(struct speaker *speaker, const struct cause *cause,
                              struct wording *wording)
{
    struct report *report = speaker->report;
    struct misaddressed found = misaddressed_find(cause);
    if (!found.message)
        return;
    report_append(report, &speaker->parties.lines,
                  SAY("rank %d sent tag %d to rank %" PRId64 ", which has posted no receive for it",
                      found.message->source, found.message->tag, found.destination->rank));
    bool has_arrived = found.destination == found.waiter;
    wording->remedy = SAY("If rank %d's message is the one that rank %" PRId64 " waits for, the %s "
                          "the wrong rank: check how the peers are computed. It may also be meant "
                          "for a later receive. %s",
                          found.message->source, found.waiter->rank,
                          has_arrived ? "receive names" : "send names", wording->remedy);
}

/* The process whose words, with its own threads, stand for all that have this trouble. */
static const char *say_first_of(struct speaker *speaker, const struct trouble *trouble)
{
    processes_t first = {.items = trouble->processes.items, .count = 1};
    return say_processes(speaker->job, &first);
}

static const char *say_trouble(struct speaker *speaker, const struct cause *cause)
{
    struct report *report = speaker->report;
    const struct trouble *trouble = cause->trouble;
    size_t count = cause->ranks.count;
    const char *state =
        trouble->verdict == VERDICT_CRASH      ? by_count(count, "has crashed", "have crashed")
        : trouble->verdict == VERDICT_DEADLOCK ? by_count(count, "is deadlocked", "are deadlocked")
                                               : by_count(count, "is stalled", "are stalled");
    const char *text = SAY("%s %s", say_processes(speaker->job, &cause->ranks), state);
    if (!trouble->summary)
        return text;
    if (count == 1)
        return SAY("%s: %s", text, trouble->summary);

    return SAY("%s; in %s, %s", text, say_first_of(speaker, trouble), trouble->summary);
}

/* ---- Findings ---- */

static void collect_ranks(numbers_t *ranks, const processes_t *processes)
{
    FOR_EACH (process, *processes)
        if ((*process)->rank >= 0)
            VECTOR_ADD(*ranks, (*process)->rank);
}

static void add_finding(struct speaker *speaker, const struct cause *cause,
                        struct report_finding finding)
{
    struct job_finding added = {.finding = finding};
    show_waiting(&speaker->parties, cause);
    added.finding.evidence = take_lines(speaker);
    numbers_t ranks = {0};
    collect_ranks(&ranks, &cause->ranks);
    collect_ranks(&ranks, &cause->ended);
    added.ranks = take_distinct(speaker->report, &ranks);
    collect_ranks(&ranks, &cause->waiting);
    added.waiting_ranks = take_distinct(speaker->report, &ranks);
    LIST_ADD(&speaker->report->arena, speaker->result->findings, added);
}

static const char *word_trouble(struct speaker *speaker, const struct cause *cause, bool is_first)
{
    struct report *report = speaker->report;
    const struct trouble *trouble = cause->trouble;
    const char *headline = say_trouble(speaker, cause);
    add_trouble_party(&speaker->parties, cause, headline);
    if (!trouble->has_finding) {
        if (!is_first)
            report_append(report, &speaker->parties.lines, headline);
        show_waiting(&speaker->parties, cause);
        note_lines(speaker);
        return headline;
    }
    struct report_finding finding = trouble->finding;

    finding.message = SAY("In %s%s: %s", say_first_of(speaker, trouble),
                          cause->ranks.count > 1
                              ? SAY(", for one of %s", say_processes(speaker->job, &cause->ranks))
                              : "",
                          finding.message ? finding.message : "");
    if (cause->ranks.count > 1)
        finding.threads.count = 0;
    FOR_EACH (line, finding.evidence)
        report_append(report, &speaker->parties.lines, *line);
    add_finding(speaker, cause, finding);
    return headline;
}

/* Why a hang that has a cause is not called a deadlock. */
static void note_doubt(struct speaker *speaker, const struct cause *cause)
{
    struct report *report = speaker->report;
    bool is_counted = true;
    FOR_EACH (process, cause->ranks) {
        const struct rank *rank = (*process)->mpi;
        is_counted &= rank->counting != COUNTING_NONE;
        if (!rank->bystander)
            continue;
        note(speaker, SAY("In rank %" PRId64 ", another thread might still call MPI: %s.",
                          (*process)->rank, rank->bystander));
        return;
    }
    if (!world_was_watched_at_once(cause->ranks.items[0]->mpi->world))
        note(speaker, "The ranks were watched at different times, by their hosts' clocks. Run "
                      "ompstack on all nodes at once.");
    else if (!is_counted)
        note(speaker, "This MPI's message counts cannot be read, so a message may still be on its "
                      "way. Under `ompstack run` they are counted.");
    else if (cause->grade == GRADE_LASTED)
        note(speaker, "These waits have lasted, but it is not proven that nothing can end them.");
    else
        note(speaker, "Only the live ranks can show that these waits last: run ompstack on their "
                      "processes.");
}

static const char *word_hang(struct speaker *speaker, const struct cause *cause)
{
    struct report *report = speaker->report;
    struct wording wording = {.report = report};
    enum finding_kind kind = FINDING_MPI_UNMATCHED_MESSAGE;
    switch (cause->kind) {
    case CAUSE_NEAR_MISS:
        word_near_miss(speaker, cause, &wording);
        break;
    case CAUSE_ENDED:
        word_ended(speaker, cause, &wording);
        break;
    case CAUSE_MISMATCH:
        kind = FINDING_MPI_COLLECTIVE_MISMATCH;
        word_mismatch(speaker, cause, &wording);
        break;
    default:
        kind = FINDING_MPI_WAIT_CYCLE;
        word_cycle(speaker, cause, &wording);
    }
    show_cause(&speaker->parties, cause);
    if (cause->kind != CAUSE_NEAR_MISS)
        word_misaddressed(speaker, cause, &wording);
    add_finding(
        speaker, cause,
        (struct report_finding){.kind = kind,
                                .message = say_capital(report, SAY("%s.", wording.headline)),
                                .remedy = wording.remedy});
    return wording.headline;
}

/* The call that all these ranks are in, or just "MPI". */
static const char *say_common_call(const processes_t *ranks)
{
    const char *name = NULL;
    FOR_EACH (process, *ranks)
        FOR_EACH (call, (*process)->mpi->calls) {
            if (name && name != call->name)
                return "MPI";
            name = call->name;
        }
    return name ? name : "MPI";
}

/* What is no hang, or is not known to be one, makes no finding. */
static const char *word_no_hang(struct speaker *speaker, const struct cause *cause)
{
    struct report *report = speaker->report;
    if (cause->kind == CAUSE_BUSY && !cause->waiting.count)
        return NULL;
    show_cause(&speaker->parties, cause);
    show_waiting(&speaker->parties, cause);
    note_lines(speaker);
    const char *who = say_processes(speaker->job, &cause->ranks);
    size_t count = cause->ranks.count;
    switch (cause->kind) {
    case CAUSE_BUSY:
        return SAY("%s %s in MPI for %s, which %s %s", say_processes(speaker->job, &cause->waiting),
                   by_count(cause->waiting.count, "waits", "wait"), who,
                   by_count(count, "is", "are"),
                   cause->ranks.items[0]->mpi->is_exiting ? "exiting" : "not known to be stuck");
    case CAUSE_MISSING:
        return SAY("%s %s for ranks that are not in this report", who,
                   by_count(count, "waits", "wait"));
    case CAUSE_UNKNOWN:
        return SAY("%s %s in %s, and what %s for is not known", who, by_count(count, "is", "are"),
                   say_common_call(&cause->ranks), by_count(count, "it waits", "they wait"));
    default:
        return SAY("%s %s waiting in MPI, but whether that lasts is not known", who,
                   by_count(count, "was", "were"));
    }
}

/* ---- Notes ---- */

static const char *say_missing(struct speaker *speaker, const struct world *world)
{
    struct report *report = speaker->report;
    size_t present = world->ranks.count;
    if ((size_t)world->size > MAX_MISSING_PER_PRESENT * present)
        return SAY("Only %zu of the %" PRId64 " ranks %s in this report. The others", present,
                   world->size, by_count(present, "is", "are"));
    VECTOR(uint32_t) missing = {0};
    for (uint32_t rank = 0; rank < world->size; rank++)
        if (!world_find(world, rank))
            VECTOR_ADD(missing, rank);
    const char *text = SAY("%s %s %s not in this report, or could not be read, and",
                           by_count(missing.count, "Rank", "Ranks"),
                           say_numbers(report, missing.items, missing.count),
                           by_count(missing.count, "is", "are"));
    free(missing.items);
    return text;
}

static void note_worlds(struct speaker *speaker)
{
    struct report *report = speaker->report;
    const struct job *job = speaker->job;
    if (job->worlds.count > 1)
        note(speaker,
             SAY("The ranks belong to %zu MPI jobs, which are judged apart.", job->worlds.count));
    for (size_t i = 0; i < MIN(job->worlds.count, MAX_LISTED_WORLDS); i++) {
        const struct world *world = job->worlds.items[i];
        if (world->is_mixed)
            note(speaker, "Two processes have the same rank, so they may be of different jobs, and "
                          "no messages were matched. Give the processes of one job.");
        else if ((int64_t)world->ranks.count < world->size)
            note(speaker,
                 SAY("%s%s may still send.",
                     job->worlds.count > 1 && world->name ? SAY("Job %s: ", world->name) : "",
                     say_missing(speaker, world)));
    }
}

/* Ranks that a signal ended while they waited, as when it was sent to get their cores. */
static const char *say_signalled(struct speaker *speaker, const char *summary, bool was_hung)
{
    struct report *report = speaker->report;
    processes_t ranks = {0};
    processes_t unread = {0};
    int32_t signal = 0;
    FOR_EACH (process, speaker->job->processes) {
        int32_t sent = (*process)->mpi ? (*process)->mpi->signal : 0;
        int32_t taken = sent || (*process)->trouble ? sent : (*process)->unexplained_signal;
        if (!taken || (signal && taken != signal))
            continue;
        signal = taken;
        VECTOR_ADD(ranks, *process);
        if (!sent)
            VECTOR_ADD(unread, *process);
    }
    if (ranks.count) {
        const char *took =
            SAY("%s took %s", say_processes(speaker->job, &ranks), say_signal(report, signal));
        if (was_hung)
            summary = SAY("%s, when the job already hung: %s", took, summary);
        else if (unread.count)
            summary = SAY("%s; too little could be read of %s to say whether the job hung", took,
                          say_processes(speaker->job, &unread));
        else
            summary = SAY("%s while in MPI", took);
    }
    free(ranks.items);
    free(unread.items);
    return summary;
}

static const char *say_no_cause(const struct job_report *result)
{
    if (result->verdict == VERDICT_UNKNOWN)
        return "too little could be read of some processes";
    if (result->verdict == VERDICT_IDLE)
        return "no process has an active parallel region";
    return result->has_mpi ? "no rank is known to be stuck" : "no process is known to be stuck";
}

static report_numbers_t awaited_ranks(struct report *report, const causes_t *causes)
{
    numbers_t ranks = {0};
    FOR_EACH (cause, *causes) {
        if (cause->grade >= GRADE_LASTED || (cause->kind == CAUSE_BUSY && cause->waiting.count)) {
            collect_ranks(&ranks, &cause->ranks);
            collect_ranks(&ranks, &cause->ended);
        }
    }
    return take_distinct(report, &ranks);
}

void word_job(const struct job *job, const struct solver *solver, const causes_t *causes,
              struct job_report *result)
{
    struct speaker speaker = {.job = job, .result = result, .report = job->storage};
    struct report *report = job->storage;
    parties_init(&speaker.parties, job, solver, result);
    const char *summary = NULL;
    const struct cause *doubtful = NULL;
    for (size_t i = 0; i < MIN(causes->count, MAX_CAUSES); i++) {
        const struct cause *cause = &causes->items[i];
        if (cause->grade == GRADE_SEEN && i > 0)
            continue;
        const char *headline = cause->trouble ? word_trouble(&speaker, cause, i == 0)
                               : cause->grade >= GRADE_LASTED ? word_hang(&speaker, cause)
                                                              : word_no_hang(&speaker, cause);
        if (!summary && (cause->grade != GRADE_UNKNOWN || result->verdict == VERDICT_UNKNOWN))
            summary = headline;
        if (!doubtful && !cause->trouble && cause->grade >= GRADE_SEEN
            && cause->grade < GRADE_PROVEN)
            doubtful = cause;
    }
    if (causes->count > MAX_CAUSES)
        note(&speaker, SAY("%zu more causes are left out.", causes->count - MAX_CAUSES));
    if (doubtful)
        note_doubt(&speaker, doubtful);
    note_worlds(&speaker);
    parties_finish(&speaker.parties);

    const struct cause *first = causes->items;
    result->summary = summary ? summary : say_no_cause(result);
    if (!first || !first->trouble || first->trouble->verdict != VERDICT_CRASH)
        result->summary =
            say_signalled(&speaker, result->summary, first && first->grade >= GRADE_LASTED);
    result->awaited_ranks = awaited_ranks(report, causes);
}
