/* SPDX-License-Identifier: MIT */
#include "node.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "command.h"
#include "lines.h"
#include "ompstack/common/complain.h"
#include "ompstack/common/launcher.h"
#include "ompstack/common/survey.h"
#include "util/clock.h"
#include "util/text.h"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static void send_line(enum line_kind kind, const char *text, size_t length)
{
    printf(LINE_MARK "%s %c%.*s\n", variable("SLURMD_NODENAME"), kind, (int)length, text);
    fflush(stdout);
}

/* `more` is the kind of each piece of a line but its last. */
static void send_file(FILE *file, enum line_kind kind, enum line_kind more)
{
    char piece[LINE_TEXT_SIZE];
    rewind(file);
    while (fgets(piece, sizeof piece, file))
        send_line(strchr(piece, '\n') ? kind : more, piece, strcspn(piece, "\n"));
}

static bool is_started_by_slurm(pid_t pid)
{
    struct proc_stat stat;
    pid_t launcher = launcher_of(pid);
    return launcher && proc_read_stat(launcher, launcher, &stat)
           && starts_with(stat.name, "slurmstepd");
}

/* Each line has a pid, the job and the step.  Slurm's own processes are listed too. */
static void add_listed(family_t *family, char *listing)
{
    for (char *line; (line = strsep(&listing, "\n"));) {
        char *rest;
        pid_t pid = (pid_t)strtol(line, &rest, 10);
        char step[PROC_NAME_SIZE];
        struct proc_status status;
        struct proc_stat stat;
        if (pid <= 0 || sscanf(rest, "%*s %63s", step) != 1
            || same_text(step, variable("SLURM_STEP_ID")) || !proc_read_status(pid, pid, &status)
            || status.user != getuid() || !proc_read_stat(pid, pid, &stat)
            || starts_with(stat.name, "slurmstepd"))
            continue;
        family_add(family, pid);
        if (is_started_by_slurm(pid)) {
            char *text = text_format("%d %s", pid, step);
            send_line(LINE_STEP, text, strlen(text));
            free(text);
        }
    }
}

static bool list_processes(family_t *family, uint64_t deadline)
{
    struct failure failure;
    const char *argv[] = {"scontrol", "listpids", variable("SLURM_JOB_ID"),
                          variable("SLURMD_NODENAME"), NULL};
    char *listing = command_output(argv, deadline, &failure);
    if (!listing) {
        complain("%s", failure.message);
        return false;
    }
    add_listed(family, listing);
    free(listing);
    family_add_descendants(family);
    FOR_EACH (member, *family)
        member->named = false; /* so it may have ended, or have no OpenMP */
    return true;
}

static FILE *scratch_file(void)
{
    return must_have(fdopen(memfd_create("ompstack", MFD_CLOEXEC), "w+"));
}

int node_command(const struct options *options)
{
    /* Nobody waits for longer, and ending lets a stopped target go. */
    alarm((unsigned)options->timeout + 1);
    struct options own = *options;
    own.format = FORMAT_JSON;
    own.output = NULL;
    own.fail_on = 0;
    own.children = true;
    FILE *report = scratch_file();
    FILE *complaints = scratch_file();
    dup2(fileno(complaints), STDERR_FILENO);

    family_t family = {0};
    struct output *output =
        must_have(output_open(&own, must_have(fdopen(dup(fileno(report)), "w"))));
    bool is_listed = list_processes(&family, clock_ns() + options_ns(options->timeout));
    char *failures =
        text_format("%zu", is_listed ? survey_family(&family, &own, output).failures : 1);
    output_close(output);
    send_file(report, LINE_REPORT, LINE_REPORT);
    send_file(complaints, LINE_COMPLAINT, LINE_MORE);
    send_line(LINE_END, failures, strlen(failures));
    free(failures);
    free(family.items);
    fclose(report);
    fclose(complaints);
    return STATUS_COMPLETE;
}
