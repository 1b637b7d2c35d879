/* gompd-run.so, which `ompstack run` preloads to learn that a process is about to die.  Tracing the
   program would do too, but would lock out debuggers and LeakSanitizer, disarm set-user-ID
   programs, and let ignored signals interrupt system calls.
   SPDX-License-Identifier: MIT */
#include "preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "actions.h"
#include "exits.h"
#include "freeze.h"
#include "stacks.h"
#include "watcher.h"

enum { STATUS_HEAD_SIZE = 512 };

static pid_t own_pid;

/* All at once, since dlsym is not safe in a handler.  An earlier constructor may be the first to
   need them. */
const struct overridden *overridden(void)
{
    static struct overridden next;
    if (!__atomic_load_n(&next.pthread_create, __ATOMIC_ACQUIRE)) {
        next.sigaction = dlsym(RTLD_NEXT, "sigaction");
        next.signal = dlsym(RTLD_NEXT, "signal");
        next.sysv_signal = dlsym(RTLD_NEXT, "__sysv_signal");
        next.sigset = dlsym(RTLD_NEXT, "sigset");
        next.sigaltstack = dlsym(RTLD_NEXT, "sigaltstack");
        next.kill = dlsym(RTLD_NEXT, "kill");
        next.killpg = dlsym(RTLD_NEXT, "killpg");
        next.exit = dlsym(RTLD_NEXT, "exit");
        next.exit_at_once = dlsym(RTLD_NEXT, "_exit");
        __atomic_store_n(&next.pthread_create, dlsym(RTLD_NEXT, "pthread_create"),
                         __ATOMIC_RELEASE);
    }
    return &next;
}

bool preload_is_active(void)
{
    return own_pid == getpid();
}

sigset_t block_signals(void)
{
    static const unsigned long all[KERNEL_MASK_SIZE / sizeof(long)] = {
        [0 ... KERNEL_MASK_SIZE / sizeof(long) - 1] = ~0UL};
    sigset_t old = {0};
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, all, &old, KERNEL_MASK_SIZE);
    return old;
}

void restore_signals(const sigset_t *mask)
{
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, mask, NULL, KERNEL_MASK_SIZE);
}

static void start_child(void)
{
    int saved_errno = errno;
    own_pid = getpid();
    freeze_after_fork();
    exits_after_fork();
    actions_after_fork();
    errno = saved_errno;
}

extern void tsan_mark(void) __asm__("__tsan_init") __attribute__((weak, visibility("default")));

/* valgrind and ThreadSanitizer deliver signals in their own way and time, and have their own
   account of a crash. */
static bool are_signals_emulated(void)
{
    const char *preloads = getenv("LD_PRELOAD");
    return tsan_mark || (preloads && strstr(preloads, "/vgpreload_"));
}

/* A debugger or strace would show the freezing, and the fatal signal twice. */
static bool is_traced(void)
{
    static const char key[] = "\nTracerPid:\t";
    char status[STATUS_HEAD_SIZE] = "";
    int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const char *line = read(file, status, sizeof status - 1) > 0 ? strstr(status, key) : NULL;
    close(file);
    return line && line[strlen(key)] != '0';
}

__attribute__((constructor)) static void start_process(void)
{
    int saved_errno = errno;
    overridden();
    bool is_watched = watcher_find();
    if (is_watched && (are_signals_emulated() || is_traced())) {
        watcher_mention(NOTICE_OTHER_TOOL);
    } else if (is_watched && pthread_atfork(NULL, NULL, start_child) == 0) {
        own_pid = getpid();
        actions_start();
        stacks_start();
        exits_start();
    }
    errno = saved_errno;
}
