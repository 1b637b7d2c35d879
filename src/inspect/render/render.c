/* SPDX-License-Identifier: MIT */
#include "render.h"

#include <stdlib.h>

#include "json.h"

struct render_job {
    FILE *stream;
    render_options_t options;
    size_t process_count;
    bool failed;
};

render_job_t *render_open(FILE *stream, const render_options_t *options)
{
    render_job_t *job = malloc(sizeof *job);
    if (!job)
        return NULL;
    *job = (render_job_t){.stream = stream, .options = *options};
    json_report_begin(stream);
    return job;
}

void render_add(render_job_t *job, const report_process_t *process)
{
    job->failed |= !json_report_add(job->stream, process, job->process_count++);
}

bool render_close(render_job_t *job)
{
    json_report_end(job->stream);
    bool whole = !job->failed;
    free(job);
    return whole;
}

bool render_process(FILE *stream, const render_options_t *options, const report_process_t *process)
{
    render_job_t *job = render_open(stream, options);
    if (!job)
        return false;
    render_add(job, process);
    return render_close(job);
}
