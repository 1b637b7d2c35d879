/* SPDX-License-Identifier: MIT */
#include "render.h"

#include <stdlib.h>

#include "job.h"
#include "report/json/write.h"

struct render_job {
    FILE *stream;
    render_options_t options;
    size_t written; /* processes, as JSON */
    struct states states;
    bool failed;
};

struct render_job *render_open(FILE *stream, const render_options_t *options)
{
    struct render_job *job = malloc(sizeof *job);
    if (!job)
        return NULL;
    *job = (struct render_job){.stream = stream, .options = *options};
    if (options->format == render_json)
        json_report_begin(stream);
    return job;
}

void render_add(struct render_job *job, const struct report *process)
{
    if (job->options.format == render_json)
        job->failed |= !json_report_add(job->stream, process, job->written++);
    else
        job->failed |= !states_add(&job->states, &job->options, process);
}

bool render_close(struct render_job *job)
{
    if (job->options.format == render_json)
        json_report_end(job->stream);
    else
        job->failed |= !states_write(&job->states, &job->options, job->stream);
    states_release(&job->states);
    bool whole = !job->failed;
    free(job);
    return whole;
}

bool render_process(FILE *stream, const render_options_t *options, const struct report *process)
{
    struct render_job *job = render_open(stream, options);
    if (!job)
        return false;
    render_add(job, process);
    return render_close(job);
}
