#include "proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/hash.h"

enum { PATH_SIZE = 96, READ_SIZE = 4096, KERNEL_THREAD_FLAG = 0x200000 };

int proc_open(pid_t pid, pid_t lwp, const char *name)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, lwp, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

char *proc_read(pid_t pid, pid_t lwp, const char *name, size_t *size)
{
    int fd = proc_open(pid, lwp, name);
    if (fd < 0)
        return NULL;
    VECTOR(char) text = {0};
    ssize_t count = 0;
    do {
        text.count += (size_t)count;
        VECTOR_RESERVE(text, READ_SIZE);
        count = TEMP_FAILURE_RETRY(read(fd, text.items + text.count, text.capacity - text.count));
    } while (count > 0);
    int error = errno;
    close(fd);
    if (count < 0) {
        free(text.items);
        errno = error;
        return NULL;
    }
    text.items[text.count] = '\0';
    if (size)
        *size = text.count;
    return text.items;
}

/* For the files of one line, which are read for every thread. */
static bool read_line(pid_t pid, pid_t lwp, const char *name, char line[READ_SIZE])
{
    int fd = proc_open(pid, lwp, name);
    if (fd < 0)
        return false;
    ssize_t count = TEMP_FAILURE_RETRY(read(fd, line, READ_SIZE - 1));
    close(fd);
    line[MAX(count, 0)] = '\0';
    return count > 0;
}

void proc_list_threads(pid_t pid, lwps_t *lwps)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    lwps->count = 0;
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            VECTOR_ADD(*lwps, strtoull(entry->d_name, NULL, 10));
    closedir(directory);
    VECTOR_SORT(*lwps);
}

size_t proc_count_threads(pid_t pid)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    struct stat status;
    return stat(path, &status) == 0 && status.st_nlink > 2 ? status.st_nlink - 2 : 0;
}

uint64_t proc_cpu_time_ns(pid_t pid)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return 0;
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

uint64_t proc_hash_memory_use(pid_t pid, pid_t lwp)
{
    char line[READ_SIZE];
    uint64_t minor;
    uint64_t major;
    /* The process's own stat counts the faults of all its threads. */
    const char *fields = read_line(pid, lwp, "../../stat", line) ? strrchr(line, ')') : NULL;
    if (!fields
        || sscanf(fields, ") %*c %*d %*d %*d %*d %*d %*u %" SCNu64 " %*u %" SCNu64, &minor, &major)
               != 2
        || minor == 0 || !read_line(pid, lwp, "statm", line))
        return 0;
    return hash_text(minor + major, line);
}

bool proc_read_stat(pid_t pid, pid_t lwp, struct proc_stat *stat)
{
    char line[READ_SIZE];
    if (!read_line(pid, lwp, "stat", line))
        return false;
    const char *open = strchr(line, '(');
    const char *close = strrchr(line, ')');
    unsigned flags;
    if (!open || !close || sscanf(close, ") %c %*d %*d %*d %*d %*d %u", &stat->state, &flags) != 2)
        return false;
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(close - open - 1), open + 1);
    stat->is_kernel = flags & KERNEL_THREAD_FLAG;
    enum { NAME_FIELD = 2, CPU_FIELD = 39 };
    const char *field = close;
    for (int number = NAME_FIELD; field && number < CPU_FIELD; number++)
        field = strchr(field + 1, ' ');
    stat->cpu = field ? (int)strtol(field, NULL, 10) : -1;
    return true;
}

