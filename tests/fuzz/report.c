/* Fuzzes the reading of stored reports, and all that is done with one: it is rendered in every
   format, as stored and as diagnosed afresh, and what is written as JSON must read back. */
#include <assert.h>
#include <string.h>

#include "diagnose/diagnose.h"
#include "render/render.h"
#include "report/json/read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct render_options styles[] = {
    {.format = RENDER_TEXT, .color = true, .width = 40},
    {.format = RENDER_TEXT, .full = true, .runtime_frames = true},
    {.format = RENDER_DOT},
    {.format = RENDER_VERDICT},
};

#define REFERS(index, list) assert((index) >= REPORT_NONE && (index) < (int64_t)(list).count)

static void check_frame(const struct report_frame *frame)
{
    assert(frame->origin != ORIGIN_UNKNOWN && frame->runtime == (frame->origin == ORIGIN_OPENMP));
    assert(frame->inlined || !frame->tail_call);
}

/* What report.h promises. */
static void check_invariants(const struct report *report)
{
    FOR_EACH (pool, report->pools)
        REFERS(pool->runtime, report->runtimes);
    FOR_EACH (thread, report->threads) {
        assert(report_find_thread(report, thread->lwp) == thread);
        REFERS(thread->runtime, report->runtimes);
        REFERS(thread->pool, report->pools);
        REFERS(thread->region, report->regions);
        REFERS(thread->task, report->tasks);
        for (size_t i = 1; i < thread->cpus.count; i++)
            assert(thread->cpus.items[i - 1] < thread->cpus.items[i]);
        FOR_EACH (frame, thread->frames)
            check_frame(*frame);
    }
    FOR_EACH (region, report->regions) {
        REFERS(region->runtime, report->runtimes);
        assert(region->parent >= REPORT_NONE && region->parent < region - report->regions.items);
        if (region->start_frame != REPORT_NONE)
            REFERS(region->start_frame, report_find_thread(report, region->primary)->frames);
    }
    FOR_EACH (task, report->tasks) {
        REFERS(task->region, report->regions);
        REFERS(task->parent, report->tasks);
        if (task->body)
            check_frame(task->body);
    }
    FOR_EACH (dependence, report->dependences) {
        REFERS(dependence->task, report->tasks);
        REFERS(dependence->predecessor, report->tasks);
        assert(dependence == report->dependences.items || dependence[-1].task <= dependence->task);
    }
}

static bool read_text(const void *text, size_t size, read_visitor_t visit, void *data)
{
    struct failure failure = {0};
    FILE *file = must_have(fmemopen((void *)text, size, "r"));
    bool whole = read_reports(file, visit, data, &failure);
    assert(whole || failure.message[0]);
    fclose(file);
    return whole;
}

static void write_json(struct report *report, void *text)
{
    size_t size;
    FILE *memory = must_have(open_memstream(text, &size));
    render_process(memory, &(struct render_options){.format = RENDER_JSON}, report);
    fclose(memory);
}

static void check_round_trip(struct report *report)
{
    char *first = NULL;
    char *second = NULL;
    char *third = NULL;
    write_json(report, &first);
    /* The first reading may still drop what the report's edition does not have. */
    bool whole = read_text(first, strlen(first), write_json, &second)
                 && read_text(second, strlen(second), write_json, &third);
    assert(whole && strcmp(second, third) == 0);
    free(first);
    free(second);
    free(third);
}

static void use_process(struct report *report, void *data)
{
    struct render_job **jobs = data;
    for (int round = 0; round < 2; round++) {
        check_invariants(report);
        check_round_trip(report);
        for (size_t i = 0; i < COUNT_OF(styles); i++)
            render_add(jobs[i], report);
        if (round == 0)
            diagnose_report(report);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *sink = must_have(fopen("/dev/null", "w"));
    struct render_job *jobs[COUNT_OF(styles)];
    for (size_t i = 0; i < COUNT_OF(styles); i++)
        jobs[i] = render_open(sink, &styles[i]);
    read_text(data, size, use_process, jobs);
    for (size_t i = 0; i < COUNT_OF(styles); i++)
        render_close(jobs[i]);
    fclose(sink);
    return 0;
}
