#include "../tools.h"
#include "diagnose/diagnose.h"
#include "render/common/writer.h"
#include "render/render.h"
#include "util/text.h"

static char text[1 << 16];

#define assert_shows(part) ck_assert_msg(strstr(text, part), "no \"%s\" in:\n%.1500s", part, text)

static FILE *open_text(void)
{
    return fmemopen(text, sizeof text, "w");
}

START_TEST(numbers_are_sorted_joined_and_listed_once)
{
    int64_t items[] = {7, 24, 1, 24, 5, 6, 24, 0, 4};
    struct writer out = {.stream = open_text(), .options = &(struct render_options){0}};
    writer_numbers(&out, "rank", &(numbers_t){.items = items, .count = COUNT_OF(items)});
    writer_end(&out);
    fclose(out.stream);
    ck_assert_str_eq(text, "ranks 0,1,4-7,24\n");
}
END_TEST

START_TEST(lines_wrap_at_the_terminals_width)
{
    struct writer out = {.stream = open_text(), .options = &(struct render_options){.width = 60}};
    writer_paragraph(
        &out, 2, "A line that is longer than the terminal is wide goes on below its own start.");
    fclose(out.stream);
    ck_assert_str_eq(
        text,
        "  A line that is longer than the terminal is wide goes on\n  below its own start.\n");
}
END_TEST

/* Ranks 96 to 111, each with four processes. */
static void render_forked_ranks(struct report *report, void *unused)
{
    (void)unused;
    FILE *stream = open_text();
    struct render_job *job = render_open(stream, &(struct render_options){0});
    for (int i = 0; i < 64; i++) {
        report->rank = 96 + i / 4;
        render_add(job, report);
    }
    render_close(job);
    fclose(stream);
    assert_shows("64 processes, in 1 state");
    assert_shows("  ranks 96-111  ");
    ck_assert_ptr_null(strstr(text, "not in this report"));
}

START_TEST(ranks_may_repeat)
{
    visit_stored("tasks", render_forked_ranks, NULL);
}
END_TEST

static void add_with_rank(struct report *report, void *job)
{
    static int64_t next_rank;
    report->rank = next_rank;
    next_rank += next_rank == 0 ? 2 : 1;
    render_add(job, report);
}

START_TEST(the_worst_state_comes_first_and_an_absent_rank_is_named)
{
    FILE *stream = open_text();
    struct render_job *job = render_open(stream, &(struct render_options){0});
    visit_stored("tasks", add_with_rank, job);
    render_close(job);
    fclose(stream);
    assert_shows(
        "4 processes, in 4 states: 2 deadlock, 1 stalled, 1 running\n  rank 0          DEADLOCK\n"
        "  rank 3          DEADLOCK\n  rank 4          STALLED\n  rank 2          RUNNING\n"
        "  rank 1          not in this report\n");
}
END_TEST

static void render_ring(struct report *report, void *format)
{
    if (!same_text(report->program, "a ring of locks"))
        return;
    report->threads.items[0].wait->name = "\033\"lock";
    diagnose_report(report);
    FILE *stream = open_text();
    render_process(stream, &(struct render_options){.format = *(enum render_format *)format},
                   report);
    fclose(stream);
}

START_TEST(a_cycle_is_shown_in_each_format_with_its_names_escaped)
{
    visit_stored("locks", render_ring, &(enum render_format){RENDER_TEXT});
    assert_shows("DEADLOCK: threads 0 and 1 wait for each other\n  [wait-cycle]");
    assert_shows("waiting for \\x1b\"lock, held by thread 1");
    visit_stored("locks", render_ring, &(enum render_format){RENDER_VERDICT});
    assert_shows("[wait-cycle]");
    ck_assert_ptr_null(strstr(text, "parallel region"));
    visit_stored("locks", render_ring, &(enum render_format){RENDER_DOT});
    assert_shows("label=\"\\\\x1b\\\"lock\\l\"");
    assert_shows("label=\"held by\\l\"");
    visit_stored("locks", render_ring, &(enum render_format){RENDER_JSON});
    assert_shows("\"awaits\": [11]");
}
END_TEST

RUN_TESTS("render", numbers_are_sorted_joined_and_listed_once, lines_wrap_at_the_terminals_width,
          ranks_may_repeat, the_worst_state_comes_first_and_an_absent_rank_is_named,
          a_cycle_is_shown_in_each_format_with_its_names_escaped)
