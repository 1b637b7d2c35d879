#include "options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "complain.h"
#include "util/clock.h"
#include "util/failure.h"
#include "util/numbers.h"
#include "util/text.h"

enum { SAMPLE_LIMIT = 1000000, SECONDS_LIMIT = 1000000000, HELP_COLUMN = 28 };

#define DEFAULT_INTERVAL 1.0
#define DEFAULT_PATIENCE 60.0
#define DEFAULT_MAX_CORE_SIZE (UINT64_C(64) << 30)
#define DEFAULT_NODE_TIMEOUT 30.0
#define DEFAULT_RATE 100.0
#define LOWEST_RATE 0.01
#define HIGHEST_RATE 10000.0

enum {
    LIVE = 1 << COMMAND_LIVE,
    CORE = 1 << COMMAND_CORE,
    RUN = 1 << COMMAND_RUN,
    MERGE = 1 << COMMAND_MERGE,
    SLURM = 1 << COMMAND_SLURM,
    PROFILE = 1 << COMMAND_PROFILE,
    REPORTS = LIVE | CORE | RUN | MERGE | SLURM,
    ALL = REPORTS | PROFILE
};

enum option_id {
    JSON,
    DOT,
    OUTPUT,
    FULL,
    RUNTIME_FRAMES,
    COLOR,
    FAIL_ON,
    CHILDREN,
    SLURM_JOB,
    SAMPLES,
    INTERVAL,
    NO_STOP,
    TIMEOUT,
    KILL_AFTER,
    PATIENCE,
    HOLD_SIGTERM,
    NO_PRELOAD,
    DURATION,
    RATE,
    FOLDED,
    SVG,
    DIAGNOSE,
    FORCE,
    SYSROOT,
    MAX_CORE_SIZE,
    DEBUG_DIR,
    DEBUGINFOD,
    SHOW_HELP,
    SHOW_VERSION,
    OPTION_COUNT
};

static const struct description {
    const char *name;
    char letter;
    unsigned commands;
    const char *argument;
    const char *help;
} descriptions[OPTION_COUNT] = {
    [JSON] = {"json", 0, ALL, NULL, "write the report as JSON"},
    [DOT] = {"dot", 0, REPORTS, NULL, "write it as a Graphviz picture"},
    [OUTPUT] = {"output", 'o', ALL, "FILE", "write it to FILE; %p, %h, %r: pid, host, rank"},
    [FULL] = {"full", 0, ALL, NULL, "shorten nothing; show every ICV and MPI's queues"},
    [RUNTIME_FRAMES] = {"runtime-frames", 0, REPORTS, NULL,
                        "show the frames of libgomp and libc too"},
    [COLOR] = {"color", 0, ALL, "WHEN", "auto (on a terminal), always or never"},
    [FAIL_ON] = {"fail-on", 0, REPORTS, "VERDICT", "exit with 3 on this verdict; may be a list"},
    [CHILDREN] = {"children", 0, LIVE | RUN | SLURM | PROFILE, NULL,
                  "also report on every descendant"},
    [SLURM_JOB] = {"slurm", 0, SLURM, "JOBID", "report on all processes of a running Slurm job"},
    [SAMPLES] = {"samples", 0, LIVE | SLURM, "N", "take N samples; say which threads progress"},
    [INTERVAL] = {"interval", 0, LIVE | SLURM, "SECONDS", "time between two samples (default 1)"},
    [NO_STOP] = {"no-stop", 0, LIVE | RUN | SLURM | PROFILE, NULL,
                 "do not stop the process; less is then known"},
    [TIMEOUT] = {"timeout", 0, RUN | SLURM, "SECONDS",
                 "run: report and end it; --slurm: wait for nodes"},
    [KILL_AFTER] = {"kill-after", 0, RUN, "SECONDS", "the time from SIGTERM to SIGKILL"},
    [PATIENCE] = {"patience", 0, RUN, "SECONDS", "end an unproven deadlock after this (60)"},
    [HOLD_SIGTERM] = {"hold-sigterm", 0, RUN, NULL, "on SIGTERM, report descendants too"},
    [NO_PRELOAD] = {"no-preload", 0, RUN, NULL, "preload nothing; crashes are not reported"},
    [DURATION] = {"duration", 0, PROFILE, "SECONDS", "give the result after this long"},
    [RATE] = {"rate", 0, PROFILE, "HZ", "samples a second (default 100)"},
    [FOLDED] = {"folded", 0, PROFILE, NULL, "write stacks for a flame graph"},
    [SVG] = {"svg", 0, PROFILE, NULL, "write a picture of regions and threads"},
    [DIAGNOSE] = {"diagnose", 0, MERGE, NULL, "diagnose again with this release's rules"},
    [FORCE] = {"force", 0, LIVE | CORE | RUN | SLURM, NULL,
               "show stacks even if no libgomp can be read"},
    [SYSROOT] = {"sysroot", 0, LIVE | CORE, "DIR", "where a core's libraries are"},
    [MAX_CORE_SIZE] = {"max-core-size", 0, CORE, "SIZE",
                       "unpack no core to more than this (default 64G)"},
    [DEBUG_DIR] = {"debug-dir", 0, ALL & ~MERGE, "DIR", "where separate debug files are"},
    [DEBUGINFOD] = {"debuginfod", 0, ALL & ~MERGE, NULL,
                    "download debug files from $DEBUGINFOD_URLS"},
    [SHOW_HELP] = {"help", 'h', ALL, NULL, "show this help"},
    [SHOW_VERSION] = {"version", 'V', ALL, NULL, "show the version"},
};

