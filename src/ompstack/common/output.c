#include "output.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "descriptors.h"
#include "destination.h"
#include "diagnose/job/job.h"
#include "render/render.h"
#include "util/failure.h"
#include "util/text.h"
#include "util/vector.h"

/* Processes for which -o gives the same name share a file. */
struct sink {
    char *name; /* NULL for the stream */
    struct destination destination;
    struct render_job *job;
    int error; /* of the first write that failed */
};

struct output {
    const struct options *options;
    FILE *stream;
    VECTOR(struct sink) sinks;
    struct job *job;
    size_t process_count;
    bool partial;
    bool failed;
    bool met_verdict;
};

/* A closed pipe and a file size limit are errors to report, not reasons to die.  They are ignored
   only while writing, since a program that ompstack starts would inherit that. */
static const int write_signals[] = {SIGPIPE, SIGXFSZ};

struct actions {
    struct sigaction of[COUNT_OF(write_signals)];
};

static struct actions swap_actions(struct actions actions)
{
    struct actions old;
    for (size_t i = 0; i < COUNT_OF(write_signals); i++)
        sigaction(write_signals[i], &actions.of[i], &old.of[i]);
    return old;
}

static struct actions ignore_write_signals(void)
{
    return swap_actions((struct actions){{{.sa_handler = SIG_IGN}, {.sa_handler = SIG_IGN}}});
}

struct output *output_open(const struct options *options, FILE *stream)
{
    if (!destination_check_pattern(options->output))
        return NULL;
    struct output *output = allocate(1, sizeof *output);
    output->options = options;
    output->stream = stream;
    output->job = job_new();
    return output;
}

static bool wants_color(const struct options *options, FILE *stream)
{
    if (options->color != COLOR_AUTO)
        return options->color == COLOR_ALWAYS;
    const char *no_color = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(no_color && no_color[0])
           && !(terminal && strcmp(terminal, "dumb") == 0);
}

struct render_options output_style(const struct options *options, FILE *stream)
{
    static const enum render_format formats[] = {[FORMAT_TEXT] = RENDER_TEXT,
                                                 [FORMAT_JSON] = RENDER_JSON,
                                                 [FORMAT_DOT] = RENDER_DOT,
                                                 [FORMAT_FOLDED] = RENDER_TEXT,
                                                 [FORMAT_SVG] = RENDER_TEXT};
    struct winsize window = {0};
    ioctl(fileno(stream), TIOCGWINSZ, &window);
    return (struct render_options){.format = formats[options->format],
                                   .color = wants_color(options, stream),
                                   .runtime_frames = options->runtime_frames,
                                   .full = options->full,
                                   .width = window.ws_col};
}

/* Takes over `name`.  What cannot go to its file goes to the stream, so as not to be lost. */
static struct sink *sink_for(struct output *output, char *name)
{
    FOR_EACH (sink, output->sinks) {
        if (name && sink->name ? strcmp(name, sink->name) == 0 : name == sink->name) {
            free(name);
            return sink;
        }
    }
    if (output->sinks.count == 1)
        descriptors_allow_more(); /* a large job may have a file open for each rank */
    struct sink sink = {.name = name, .destination.stream = output->stream};
    int error = name ? destination_open(&sink.destination, name) : 0;
    if (error) {
        destination_complain(name, error);
        free(name);
        output->failed = true;
        return sink_for(output, NULL);
    }
    struct render_options style = output_style(output->options, sink.destination.stream);
    sink.job = must_have(render_open(sink.destination.stream, &style));
    VECTOR_ADD(output->sinks, sink);
    return &output->sinks.items[output->sinks.count - 1];
}

void output_add(struct output *output, const struct report *report)
{
    const struct options *options = output->options;
    struct actions actions = ignore_write_signals();
    struct sink *sink = sink_for(
        output, destination_name(options->output, report->pid, report->host, report->rank));
    render_add(sink->job, report);
    if (!sink->error && ferror(sink->destination.stream))
        sink->error = errno;
    swap_actions(actions);
    job_add(output->job, report);
    output->process_count++;
    output->partial |= !report->complete;
    output->met_verdict |= options_fail_on(options, report->verdict);
}

void output_note_missing(struct output *output)
{
    output->partial = true;
}

void output_add_note(struct output *output, const char *sentence)
{
    job_add_note(output->job, sentence);
}

enum status output_close(struct output *output)
{
    const struct job_report *job = output->process_count > 1 ? job_diagnose(output->job) : NULL;
    output->met_verdict |= job && options_fail_on(output->options, job->verdict);
    struct actions actions = ignore_write_signals();
    FOR_EACH (sink, output->sinks) {
        render_conclude(sink->job, job);
        render_close(sink->job);
        int error = destination_close(&sink->destination, !sink->error);
        if (sink->error || error) {
            destination_complain(sink->name, sink->error ? sink->error : error);
            output->failed = true;
        }
        free(sink->name);
    }
    swap_actions(actions);

    enum status status = output->partial ? STATUS_PARTIAL : STATUS_COMPLETE;
    if (output->met_verdict)
        status = STATUS_VERDICT;
    if (output->failed || output->sinks.count == 0)
        status = STATUS_NO_REPORT;
    job_free(output->job);
    free(output->sinks.items);
    free(output);
    return status;
}
