#include "output.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "complain.h"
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

static void complain_of(const char *name, int error)
{
    const char *remedy = "Give -o another file.";
    if (error == ENOSPC || error == EDQUOT || error == EFBIG)
        remedy = "Free some space, or give -o a file elsewhere.";
    else if (error == ENOENT)
        remedy = "Make its directory first.";
    else if (error == EPIPE || !name)
        remedy = "Use -o to write it to a file.";
    complain("cannot write the report to %s: %s. %s", name ? name : "the output", strerror(error),
             remedy);
}

/* A merged report may come from anywhere: its host must not lead into another directory. */
static void write_host(FILE *name, const char *host)
{
    if (!host || !host[0] || host[0] == '.')
        host = "unknown";
    for (; *host; host++)
        fputc(*host == '/' || (unsigned char)*host <= ' ' ? '_' : *host, name);
}

static char *expand(const char *pattern, const struct report *report)
{
    char *text;
    size_t length;
    FILE *name = must_have(open_memstream(&text, &length));
    for (const char *c = pattern; *c; c++) {
        if (*c != '%' || *++c == '%')
            fputc(*c, name);
        else if (*c == 'h')
            write_host(name, report->host);
        else if (*c == 'r' && report->rank == REPORT_NONE)
            fputs("none", name);
        else
            fprintf(name, "%" PRId64, *c == 'r' ? report->rank : report->pid);
    }
    fclose(name);
    return must_have(text);
}

struct output *output_open(const struct options *options, FILE *stream)
{
    char *directory = path_directory(options->output ? options->output : "");
    int error = options->output && !strchr(directory, '%') ? destination_check(options->output) : 0;
    free(directory);
    if (error) {
        complain_of(options->output, error);
        return NULL;
    }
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

static struct render_job *start_rendering(const struct options *options, FILE *stream)
{
    static const enum render_format formats[] = {
        [FORMAT_TEXT] = RENDER_TEXT, [FORMAT_JSON] = RENDER_JSON, [FORMAT_DOT] = RENDER_DOT};
    struct winsize window = {0};
    ioctl(fileno(stream), TIOCGWINSZ, &window);
    struct render_options style = {.format = formats[options->format],
                                   .color = wants_color(options, stream),
                                   .runtime_frames = options->runtime_frames,
                                   .full = options->full,
                                   .width = window.ws_col};
    return must_have(render_open(stream, &style));
}

/* A large job may have a file open for each rank. */
static void allow_more_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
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
        allow_more_files();
    struct sink sink = {.name = name, .destination.stream = output->stream};
    int error = name ? destination_open(&sink.destination, name) : 0;
    if (error) {
        complain_of(name, error);
        free(name);
        output->failed = true;
        return sink_for(output, NULL);
    }
    sink.job = start_rendering(output->options, sink.destination.stream);
    VECTOR_ADD(output->sinks, sink);
    return &output->sinks.items[output->sinks.count - 1];
}

void output_add(struct output *output, const struct report *report)
{
    const struct options *options = output->options;
    struct actions actions = ignore_write_signals();
    struct sink *sink = sink_for(output, options->output ? expand(options->output, report) : NULL);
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
            complain_of(sink->name, sink->error ? sink->error : error);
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