#define VERDICT_HELP "Verdicts: crash, deadlock, stalled, running, idle, unknown.\n"
#define STATUS_HELP                                                                                \
    VERDICT_HELP                                                                                   \
    "Exit status: 0 a complete report, whatever it says; 1 a partial one; 2 none;\n"               \
    "3 a verdict named by --fail-on; 64 bad usage.\n"

static const struct {
    const char *subject;
    const char *usage;
    const char *ending;
} commands[] = {
    [COMMAND_LIVE] =
        {"a live process",
         "Usage: ompstack [OPTIONS] PID...\n"
         "       ompstack [OPTIONS] CORE [EXECUTABLE]\n"
         "       ompstack [OPTIONS] CORE CORE... [EXECUTABLE]\n"
         "       ompstack [OPTIONS] EXECUTABLE CORE...\n"
         "       ompstack [OPTIONS] --slurm JOBID\n"
         "       ompstack run [OPTIONS] -- PROGRAM [ARGUMENT...]\n"
         "       ompstack profile [OPTIONS] PID... | -- PROGRAM [ARGUMENT...]\n"
         "       ompstack merge [OPTIONS] REPORT...\n"
         "Say what a GCC OpenMP program is doing, and why it hangs, crashes or is slow.\n"
         "A CORE may be compressed (zstd, xz, lz4, gzip, bzip2), or - for standard input.\n",
         STATUS_HELP},
    [COMMAND_CORE] = {"a core file", NULL, NULL},
    [COMMAND_SLURM] = {"--slurm", NULL, NULL},
    [COMMAND_RUN] =
        {"ompstack run",
         "Usage: ompstack run [OPTIONS] -- PROGRAM [ARGUMENT...]\n"
         "Run PROGRAM, and report if it deadlocks, crashes or times out.\n",
         VERDICT_HELP
         "Exit status: the program's own, or 128+N for signal N; 124 if it was ended\n"
         "for a deadlock, a time-out or SIGTERM; 3 for a verdict named by --fail-on.\n"},
    [COMMAND_PROFILE] =
        {"ompstack profile",
         "Usage: ompstack profile [OPTIONS] PID...\n"
         "       ompstack profile [OPTIONS] -- PROGRAM [ARGUMENT...]\n"
         "Sample the processes and their descendants; say where OpenMP's threads lose time.\n",
         "The result comes at the end, after --duration, or on Ctrl-C or SIGTERM.\n"
         "After --duration, PROGRAM runs on and ompstack waits for it.\n"
         "Exit status: PROGRAM's own, or 128+N for signal N. With PIDs: 0 a profile;\n"
         "1 one that lacks some process; 2 none. 64 bad usage.\n"},
    [COMMAND_MERGE] = {"ompstack merge",
                       "Usage: ompstack merge [OPTIONS] REPORT...\n"
                       "Join JSON reports, such as one from each node, into one.\n",
                       STATUS_HELP},
};

