/* SPDX-License-Identifier: MIT */
#include "result.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "ompstack/common/destination.h"
#include "ompstack/common/output.h"
#include "profile/json.h"
#include "render/profile/folded.h"
#include "render/profile/svg.h"
#include "render/text/profile.h"
#include "util/text.h"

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

bool result_write(const struct subjects *subjects)
{
    const struct options *options = subjects->options;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    size_t count = subjects->all.count;
    char **names = allocate(count, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        const struct subject *subject = &subjects->all.items[i];
        if (subjects_include(subjects, subject))
            names[i] = destination_name(options->output ? options->output : "-", subject->pid, host,
                                        subject->rank);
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
        is_written &= write_profile(names[i], profile, options);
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
