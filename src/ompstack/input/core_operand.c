/* SPDX-License-Identifier: MIT */
#include "core_operand.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core_copy.h"
#include "libarchive.h"
#include "ompstack/common/complain.h"
#include "target/elf/headers.h"
#include "util/file.h"
#include "util/memory.h"
#include "util/text.h"

enum { SILENT_WAIT_MS = 2000 };

static bool is_standard_input(const char *operand)
{
    return same_text(operand, "-");
}

static bool is_pipe(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

/* OPERAND_OTHER for what is not ELF. */
static enum operand_kind kind_by_header(int fd)
{
    struct reader file = reader_of_file(&fd);
    struct headers headers;
    enum headers_result result = headers_read(&file, 0, &headers);
    bool is_program = headers.word_size && headers.type != ET_CORE;
    headers_release(&headers);
    if (result == HEADERS_NOT_ELF || result == HEADERS_ABSENT)
        return OPERAND_OTHER;
    return is_program ? OPERAND_PROGRAM : OPERAND_CORE;
}

static bool is_packed(FILE *file, const char *name)
{
    if (!libarchive_load())
        return false;
    struct unpacker *unpacker = unpacker_open(file, name);
    bool is_plain = unpacker_changes_nothing(unpacker);
    unpacker_close(unpacker);
    return !is_plain;
}

enum operand_kind core_operand_kind(const char *operand)
{
    if (is_standard_input(operand) || is_pipe(operand))
        return OPERAND_CORE;
    int fd = open_regular(operand);
    if (fd < 0)
        return OPERAND_OTHER;
    FILE *file = must_have(fdopen(fd, "r"));
    enum operand_kind kind = kind_by_header(fd);
    if (kind == OPERAND_OTHER && is_packed(file, operand))
        kind = OPERAND_CORE;
    fclose(file);
    return kind;
}

static FILE *refuse_path(const char *path, struct failure *failure)
{
    if (errno == ESPIPE || errno == EISDIR)
        failure_set(failure, FAILURE_OTHER,
                    "%s is not a core file but a %s. Give a process id, or a core file.", path,
                    errno == EISDIR ? "directory" : "device or socket");
    else
        failure_set(failure, FAILURE_OTHER, "cannot open %s: %s. %s", path, strerror(errno),
                    errno == EACCES ? "Run as the user who owns it."
                                    : "Give a process id, or the path of a core file.");
    return NULL;
}

/* Waits for as long as the writer takes, but says so.  A plain open would wait in silence, and even
   for a pipe that holds all its data already. */
static FILE *open_pipe(const char *path, struct failure *failure)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return refuse_path(path, failure);
    struct pollfd data_or_end = {.fd = fd, .events = POLLIN};
    if (poll(&data_or_end, 1, SILENT_WAIT_MS) == 0) {
        complain("%s is a pipe; waiting for a core to be written to it", path);
        poll(&data_or_end, 1, -1);
    }
    fcntl(fd, F_SETFL, 0);
    return must_have(fdopen(fd, "r"));
}

static FILE *open_operand(const char *operand, const char *name, struct failure *failure)
{
    if (is_standard_input(operand) && isatty(STDIN_FILENO)) {
        failure_set(failure, FAILURE_OTHER,
                    "standard input is a terminal. Pipe a core into ompstack -, or give its file.");
        return NULL;
    }
    if (!is_standard_input(operand) && is_pipe(operand))
        return open_pipe(operand, failure);
    int fd = is_standard_input(operand) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                        : open_regular(operand);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (file)
        return file;
    refuse_path(name, failure);
    if (fd >= 0)
        close(fd);
    return NULL;
}

/* A name for a descriptor leads to the file behind it.  A pipe is in no directory, so the current
   one stands in. */
static char *directory_of(const char *operand)
{
    const char *path = is_standard_input(operand) ? "/dev/stdin" : operand;
    if (!starts_with(path, "/dev/") && !starts_with(path, "/proc/"))
        return path_directory(path);
    char *file = realpath(path, NULL);
    char *directory = file ? path_directory(file) : text_copy(".");
    free(file);
    return directory;
}

static bool take_descriptor(struct core_file *core, FILE *file, struct failure *failure)
{
    core->fd = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
    return core->fd >= 0 || refuse_path(core->name, failure);
}

static bool make_readable(struct core_file *core, FILE *file, uint64_t size_limit,
                          struct failure *failure)
{
    struct stat status;
    bool is_regular = fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);
    core->time = is_regular ? (uint64_t)status.st_mtime : 0;
    if (is_regular && kind_by_header(fileno(file)) != OPERAND_OTHER)
        return take_descriptor(core, file, failure);
    if (!is_regular && ungetc(getc(file), file) == EOF && feof(file))
        return failure_set(failure, FAILURE_OTHER,
                           "%s is empty: nothing was written to it. See the messages of the "
                           "command that should have written the core.",
                           core->name);
    if (!libarchive_load())
        return failure_set(failure, FAILURE_OTHER,
                           "%s is not a plain core file, and reading a compressed or piped one "
                           "needs " LIBARCHIVE_NAME ", which cannot be loaded. Install it (Debian "
                           "and Ubuntu: libarchive13), or unpack the core into a file.",
                           core->name);
    struct unpacker *unpacker = unpacker_open(file, core->name);
    core->fd = core_copy(unpacker, core->name, size_limit, failure);
    unpacker_close(unpacker);
    return core->fd >= 0;
}

bool core_operand_open(struct core_file *core, const char *operand, uint64_t size_limit,
                       struct failure *failure)
{
    *core = (struct core_file){.name = is_standard_input(operand) ? "standard input" : operand,
                               .directory = directory_of(operand),
                               .fd = -1};
    FILE *file = open_operand(operand, core->name, failure);
    if (!file)
        return false;
    bool is_readable = make_readable(core, file, size_limit, failure);
    fclose(file);
    return is_readable;
}

void core_operand_close(struct core_file *core)
{
    if (core->fd >= 0)
        close(core->fd);
    free(core->directory);
}