__attribute__((format(printf, 1, 2), noreturn)) static void refuse(const char *format, ...)
{
    char text[FAILURE_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    complain("%s. Try 'ompstack --help'.", text);
    exit(STATUS_USAGE);
}

__attribute__((noreturn)) static void exit_after_printing(void)
{
    if (fflush(stdout) == 0)
        exit(EXIT_SUCCESS);
    complain("cannot write to standard output: %s.", strerror(errno));
    exit(STATUS_NO_REPORT);
}

__attribute__((noreturn)) static void show_help(enum command command)
{
    printf("%s\n", commands[command].usage);
    for (const struct description *option = descriptions; option < descriptions + OPTION_COUNT;
         option++) {
        if (command != COMMAND_LIVE && !(option->commands & 1U << command))
            continue;
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        width += printf("--%s %s", option->name, option->argument ? option->argument : "");
        const char *only = option->commands == RUN       ? "run: "
                           : option->commands == MERGE   ? "merge: "
                           : option->commands == PROFILE ? "profile: "
                                                         : "";
        printf("%*s%s%s\n", HELP_COLUMN - width, "", command == COMMAND_LIVE ? only : "",
               option->help);
    }
    printf("\n%s", commands[command].ending);
    exit_after_printing();
}

static bool is_number(const char *text)
{
    return text[0] && !text[strspn(text, "0123456789")];
}

/* 0 unless it is from 1 to `limit`. */
static long positive_number(const char *text, long limit)
{
    long number = is_number(text) ? strtol(text, NULL, 10) : 0;
    return number <= limit ? number : 0;
}

pid_t options_pid(const char *operand)
{
    return (pid_t)positive_number(operand, INT_MAX);
}

uint64_t options_ns(double seconds)
{
    return (uint64_t)(seconds * (double)NS_PER_SECOND);
}

bool options_fail_on(const struct options *options, enum verdict verdict)
{
    return options->fail_on & BIT(verdict);
}

static double parse_seconds(enum option_id id, const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds >= 0 && seconds <= SECONDS_LIMIT)
        || ((id == TIMEOUT || id == DURATION) && seconds == 0))
        refuse("--%s takes a number of seconds, such as 30 or 0.5, not '%s'", descriptions[id].name,
               text);
    return seconds;
}

static double parse_rate(const char *text)
{
    char *end;
    double rate = strtod(text, &end);
    if (*end || !(rate >= LOWEST_RATE && rate <= HIGHEST_RATE))
        refuse("--rate takes a number of samples a second from %g to %g, not '%s'", LOWEST_RATE,
               HIGHEST_RATE, text);
    return rate;
}

/* Bytes, or a power of 1024 of them as in 64G, 64GB and 64GiB. */
static uint64_t parse_size(enum option_id id, const char *text)
{
    static const char units[] = "KMGT";
    char *rest;
    double size = strtod(text, &rest);
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (unit) {
        size *= (double)BIT(10 * (unit - units + 1));
        rest += rest[1] == 'i' ? 2 : 1;
    }
    if ((*rest && strcasecmp(rest, "B") != 0) || !(size >= 1 && size < (double)INT64_MAX))
        refuse("--%s takes a size, such as 500M or 200G, not '%s'", descriptions[id].name, text);
    return (uint64_t)size;
}

static unsigned parse_verdicts(const char *list)
{
    unsigned verdicts = 0;
    for (const char *name = list;; name += strcspn(name, ",") + 1) {
        size_t length = strcspn(name, ",");
        enum verdict verdict = 0;
        while (verdict < VERDICT_COUNT
               && (strlen(report_verdict_name(verdict)) != length
                   || !starts_with(name, report_verdict_name(verdict))))
            verdict++;
        if (verdict == VERDICT_COUNT)
            refuse("--fail-on takes crash, deadlock, stalled, running, idle or unknown, not '%.*s'",
                   (int)length, name);
        verdicts |= 1U << verdict;
        if (!name[length])
            return verdicts;
    }
}

static enum color parse_color(const char *text)
{
    static const char *const names[] = {
        [COLOR_AUTO] = "auto", [COLOR_ALWAYS] = "always", [COLOR_NEVER] = "never"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(text, names[i]) == 0)
            return (enum color)i;
    refuse("--color takes auto, always or never, not '%s'", text);
}

static const char *parse_directory(enum option_id id, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        refuse("--%s takes a directory, which '%s' is not", descriptions[id].name, path);
    return path;
}

static const char *parse_output(const char *pattern)
{
    if (!pattern[0])
        refuse("-o takes the name of a file");
    for (const char *c = pattern; (c = strchr(c, '%')); c += 2)
        if (!c[1] || !strchr("phr%", c[1]))
            refuse("-o knows %%p, %%h, %%r and %%%%, but not '%.2s'", c);
    return pattern;
}

