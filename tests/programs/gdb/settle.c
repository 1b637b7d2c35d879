#include "settle.h"

#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_ACTORS = 4096, LIFETIME_SECONDS = 600 };

long lwps[MAX_ACTORS];
long watcher_lwp;
static _Atomic int missing;

static int count_awake(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int awake = 0;
    for (struct dirent *entry; tasks && (entry = readdir(tasks));) {
        char text[512];
        (void)snprintf(text, sizeof text, "/proc/self/task/%s/status", entry->d_name);
        FILE *file = entry->d_name[0] == '.' ? NULL : fopen(text, "r");
        if (!file)
            continue;
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        (void)fclose(file);
        awake += !strstr(text, "State:\tS");
    }
    if (tasks)
        closedir(tasks);
    return awake;
}

__attribute__((noinline)) void settled(void)
{
    __asm__ volatile("");
}

void park(void)
{
    for (;;)
        pause();
}

static void *watch(void *unused)
{
    watcher_lwp = syscall(SYS_gettid);
    /* A scan is not atomic, so one thread may wake another behind it. */
    for (int quiet = 0; quiet < 3; usleep(1000))
        quiet = missing == 0 && count_awake() == 1 ? quiet + 1 : 0;
    printf("READY %d\n", (int)getpid());
    (void)fflush(stdout);
    settled();
    park();
    return unused;
}

void expect(int actors)
{
    pthread_t watcher;
    alarm(LIFETIME_SECONDS);
    missing = actors;
    pthread_create(&watcher, NULL, watch, NULL);
}

void arrive(int actor)
{
    lwps[actor] = syscall(SYS_gettid);
    missing--;
}
