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
#include "target/elf/headers.h"
#include "util/file.h"
#include "util/memory.h"
#include "util/text.h"

enum { WRITER_PATIENCE_MS = 2000 };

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

/* A plain open would wait for a writer for ever.  This waits a moment for one to come, and then as
   long as it takes for its data. */
static FILE *open_pipe(const char *path, struct failure *failure)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return refuse_path(path, failure);
    poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, WRITER_PATIENCE_MS);
    fcntl(fd, F_SETFL, 0);
    FILE *file = must_have(fdopen(fd, "r"));
    /* Without a writer, reading ends at once. */
    if (ungetc(getc(file), file) != EOF)
        return file;
    fclose(file);
    failure_set(failure, FAILURE_OTHER,
                "%s is not a core file but a pipe to which nothing was written. Start the command "
                "that writes the core first, and see its messages.",
                path);
    return NULL;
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