/* A job, a task of an array (12_3) or a component of a heterogeneous job (12+1). */
static const char *parse_job(const char *text)
{
    const char *rest = text + strspn(text, "0123456789");
    if (rest == text || (*rest && (!strchr("_+", *rest) || !is_number(rest + 1))))
        refuse("--slurm takes a job id as squeue shows it, such as 1234 or 1234_5, not '%s'", text);
    return text;
}

static void apply(struct options *options, enum option_id id, const char *argument)
{
    switch (id) {
    case JSON:
    case DOT:
        options->format = id == JSON ? FORMAT_JSON : FORMAT_DOT;
        break;
    case FOLDED:
    case SVG:
        options->format = id == FOLDED ? FORMAT_FOLDED : FORMAT_SVG;
        break;
    case DURATION:
        options->duration = parse_seconds(id, argument);
        break;
    case RATE:
        options->rate = parse_rate(argument);
        break;
    case OUTPUT:
        options->output = parse_output(argument);
        break;
    case COLOR:
        options->color = parse_color(argument);
        break;
    case FAIL_ON:
        options->fail_on |= parse_verdicts(argument);
        break;
    case SLURM_JOB:
        options->slurm_job = parse_job(argument);
        break;
    case SAMPLES:
        options->samples = (unsigned)positive_number(argument, SAMPLE_LIMIT);
        if (!options->samples)
            refuse("--samples takes a number from 1 to %d, not '%s'", SAMPLE_LIMIT, argument);
        break;
    case INTERVAL:
        options->interval = parse_seconds(id, argument);
        break;
    case TIMEOUT:
        options->timeout = parse_seconds(id, argument);
        break;
    case KILL_AFTER:
        options->kill_after = parse_seconds(id, argument);
        break;
    case PATIENCE:
        options->patience = parse_seconds(id, argument);
        break;
    case SYSROOT:
        options->sysroot = parse_directory(id, argument);
        break;
    case MAX_CORE_SIZE:
        options->max_core_size = parse_size(id, argument);
        break;
    case DEBUG_DIR:
        options->debug_dir = parse_directory(id, argument);
        break;
    case SHOW_HELP:
        show_help(options->command);
    case SHOW_VERSION:
        puts("ompstack (" PACKAGE_NAME ") " PACKAGE_VERSION);
        exit_after_printing();
    default:
        break;
    }
}

