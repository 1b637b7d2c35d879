/* The least that stopping a process can cost: seizes every thread, reads its registers and
   detaches.  Prints the milliseconds from the first stop to the last resume. */
#include <dirent.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>

enum { THREAD_LIMIT = 1 << 16 };

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int argc, char **argv)
{
    static pid_t lwps[THREAD_LIMIT];
    char path[64];
    snprintf(path, sizeof path, "/proc/%s/task", argv[argc - 1]);
    DIR *directory = opendir(path);
    size_t count = 0;
    for (struct dirent *entry; directory && count < THREAD_LIMIT && (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            lwps[count++] = atoi(entry->d_name);

    double start = now_ms();
    for (size_t i = 0; i < count; i++)
        if (ptrace(PTRACE_SEIZE, lwps[i], 0, 0) != 0
            || ptrace(PTRACE_INTERRUPT, lwps[i], 0, 0) != 0)
            return 1;
    for (size_t i = 0; i < count; i++) {
        struct user_regs_struct registers;
        struct iovec vector = {&registers, sizeof registers};
        if (waitpid(lwps[i], NULL, __WALL) < 0
            || ptrace(PTRACE_GETREGSET, lwps[i], NT_PRSTATUS, &vector) != 0)
            return 1;
    }
    for (size_t i = 0; i < count; i++)
        ptrace(PTRACE_DETACH, lwps[i], 0, 0);
    printf("%f\n", now_ms() - start);
    return count == 0;
}
