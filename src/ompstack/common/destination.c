/* SPDX-License-Identifier: MIT */
#include "destination.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "complain.h"
#include "leftovers.h"
#include "target/process/rank.h"
#include "util/memory.h"
#include "util/numbers.h"
#include "util/text.h"

/* The stream that `path` is another name for, such as /dev/stdout, or NULL. */
static FILE *standard_stream(const char *path)
{
    if (strcmp(path, "-") == 0)
        return stdout;
    FILE *streams[] = {stdout, stderr};
    struct stat named;
    struct stat open;
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        if (stat(path, &named) == 0 && fstat(fileno(streams[i]), &open) == 0
            && named.st_dev == open.st_dev && named.st_ino == open.st_ino)
            return streams[i];
    return NULL;
}

/* A symbolic link stays one. */
static char *resolve(const char *path)
{
    char *resolved = realpath(path, NULL);
    return resolved ? resolved : text_copy(path);
}

bool destination_is_file(const char *path)
{
    struct stat status;
    return !standard_stream(path) && (stat(path, &status) != 0 || S_ISREG(status.st_mode));
}

static int destination_check(const char *path)
{
    struct stat status;
    if (standard_stream(path))
        return 0;
    if (stat(path, &status) == 0) {
        if (S_ISDIR(status.st_mode))
            return EISDIR;
        if (access(path, W_OK) != 0)
            return errno;
        if (!S_ISREG(status.st_mode))
            return 0;
    } else if (errno != ENOENT) {
        return errno;
    }
    char *final = resolve(path);
    char *directory = path_directory(final);
    int error = access(directory[0] ? directory : "/", W_OK | X_OK) == 0 ? 0 : errno;
    free(directory);
    free(final);
    return error;
}

static mode_t mode_for_new_file(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

int destination_open(struct destination *destination, const char *path)
{
    *destination = (struct destination){.stream = standard_stream(path)};
    int error = destination_check(path);
    if (destination->stream || error)
        return error;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!destination_is_file(path)) {
        destination->stream = fopen(path, "we");
        return destination->stream ? 0 : errno;
    }

    char *final = resolve(path);
    char *directory = path_directory(final);
    char *temporary = text_format("%s/.ompstack-XXXXXX", directory);
    free(directory);
    int fd = leftovers_create(temporary);
    if (fd < 0) {
        error = errno;
        free(temporary);
        free(final);
        return error;
    }
    fchmod(fd, exists ? status.st_mode & ACCESSPERMS : mode_for_new_file());
    *destination = (struct destination){must_have(fdopen(fd, "w")), final, temporary};
    return 0;
}

int destination_close(struct destination *destination, bool keep)
{
    FILE *stream = destination->stream;
    int error = 0;
    if (fflush(stream) != 0 || ferror(stream))
        error = errno ? errno : EIO;
    if (stream != stdout && stream != stderr && fclose(stream) != 0 && !error)
        error = errno;
    if (destination->final) {
        if (keep && !error && rename(destination->temporary, destination->final) != 0)
            error = errno;
        if (!keep || error)
            unlink(destination->temporary);
        leftovers_forget(destination->temporary);
    }
    free(destination->temporary);
    free(destination->final);
    return error;
}

void destination_complain(const char *name, int error)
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

char *destination_name(const char *pattern, int64_t pid, const char *host, int64_t rank)
{
    if (!pattern)
        return NULL;
    char *text;
    size_t length;
    FILE *name = must_have(open_memstream(&text, &length));
    for (const char *c = pattern; *c; c++) {
        if (*c != '%' || *++c == '%')
            fputc(*c, name);
        else if (*c == 'h')
            write_host(name, host);
        else if (*c == 'r' && rank == RANK_NONE)
            fputs("none", name);
        else
            fprintf(name, "%" PRId64, *c == 'r' ? rank : pid);
    }
    fclose(name);
    return must_have(text);
}

bool destination_check_pattern(const char *pattern)
{
    char *directory = path_directory(pattern ? pattern : "");
    int error = pattern && !strchr(directory, '%') ? destination_check(pattern) : 0;
    free(directory);
    if (error)
        destination_complain(pattern, error);
    return !error;
}