/* Gives a bit for each option that was used. */
static uint64_t read_options(int argc, char **argv, struct options *options)
{
    enum { FIRST_CODE = UCHAR_MAX + 1 };
    struct option table[OPTION_COUNT + 1] = {0};
    for (int id = 0; id < OPTION_COUNT; id++)
        table[id] = (struct option){descriptions[id].name,
                                    descriptions[id].argument ? required_argument : no_argument,
                                    NULL, FIRST_CODE + id};
    /* The options of the program that is run are its own. */
    const char *letters = options->starts_program ? "+:o:hV" : ":o:hV";
    uint64_t used = 0;
    for (int code; (code = getopt_long(argc, argv, letters, table, NULL)) != -1;) {
        if (code == ':')
            refuse("%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt >= FIRST_CODE)
            refuse("--%s takes no value", descriptions[optopt - FIRST_CODE].name);
        if (code == '?' && optopt)
            refuse("unknown option -%c", optopt);
        if (code == '?')
            refuse("unknown option %s", argv[optind - 1]);
        int id = 0;
        while (id + 1 < OPTION_COUNT && code != FIRST_CODE + id && code != descriptions[id].letter)
            id++;
        apply(options, (enum option_id)id, optarg);
        used |= BIT(id);
    }
    options->operands = argv + optind;
    options->operand_count = (size_t)(argc - optind);
    return used;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev
           && first.st_ino == second.st_ino;
}

static enum command command_named(const char *word)
{
    return same_text(word, "run")       ? COMMAND_RUN
           : same_text(word, "merge")   ? COMMAND_MERGE
           : same_text(word, "profile") ? COMMAND_PROFILE
                                        : COMMAND_LIVE;
}

/* Whether the operands that were taken for a program are process ids. */
static bool are_pids(const struct options *options)
{
    return options->command == COMMAND_PROFILE && options->operand_count
           && is_number(options->operands[0]) && strcmp(options->operands[-1], "--") != 0;
}

static void check_pids(const struct options *options)
{
    for (char **operand = options->operands; *operand; operand++)
        if (!options_pid(*operand))
            refuse("'%s' is not a process id; give either ids, or -- and a program", *operand);
}

/* Tells process ids from a core. */
static void read_targets(struct options *options)
{
    const char *first = options->operands[0];
    if (command_named(first) != COMMAND_LIVE)
        refuse("'%s' must come before the options; for a core of that name, write ./%s", first,
               first);
    options->command = is_number(first) ? COMMAND_LIVE : COMMAND_CORE;
    bool reads_input = false;
    for (char **operand = options->operands; *operand; operand++) {
        bool is_input = same_text(*operand, "-");
        if (is_input && reads_input)
            refuse("standard input holds only one core, so give - once");
        reads_input |= is_input;
        if (options->command == COMMAND_LIVE && !options_pid(*operand))
            refuse("'%s' is not a process id; for a core with a number as its name, write ./%s",
                   *operand, first);
        if (options->command == COMMAND_CORE && options->output
            && is_same_file(is_input ? "/dev/stdin" : *operand, options->output))
            refuse("-o would overwrite %s", is_input ? options->output : *operand);
    }
}

static void choose_slurm(struct options *options)
{
    if (options->operand_count)
        refuse("--slurm takes one job id, and no process or file such as '%s'",
               options->operands[0]);
    options->command = COMMAND_SLURM;
    /* Each process takes the time of its samples. */
    if (options->timeout == 0)
        options->timeout = MIN(
            DEFAULT_NODE_TIMEOUT * (1 + (options->samples - 1) * options->interval), SECONDS_LIMIT);
}

static void check_combination(const struct options *options, uint64_t used)
{
    for (int id = 0; id < OPTION_COUNT; id++)
        if ((used & BIT(id)) && !(descriptions[id].commands & 1U << options->command))
            refuse("--%s does not apply to %s", descriptions[id].name,
                   commands[options->command].subject);
    if ((used & BIT(JSON)) && (used & BIT(DOT)))
        refuse("give --json or --dot, not both");
    if (__builtin_popcountll(used & (BIT(JSON) | BIT(FOLDED) | BIT(SVG))) > 1)
        refuse("give only one of --json, --folded and --svg");
    if (options->hold_sigterm && options->no_preload)
        refuse("--hold-sigterm needs the library that --no-preload leaves out");
    if ((used & BIT(INTERVAL)) && !(used & BIT(SAMPLES)))
        refuse("--interval needs --samples");
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (options->debuginfod && (!servers || !servers[0]))
        refuse("--debuginfod needs DEBUGINFOD_URLS to name a server");
}

void options_parse(int argc, char **argv, struct options *options)
{
    enum command command = argc > 1 ? command_named(argv[1]) : COMMAND_LIVE;
    *options =
        (struct options){.argv = argv,
                         .command = command,
                         .starts_program = command == COMMAND_RUN || command == COMMAND_PROFILE,
                         .samples = 1,
                         .interval = DEFAULT_INTERVAL,
                         .patience = DEFAULT_PATIENCE,
                         .max_core_size = DEFAULT_MAX_CORE_SIZE,
                         .rate = DEFAULT_RATE};
    int skipped = command != COMMAND_LIVE;
    uint64_t used = read_options(argc - skipped, argv + skipped, options);
    if (are_pids(options)) { /* which more options may follow */
        options->starts_program = false;
        optind = 0;
        used = read_options(argc - skipped, argv + skipped, options);
        check_pids(options);
    }
    options->full = used & BIT(FULL);
    options->runtime_frames = used & BIT(RUNTIME_FRAMES);
    options->children = used & BIT(CHILDREN);
    options->no_stop = used & BIT(NO_STOP);
    options->has_kill_after = used & BIT(KILL_AFTER);
    options->hold_sigterm = used & BIT(HOLD_SIGTERM);
    options->no_preload = used & BIT(NO_PRELOAD);
    options->diagnose = used & BIT(DIAGNOSE);
    options->force = used & BIT(FORCE);
    options->debuginfod = used & BIT(DEBUGINFOD);

    if (options->slurm_job && options->command == COMMAND_LIVE)
        choose_slurm(options);
    else if (options->operand_count == 0)
        refuse("give %s", options->command == COMMAND_RUN     ? "a program to run"
                          : options->command == COMMAND_MERGE ? "the JSON reports to merge"
                          : options->command == COMMAND_PROFILE
                              ? "a process id, or -- and a program to run"
                              : "a process id or a core file");
    if (options->command == COMMAND_LIVE)
        read_targets(options);
    check_combination(options, used);
}
