/* SPDX-License-Identifier: MIT */
#include "result.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "ompstack/common/complain.h"
#include "ompstack/common/destination.h"
#include "ompstack/common/output.h"
#include "profile/json.h"
#include "render/profile/folded.h"
#include "render/profile/svg.h"
#include "render/text/profile.h"
#include "target/process/rank.h"
#include "util/clock.h"
#include "util/text.h"

#define TURN_PATIENCE NS_PER_SECOND

static char *name_for(const struct options *options, pid_t pid, int64_t rank)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return destination_name(options->output ? options->output : "-", pid, host, rank);
}

void result_open(struct result *result, const struct options *options)
{
    *result = (struct result){.rank = rank_of_process(getpid())};
    if (result->rank == RANK_NONE)
        return;
    result->shared = name_for(options, 0, result->rank);
    stat(result->shared, &result->before);
}

void result_close(struct result *result)
{
    free(result->shared);
}

static void render(FILE *stream, const struct profile *profile, const struct options *options,
                   const struct render_options *style)
{
    if (options->format == FORMAT_JSON)
        json_profile(stream, profile);
    else if (options->format == FORMAT_FOLDED)
        folded_profile(stream, profile, options->full);
    else if (options->format == FORMAT_SVG)
        svg_profile(stream, profile);
    else
        text_profile(&(struct writer){.stream = stream, .options = style}, profile);
}

/* Gives 0, or an errno. */
static int write_to(const char *path, const struct profile *profile, const struct options *options)
{
    struct destination destination;
    int error = destination_open(&destination, path);
    if (error)
        return error;
    /* In one piece, since the program or other ranks may write to the same stream. */
    char *text;
    size_t length;
    FILE *memory = must_have(open_memstream(&text, &length));
    struct render_options style = output_style(options, destination.stream);
    render(memory, profile, options, &style);
    fclose(memory);
    if (fwrite(must_have(text), 1, length, destination.stream) != length)
        error = errno;
    free(text);
    int closing_error = destination_close(&destination, !error);
    return error ? error : closing_error;
}

static bool write_profile(const char *name, const struct profile *profile,
                          const struct options *options)
{
    int error = write_to(name, profile, options);
    if (error && same_text(name, "-")) {
        destination_complain(NULL, error);
    } else if (error) {
        destination_complain(name, error);
        write_profile("-", profile, options);
    }
    return !error;
}

static bool has_been_replaced(const struct result *result)
{
    struct stat now;
    return stat(result->shared, &now) == 0
           && (now.st_ino != result->before.st_ino
               || memcmp(&now.st_mtim, &result->before.st_mtim, sizeof now.st_mtim) != 0);
}

/* Ranks end together, so they take turns, by a lock on the directory. */
static bool write_shared(const struct result *result, const struct profile *profile,
                         const struct options *options)
{
    char *directory = path_directory(result->shared);
    int turn = open(directory[0] ? directory : "/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (uint64_t deadline = clock_ns() + TURN_PATIENCE;
         flock(turn, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && clock_ns() < deadline;)
        sleep_ns(NS_PER_MS);
    char *own = text_format("%s.%" PRId64, result->shared, result->rank);
    bool is_taken = has_been_replaced(result);
    if (is_taken)
        complain("%s has been written meanwhile, so rank %" PRId64
                 "'s profile goes to %s. Put %%r in the name for -o.",
                 result->shared, result->rank, own);
    bool is_written = write_profile(is_taken ? own : result->shared, profile, options);
    close(turn);
    free(own);
    free(directory);
    return is_written;
}

bool result_write(const struct result *result, const struct subjects *subjects)
{
    const struct options *options = subjects->options;
    size_t count = subjects->all.count;
    char **names = allocate(count, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        const struct subject *subject = &subjects->all.items[i];
        if (subjects_include(subjects, subject))
            names[i] = name_for(options, subject->pid, subject->rank);
    }

    /* Processes that get the same name share a profile. */
    bool is_written = true;
    bool *wanted = allocate(count, sizeof *wanted);
    for (size_t i = 0; i < count; i++) {
        if (!names[i])
            continue;
        for (size_t other = 0; other < count; other++)
            wanted[other] = same_text(names[other], names[i]);
        struct profile *profile = subjects_profile(subjects, wanted);
        bool is_shared = same_text(names[i], result->shared) && destination_is_file(names[i]);
        is_written &= is_shared ? write_shared(result, profile, options)
                                : write_profile(names[i], profile, options);
        profile_free(profile);
        for (size_t other = i; other < count; other++) {
            if (wanted[other]) {
                free(names[other]);
                names[other] = NULL;
            }
        }
    }
    free(wanted);
    free(names);
    return is_written;
}
