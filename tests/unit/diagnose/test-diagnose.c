/* Each process in reports/ is a case: its "program" says what it is, and its stored verdict,
   release and findings are the right answer. */
#include "../tools.h"
#include "diagnose/diagnose.h"
#include "util/text.h"

/* "deadlock/1 wait-cycle 10 11" */
static const char *summarize(struct report *report)
{
    const char *text =
        report_format(report, "%s/%d", report_verdict_name(report->verdict), report->release);
    FOR_EACH (finding, report->findings) {
        text = report_format(report, "%s %s", text, finding_name(finding->kind));
        FOR_EACH (lwp, finding->threads)
            text = report_format(report, "%s %u", text, *lwp);
    }
    return text;
}

static void check_case(struct report *report, void *count)
{
    const char *right = summarize(report);
    report->verdict = VERDICT_COUNT;
    report->findings.count = 0;
    for (int round = 0; round < 2; round++) {
        diagnose_report(report);
        const char *found = summarize(report);
        ck_assert_msg(same_text(found, right), "%s: %s, not %s", report->program, found, right);
    }
    ck_assert_msg(report->summary && *report->summary, "%s has no summary", report->program);
    FOR_EACH (finding, report->findings)
        ck_assert(finding->message && finding->remedy && !strstr(finding->message, "(null)"));
    ++*(size_t *)count;
}

#define CASES(name)                                                                                \
    START_TEST(name)                                                                               \
    {                                                                                              \
        size_t count = 0;                                                                          \
        visit_stored(#name, check_case, &count);                                                   \
        ck_assert_uint_gt(count, 0);                                                               \
    }                                                                                              \
    END_TEST

CASES(barriers)
CASES(locks)
CASES(handlers)
CASES(bystanders)
CASES(tasks)
CASES(crashes)
CASES(slowness)
CASES(stuck)
CASES(forked)

/* The stored summary is a phrase that the advice or a note must have.  Without one, they may not
   have `otherwise_absent`. */
static void check_advice(struct report *report, void *otherwise_absent)
{
    const char *phrase = report->summary;
    check_case(report, &(size_t){0});
    const char *text = report->findings.count ? report->findings.items[0].remedy : "";
    FOR_EACH (note, report->notes)
        text = report_format(report, "%s %s", text, *note);
    bool is_right = phrase ? strstr(text, phrase) != NULL : !strstr(text, otherwise_absent);
    ck_assert_msg(is_right, "%s: %s", report->program, text);
}

START_TEST(slowness_needs_evidence_and_gets_advice_that_fits)
{
    visit_stored("measured", check_advice, (char[]){"CPU"});
}
END_TEST

START_TEST(a_limit_is_named_if_it_explains_the_crash)
{
    visit_stored("limits", check_advice, (char[]){"limit"});
}
END_TEST

static void check_kept(struct report *report, void *unused)
{
    (void)unused;
    const char *stored = summarize(report);
    report->facts = 0;
    FOR_EACH (thread, report->threads)
        thread->blocked = false;
    diagnose_report(report);
    ck_assert_str_eq(summarize(report), stored);
    ck_assert_ptr_nonnull(strstr(report->warnings.items[0], "keeps its stored verdict"));
}

START_TEST(a_report_without_facts_keeps_its_verdict)
{
    visit_stored("locks", check_kept, NULL);
}
END_TEST

START_TEST(a_large_ring_is_one_short_finding)
{
    enum { THREADS = 20000 };
    struct report *report = report_new();
    report->facts = REPORT_FACTS;
    LIST_ALLOCATE(&report->arena, report->threads, THREADS);
    for (report_lwp_t i = 0; i < THREADS; i++) {
        struct report_wait *wait = report_alloc(report, 1, sizeof *wait);
        *wait = (struct report_wait){.kind = WAIT_LOCK, .holder = (i + 1) % THREADS + 1};
        report->threads.items[i] = (struct report_thread){.lwp = i + 1,
                                                          .runtime = REPORT_NONE,
                                                          .pool = REPORT_NONE,
                                                          .region = REPORT_NONE,
                                                          .task = REPORT_NONE,
                                                          .blocked = true,
                                                          .wait = wait};
    }
    diagnose_report(report);
    ck_assert_str_eq(report->summary, "LWPs 1-20000 wait for each other");
    ck_assert_uint_eq(report->findings.count, 1);
    ck_assert_ptr_nonnull(strstr(report->findings.items[0].message, ", and 19992 more."));
    ck_assert_uint_eq(report->findings.items[0].threads.count, THREADS);
    ck_assert_uint_eq(report->findings.items[0].evidence.count, 16);
    report_free(report);
}
END_TEST

static void check_cancelling(struct report *report, void *unused)
{
    (void)unused;
    check_case(report, &(size_t){0});
    ck_assert_ptr_nonnull(strstr(report->findings.items[0].message, "by cancelling the region"));
}

START_TEST(a_cycle_that_cancelling_could_end_says_so)
{
    visit_stored("cancelling", check_cancelling, NULL);
}
END_TEST

RUN_TESTS("diagnose", a_cycle_that_cancelling_could_end_says_so, barriers, locks, handlers,
          bystanders, tasks, crashes, slowness, stuck, forked,
          a_limit_is_named_if_it_explains_the_crash, a_report_without_facts_keeps_its_verdict,
          slowness_needs_evidence_and_gets_advice_that_fits, a_large_ring_is_one_short_finding)