bool proc_has_ended(const struct proc_stat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

bool proc_read_schedule(pid_t pid, pid_t lwp, struct proc_schedule *schedule)
{
    char line[READ_SIZE];
    return read_line(pid, lwp, "schedstat", line)
           && sscanf(line, "%" SCNu64 " %" SCNu64 " %" SCNu64, &schedule->running_ns,
                     &schedule->queued_ns, &schedule->turns)
                  == 3
           && schedule->turns;
}

static const char *field_of(const char *status, const char *key)
{
    const char *found = strstr(status, key);
    return found ? found + strlen(key) : "";
}

bool proc_read_status(pid_t pid, pid_t lwp, struct proc_status *status)
{
    char *text = proc_read(pid, lwp, "status", NULL);
    if (!text)
        return false;
    *status =
        (struct proc_status){.pid = (pid_t)strtol(field_of(text, "\nTgid:"), NULL, 10),
                             .parent = (pid_t)strtol(field_of(text, "\nPPid:"), NULL, 10),
                             .tracer = (pid_t)strtol(field_of(text, "\nTracerPid:"), NULL, 10),
                             .user = (uid_t)strtoul(field_of(text, "\nUid:"), NULL, 10),
                             .handlers = strtoull(field_of(text, "\nSigCgt:"), NULL, 16),
                             .blocked = strtoull(field_of(text, "\nSigBlk:"), NULL, 16),
                             .ignored = strtoull(field_of(text, "\nSigIgn:"), NULL, 16)};
    /* One id for each namespace, from ours inwards. */
    char *rest;
    strtoull(field_of(text, "\nNSpid:"), &rest, 10);
    while (*rest == '\t')
        status->inner_lwp = strtoull(rest + 1, &rest, 10);
    free(text);
    return status->pid > 0;
}

/* The line is "running", or "-1 SP PC" outside a system call, or "NUMBER ARGUMENTS... SP PC". */
enum proc_sight proc_see_registers(int descriptor, const struct arch *arch,
                                   struct registers *registers)
{
    char line[READ_SIZE];
    ssize_t count = TEMP_FAILURE_RETRY(pread(descriptor, line, sizeof line - 1, 0));
    if (count <= 0)
        return count < 0 && errno == ESRCH ? PROC_GONE : PROC_UNSEEN;
    line[count] = '\0';
    char *rest;
    long number = strtol(line, &rest, 10);
    if (rest == line)
        return PROC_RUNNING;
    gompd_registers_t general = {.size = sizeof general,
                                 .syscall = number < 0 ? GOMPD_NO_SYSCALL : number,
                                 .known = BIT(arch->sp)};
    for (size_t i = 0; number >= 0 && i < ARCH_SYSCALL_ARGUMENTS; i++) {
        general.value[arch->syscall_arguments[i]] = strtoull(rest, &rest, 16);
        general.known |= BIT(arch->syscall_arguments[i]);
    }
    general.value[arch->sp] = strtoull(rest, &rest, 16);
    general.pc = strtoull(rest, &rest, 16);
    if (!general.pc)
        return PROC_GONE;
    *registers = (struct registers){.general = general};
    return PROC_ASLEEP;
}

bool proc_read_registers(pid_t pid, pid_t lwp, const struct arch *arch, struct registers *registers)
{
    int fd = proc_open(pid, lwp, "syscall");
    if (fd < 0)
        return false;
    enum proc_sight sight = proc_see_registers(fd, arch, registers);
    close(fd);
    return sight == PROC_ASLEEP;
}

static char *skip_field(char *text)
{
    while (*text && *text != ' ')
        text++;
    while (*text == ' ')
        text++;
    return text;
}

/* A line is "START-END ACCESS OFFSET DEVICE INODE PATH". */
void proc_parse_maps(char *maps, struct target *target, file_mappings_t *files)
{
    target->mappings.count = 0;
    for (char *line = maps, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        char *access = skip_field(line);
        char *offset = skip_field(access);
        char *inode = skip_field(skip_field(offset));
        char *path = skip_field(inode);
        struct mapping mapping = {.start = strtoull(line, &line, 16)};
        if (offset - access < 4)
            continue;
        mapping.end = strtoull(line + 1, NULL, 16);
        mapping.access = (access[0] == 'r' ? PF_R : 0) | (access[1] == 'w' ? PF_W : 0)
                         | (access[2] == 'x' ? PF_X : 0);
        mapping.is_main_stack = strcmp(path, "[stack]") == 0;
        mapping.is_private = access[3] == 'p';
        VECTOR_ADD(target->mappings, mapping);
        /* A shared mapping is never a library, and may be a device's, which is best left unread. */
        if (mapping.is_private && (path[0] == '/' || strcmp(path, "[vdso]") == 0)) {
            bool is_deleted = strip_deleted_mark(path);
            VECTOR_ADD(*files,
                       (struct file_mapping){mapping.start, mapping.end, strtoull(offset, NULL, 16),
                                             path, strtoull(inode, NULL, 10), is_deleted});
        }
    }
    VECTOR_SORT(target->mappings);
    VECTOR_SORT(*files);
}
