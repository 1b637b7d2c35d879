/* SPDX-License-Identifier: MIT */
#include "render.h"

#include "job.h"
#include "report/json/write.h"

struct render_job {
    FILE *stream;
    struct render_options options;
    size_t count; /* of processes */
    const struct job_report *conclusion;
    struct states states;
};

struct render_job *render_open(FILE *stream, const struct render_options *options)
{
    struct render_job *job = allocate(1, sizeof *job);
    *job = (struct render_job){.stream = stream, .options = *options};
    if (options->format == RENDER_JSON)
        json_report_begin(stream);
    return job;
}

void render_add(struct render_job *job, const struct report *report)
{
    if (job->options.format == RENDER_JSON)
        json_report_add(job->stream, report, job->count);
    else
        states_add(&job->states, &job->options, report);
    job->count++;
}

void render_conclude(struct render_job *job, const struct job_report *conclusion)
{
    job->conclusion = job->count > 1 ? conclusion : NULL;
}

void render_close(struct render_job *job)
{
    if (job->options.format == RENDER_JSON)
        json_report_end(job->stream, job->conclusion);
    else
        states_write(&job->states, job->conclusion, &job->options, job->stream);
    states_release(&job->states);
    free(job);
}

void render_process(FILE *stream, const struct render_options *options, const struct report *report)
{
    struct render_job *job = render_open(stream, options);
    render_add(job, report);
    render_close(job);
}
